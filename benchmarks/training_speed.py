"""Wall time and accuracy of `train` beside Ultralytics', on `ppe` (person, helmet)."""

import argparse
import shutil
from pathlib import Path

from benchmarks.common import (
    PEER_SCRIPTS,
    PITWATCH,
    add_peer_option,
    evaluate,
    print_markdown,
    run_timed,
    shared_folder,
)

CLASSES = "person,helmet"
NEW_IDS = {"3": "0", "0": "1"}  # ppe's person and helmet


def two_class_copy(ppe, folder):
    """The peer cannot pick classes by name, and writes caches beside the labels."""
    for part in ("train", "valid"):
        shutil.copytree(ppe / part / "images", folder / part / "images")
        (folder / part / "labels").mkdir()
        for labels in (ppe / part / "labels").glob("*.txt"):
            rows = [line.split() for line in labels.read_text().splitlines() if line.strip()]
            kept = [" ".join([NEW_IDS[row[0]], *row[1:]]) for row in rows if row[0] in NEW_IDS]
            (folder / part / "labels" / labels.name).write_text("\n".join(kept))
    described = folder / "data.yaml"
    described.write_text("train: train/images\nval: valid/images\nnames: [person, helmet]\n")
    return described


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_peer_option(parser)
    parser.add_argument("--work", type=Path, default=Path("out/training-speed"))
    parser.add_argument("--size", default="320")
    parser.add_argument("--epochs", default="10")
    arguments = parser.parse_args()
    shared, work = shared_folder(), arguments.work.resolve()
    work.mkdir(parents=True)  # a run that resumed would be timed short
    ppe, weights = shared / "data/ppe", shared / "weights/yolov8n.pt"
    ours = work / "full.safetensors"
    commands = {
        ("pitwatch", ours): (
            *(*PITWATCH, "train", weights, "--data", ppe, "--classes", CLASSES),
            *("--size", arguments.size, "--epochs", arguments.epochs, "-o", ours),
        ),
        ("Ultralytics", work / "run/weights/best.pt"): (
            *(arguments.peer, PEER_SCRIPTS / "train.py", weights),
            *(two_class_copy(ppe, work / "ppe"), arguments.size, arguments.epochs, work),
        ),
    }
    rows = []
    for (name, model), command in commands.items():
        timed = run_timed(*command, cwd=work)
        scores = evaluate(model, ppe, "--classes", CLASSES)
        accuracy = (f"{100 * scores[key]:.1f}" for key in ("map50", "map50_95"))
        costs = (f"{one:.0f}" for one in (timed.seconds, timed.cpu_seconds, timed.peak_megabytes))
        rows.append((name, *costs, *accuracy))
        print_markdown(("", "Wall s", "CPU s", "Peak MB", "mAP50", "mAP50-95"), rows)


if __name__ == "__main__":
    main()
