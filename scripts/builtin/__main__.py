"""Make the built-in model with pitwatch's own `train` and `compress`. The same command resumes."""

import argparse
import json
import logging
import os
import subprocess
import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

import pitwatch
from pitwatch.boxes import Floats
from pitwatch.builtin import BUILTIN, FOLDER
from pitwatch.datasets import Sample, Samples, load_dataset
from pitwatch.datasets.splitting import split
from pitwatch.files import write_bytes, write_text
from pitwatch.images import Image, read_image, size_of
from pitwatch.progress import track
from pitwatch.workshop.nets.checkpoint import load_checkpoint, save_checkpoint
from scripts.builtin.card import print_card
from scripts.builtin.labels import CLASSES, relabelled
from scripts.builtin.sets import sheets, unlike, write_set

BACKBONE = "timm/resnet18.a1_in1k"
TRAINING_SIZE = "448x320"  # the shape of most of the photographs, so that little is padding
# A little larger, for distant people. Much more, and near ones outgrow all that it has learnt.
RUNNING_SIZE = "480x352"
HELD_OUT_SHARE = 0.12  # of ppe's training part. Every choice is made on it, and none on valid

log = logging.getLogger("pitwatch.builtin")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m scripts.builtin",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("hard_hat", type=Path, help="Hard Hat Workers, as a set with the classes head and helmet")
    add("data", type=Path, help="the folder that holds ppe, lowlight, video and mine")
    add("--work", type=Path, default=Path("out/builtin"), help="for each stage's results")
    add("--output", type=Path, default=FOLDER, help="for the model's two files")
    add("--backbone", type=Path, help=f"a file to start from, in place of downloading {BACKBONE}")
    add("--images", type=int, default=2000, help="of Hard Hat, and the most of any other set")
    add("--first-epochs", type=int, default=6, help="on ppe, for the model that labels helmets")
    add("--epochs", type=int, default=5, help="on everything")
    add("--max-drop", type=float, default=2, help="points of mAP50 that INT8 may lose")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pitwatch").setLevel(logging.INFO)
    work: Path = options.work
    first, trained, small = (
        work / "first.safetensors",
        work / "full.safetensors",
        work / "small.onnx",
    )

    ppe = load_dataset(options.data / "ppe", CLASSES)
    given = ppe.train.take(ppe.train.spread(options.images))
    train, held_out = split(given, (1 - HELD_OUT_SHARE, HELD_OUT_SHARE))
    with stage("Training on ppe", work):
        if not (work / "ppe").exists():
            write_set(work / "ppe", train, held_out)
        backbone = options.backbone or hf_hub_download(BACKBONE, "model.safetensors")
        learn(backbone, work / "ppe", options.first_epochs, first)
    both = work / "ppe-and-hard-hat"
    if not both.exists():
        with stage("Labelling", work):
            labelled = label(options.hard_hat, ppe.val + held_out, options.images, first, work)
            whole = [*train, *labelled]
            small_people = (sheets(whole, side, work / "sheets") for side in (2, 3))
            write_set(both, chain(whole, *small_people), held_out)
    with stage("Training on everything", work):
        learn(first, both, options.epochs, trained)
    with stage("Compressing", work):
        if not small.exists():
            # It fits already, and users who train from it are better off with every channel.
            goal = ("--speedup", 1, "--max-drop", options.max_drop, "--size", RUNNING_SIZE)
            run("compress", trained, "--data", both, *goal, "-o", small)
    with stage("Measuring", work):
        is_good = print_card(small, options.data, work / "mine", options.images)

    onnx, checkpoint = (options.output / f"{BUILTIN}{end}" for end in (".onnx", ".safetensors"))
    write_bytes(onnx, small.read_bytes())
    save_checkpoint(load_checkpoint(small.with_suffix(".safetensors")), checkpoint, half=True)
    print(f"Wrote {onnx} and {checkpoint}. CPU minutes: {(work / 'minutes.json').read_text()}")
    if not is_good:
        sys.exit("It misses a target. Say so in docs/builtin.md, or do not commit it.")


def run(*arguments: object) -> None:
    if status := subprocess.call([sys.executable, "-m", "pitwatch", *map(str, arguments)]):
        sys.exit(status)


def learn(start: Path | str, data: Path, epochs: int, result: Path) -> None:
    # ImageNet's first layers need no change, and freezing them saves a third of each step.
    schedule = ("--size", TRAINING_SIZE, "--epochs", epochs, "--rate", 0.002, "--freeze")
    run("train", start, "--data", data, *schedule, "-o", result)


def label(
    hard_hat: Path, held_out: Samples, count: int, helmet_model: Path, work: Path
) -> list[Sample]:
    from scripts.builtin.detr import Detr

    given = load_dataset(hard_hat, ["head", "helmet"])
    chosen = unlike(given.everything, held_out, count)
    detr = cache(Detr)
    detector = pitwatch.Detector(helmet_model, conf=0.05, classes=["helmet"])

    def helmets(image: Image) -> Floats:
        found = detector(image)
        return np.column_stack([found.boxes / size_of(image).xyxy, found.scores])

    return [
        relabelled(
            sample,
            sample.class_ids == given.classes.index("helmet"),
            remembered(lambda image: detr().people(image), sample.path, work / "people"),
            remembered(helmets, sample.path, work / "helmets"),
        )
        for sample in track(chosen, "Labelling")
    ]


def remembered(find: Callable[[Image], Floats], image: Path, folder: Path) -> Floats:
    path = folder / f"{image.name}.json"
    if not path.exists():
        write_text(path, json.dumps(find(read_image(image)).astype(float).round(4).tolist()))
    return np.float32(json.loads(path.read_text())).reshape(-1, 5)


@contextmanager
def stage(name: str, work: Path) -> Generator[None]:
    """Adds its CPU time, with its commands', to that of earlier runs."""
    log.info("== %s", name)
    started = sum(os.times()[:4])
    try:
        yield
    finally:
        record = work / "minutes.json"
        minutes = json.loads(record.read_text()) if record.exists() else {}
        minutes[name] = round(minutes.get(name, 0) + (sum(os.times()[:4]) - started) / 60, 2)
        write_text(record, json.dumps(minutes))


if __name__ == "__main__":
    try:
        main()
    except pitwatch.PitwatchError as error:
        sys.exit(str(error))
