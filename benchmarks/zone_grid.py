"""Alarms on PETS 2009 S2L1 over a 4 by 3 grid and other zones, and head counts at lines.

python -m benchmarks.zone_grid [MODEL], by default with stock yolov8n.
"""

import argparse
from pathlib import Path

from benchmarks.common import print_markdown, shared_folder
from pitwatch.api import open_detector
from tests.support import pets

COLUMNS = ["incidents", "missed", "within_half_second", "alarms", "false_alarms"]
COLUMNS += ["split", "merged", "shared"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, nargs="?")
    model, data = parser.parse_args().model, shared_folder()
    report(data, pets.detect_people(data, open_detector(model or data / "weights/yolov8n.pt")))


def report(data: Path, found: list) -> None:
    labels = pets.read_boxes(data)
    runs = {
        "10 fps": (found, 1, 0),
        "5 fps, even": (found, 2, 0),
        "5 fps, odd": (found, 2, 1),
        "labels": (pets.perfect_detections(labels), 1, 0),
    }
    trials = {f"Grid, {name}": (pets.grid(), *run) for name, run in runs.items()}
    trials["Grid of stop zones"] = (pets.as_stop_zones(pets.grid()), found, 1, 0)
    trials["Random zones"] = (pets.random_zones(), found, 1, 0)
    trials["Random stop zones"] = (pets.as_stop_zones(pets.random_zones()), found, 1, 0)
    rows = []
    for name, (zones, detections, every, first) in trials.items():
        score = pets.score_zones(zones, detections, labels, every, first).to_json()
        rows.append([name, *(score[column] for column in COLUMNS), score["delay"]["max"]])
    print_markdown(["", *COLUMNS, "worst delay"], rows)

    print(f"\nFrames of the alarms in the zone {pets.LAWN}:")
    for name, run in runs.items():
        print(f"{name}: {pets.lawn_alarms(*run)}")
    print(f"as a stop zone: {pets.lawn_alarms(found, stops='belt')}")

    true_counts = pets.labelled_crossings(data)
    print(f"\nHead counts at {len(pets.LINES)} lines, of {true_counts.sum()} labelled crossings:")
    for name, run in runs.items():
        errors = pets.counted_crossings(*run) - true_counts
        print(f"{name}: {errors.clip(min=0).sum()} too many, {-errors.clip(max=0).sum()} too few")


if __name__ == "__main__":
    main()
