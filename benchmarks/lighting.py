"""CAP-YOLO's Tables 5 and 6: person AP50 in each field of `lowlight`, with each enhancement.

The head and the best fixed setting come from `train`, and every figure from `val`. Each ± is half
of the 95% bootstrap interval of the difference from off, on the same draws of images.
"""

import argparse
import logging
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import print_markdown, shared_folder
from pitwatch.api import open_detector
from pitwatch.datasets import load_dataset
from pitwatch.evaluation.detections import Evaluation, evaluate
from pitwatch.evaluation.detections.bootstrap import map50_gain
from pitwatch.inference.lighting.choice import choose_by_folder
from pitwatch.workshop.export import export
from pitwatch.workshop.lighting import CANDIDATES, learn
from pitwatch.workshop.lighting.trials import run_trials
from pitwatch.workshop.nets.checkpoint import save_checkpoint
from pitwatch.workshop.nets.loading import load_model

PERSON = ["person"]


def kept_trials(path, model, samples):
    if not path.exists():
        path.write_bytes(pickle.dumps(run_trials(model, samples, PERSON, CANDIDATES)))
    return pickle.loads(path.read_bytes())


def chosen_for(detector, samples):
    return choose_by_folder(detector, "auto", ((each.folder, each.path) for each in samples))


def each_alone(samples):
    """As if each image came from a camera of its own."""
    return [replace(sample, folder=str(sample.path)) for sample in samples]


def choices_for(detector, samples):
    chosen = chosen_for(detector, samples)
    return np.array([CANDIDATES.index(chosen[sample.folder]) for sample in samples])


def part(evaluation, images):
    return Evaluation(evaluation.tables.of_images(images))


def gain(off, other, images=None, in_full=False):
    value, low, high = 100 * np.array(map50_gain(off, other, images))
    if in_full:
        return f"{value:+.1f} ({low:+.1f} to {high:+.1f})"
    return f"{value:+.1f} ±{(high - low) / 2:.1f}"


def print_fields(trials, samples, detector, best_fixed):
    folders = np.array([sample.folder for sample in samples])
    fields = {name: np.flatnonzero(folders == name) for name in sorted(set(folders))}
    choices, best = choices_for(detector, samples), np.zeros(len(samples), int)
    aepsm = trials.evaluation_of(choices)
    alone = trials.evaluation_of(choices_for(detector, each_alone(samples)))
    fixed_rows, chosen_rows = [], []
    for name, images in (fields | {"**all**": np.arange(len(samples))}).items():
        off, *others = parts = [part(each, images) for each in trials.evaluations]
        if name in fields:
            best[images] = np.argmax([each.map50 for each in parts])
        head = [name, len(images), f"{100 * off.map50:.1f}"]
        fixed_rows.append([*head, *(gain(off, each, images) for each in others)])
        ways = (aepsm, alone, trials.evaluation_of(best))
        chosen_rows.append(
            [name, CANDIDATES[choices[images[0]]] if name in fields else ""]
            + [gain(off, part(each, images), images, in_full=True) for each in ways]
        )
    print_markdown(["Field", "Images", "AP50, off", *CANDIDATES[1:]], fixed_rows)
    print()
    print_markdown(["Field", "Chosen", "AEPSM", "Each image alone", "Best possible"], chosen_rows)
    over_fixed = gain(trials.evaluations[best_fixed], aepsm, in_full=True)
    print(f"\nAEPSM against {CANDIDATES[best_fixed]}, the best fixed on train: {over_fixed}")


def print_as_deployed(title, detector, ways):
    """Through the engine and the evaluator of `eval`."""
    off = None
    for name, samples in ways.items():
        off = off or evaluate(detector, samples, PERSON)
        chosen = chosen_for(detector, samples)
        enhanced = sum(str(chosen[sample.folder]) != "off" for sample in samples)
        auto = evaluate(detector, samples, PERSON, lighting=chosen) if enhanced else off
        print(
            f"{title}, {name}: off {100 * off.map50:.1f}, auto {gain(off, auto, in_full=True)}; "
            f"{enhanced} of {len(samples)} images enhanced",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a checkpoint that has the class person")
    parser.add_argument("folder", type=Path, help="for this model's trials, which are reused")
    parser.add_argument("--images", type=int, default=1000, help="the most of each part")
    parser.add_argument("--int8", action="store_true", help="also score an INT8 export")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pitwatch").setLevel(logging.INFO)
    data, folder = shared_folder() / "data", arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    dark, lit = (load_dataset([data / name], PERSON) for name in ("lowlight", "ppe"))
    train, val, ppe = (
        each.take(each.spread(arguments.images)) for each in (dark.train, dark.val, lit.val)
    )

    model = load_model(arguments.model)
    trained = learn(model, kept_trials(folder / "train.pickle", model, train))
    print(f"On train: {trained.to_json()}\n", flush=True)
    checkpoint = folder / "model.safetensors"
    save_checkpoint(trained.model, checkpoint)
    export(checkpoint, folder / "float.onnx", classes=PERSON)
    detector = open_detector(folder / "float.onnx")

    best_fixed = np.argmax([each.map50 for each in trained.trials.evaluations])
    print_fields(kept_trials(folder / "val.pickle", model, val), val, detector, best_fixed)
    print_as_deployed("ppe", detector, {"as a folder": ppe, "each image alone": each_alone(ppe)})
    if arguments.int8:
        export(checkpoint, folder / "int8.onnx", classes=PERSON, calibration=[data / "lowlight"])
        print_as_deployed("lowlight in INT8", open_detector(folder / "int8.onnx"), {"val": val})


if __name__ == "__main__":
    main()
