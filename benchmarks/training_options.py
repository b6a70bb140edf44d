"""What each training option does to accuracy on `ppe`. Run it again to resume.

The rows on `heads` show what is lost by joining a set whose people are not labelled.
"""

import argparse
import shutil
from pathlib import Path

from benchmarks.common import PITWATCH, evaluate, print_markdown, run_timed, shared_folder

CLASSES = "person,helmet"


def plain_merge(heads, folder):
    """`heads` as a plain merge sees it: claiming to label every class, so people are background."""
    for part in ("images", "labels"):
        shutil.copytree(heads / part, folder / part, dirs_exist_ok=True)
    names = "[head, helmeted-head, person, helmet]"
    (folder / "data.yaml").write_text(f"train: images/train\nval: images/val\nnames: {names}\n")
    return folder


def variants(shared, work):
    heads = shared / "data/heads"
    joined = ("--classes", f"{CLASSES},head,helmeted-head")
    return {
        "default": ("--classes", CLASSES),
        "joined": (*joined, "--data", heads, "--alias", "heads:helmet=helmeted-head"),
        "merged": (*joined, "--data", plain_merge(heads, work / "merged-heads")),
        "wise-iou": ("--classes", CLASSES, "--box-loss", "wise-iou"),
        "anchors": ("--classes", CLASSES, "--anchors", "fit"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("out/training-options"))
    parser.add_argument("--size", default="192")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--only", nargs="+", help="names of rows")
    arguments = parser.parse_args()
    shared, rows = shared_folder(), []
    ppe = shared / "data/ppe"
    for name, options in variants(shared, arguments.work).items():
        if arguments.only and name not in arguments.only:
            continue
        scores = []
        for seed in arguments.seeds:
            model = arguments.work / f"{name}-{arguments.size}-{seed}.safetensors"
            run_timed(
                *(*PITWATCH, "train", shared / "weights/yolov8n.pt", "--data", ppe, *options),
                *(
                    "--size",
                    arguments.size,
                    "--freeze",
                    "--epochs",
                    10,
                    "--seed",
                    seed,
                    "-o",
                    model,
                ),
            )
            result = evaluate(model, ppe, "--classes", CLASSES)
            person = result["per_class"]["person"]["map50"]
            scores.append((result["map50"], result["map50_95"], person))
        columns = zip(*scores, strict=True)
        rows.append((name, *(", ".join(f"{100 * s:.1f}" for s in one) for one in columns)))
    print_markdown(("Row", "mAP50, by seed", "mAP50-95", "Person AP50"), rows)


if __name__ == "__main__":
    main()
