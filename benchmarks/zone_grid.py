"""Alarms on PETS 2009 S2L1 over a 4 by 3 grid of zones, at the full and half frame rate.

python -m benchmarks.zone_grid MODEL DATA, where DATA holds data/video/pets.avi and its labels.
"""

import argparse
from pathlib import Path

from pitwatch.api import open_detector
from pitwatch.cli.options import print_table
from tests.support import pets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    report(arguments.data, pets.detect_people(arguments.data, open_detector(arguments.model)))


def report(data: Path, found: list) -> None:
    labels = pets.read_boxes(data)
    runs = {
        "10 fps": (found, 1, 0),
        "5 fps, even": (found, 2, 0),
        "5 fps, odd": (found, 2, 1),
        "labels": (pets.perfect_detections(labels), 1, 0),
    }
    columns = ["incidents", "missed", "within_half_second", "alarms", "false_alarms"]
    columns += ["split", "merged", "shared"]
    rows = []
    for name, (detections, every, first) in runs.items():
        score = pets.score_zones(pets.grid(), detections, labels, every, first).to_json()
        rows.append([name, *(score[column] for column in columns)])
    print_table(["", "incidents", "missed", "in 0.5 s", "alarms", "false", *columns[5:]], rows)

    print(f"\nFrames of the alarms in the zone {pets.LAWN}:")
    for name, run in runs.items():
        print(f"{name}: {pets.lawn_alarms(*run)}")

    true_counts = pets.labelled_crossings(data)
    print(f"\nHead counts at {len(pets.LINES)} lines, of {true_counts.sum()} labelled crossings:")
    for name, run in runs.items():
        errors = pets.counted_crossings(*run) - true_counts
        print(f"{name}: {errors.clip(min=0).sum()} too many, {-errors.clip(max=0).sum()} too few")


if __name__ == "__main__":
    main()
