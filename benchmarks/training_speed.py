"""Wall time and accuracy of `train` beside Ultralytics', on `ppe` (person, helmet)."""

import argparse
from pathlib import Path

from benchmarks.common import (
    PEER_SCRIPTS,
    PITWATCH,
    add_peer_option,
    evaluate,
    print_markdown,
    run_timed,
    shared_folder,
    two_class_copy,
)

CLASSES = "person,helmet"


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
