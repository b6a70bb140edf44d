"""The model card's figures, all from images that the model never trained on."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

import pitwatch
from pitwatch.datasets import Sample, Samples, load_dataset
from pitwatch.evaluation.alarms.labels import BoxLabels, read_labels
from pitwatch.evaluation.detections import EVALUATION_CONF, Evaluation, evaluate, score
from pitwatch.video.files import read_frames
from scripts.builtin.labels import CLASSES

MAX_BYTES = 5_000_000
TARGETS = {("ppe", "person"): 0.85, ("ppe", "helmet"): 0.85, ("pets.avi", "person"): 0.75}


def print_card(model: Path, data: Path, drawn: Path, most: int) -> bool:
    """Whether it meets every target. `most` limits the images that are scored in each set."""
    detector = pitwatch.Detector(model)
    info, size = detector.info, model.stat().st_size
    print(f"{size / 1e6:.2f} MB in {info.precision}, {info.parameters:,} parameters, ", end="")
    print(f"{info.gflops:.1f} GFLOPs at {info.size}. Licence: {info.licence}.\n")
    is_good = size <= MAX_BYTES and info.precision == "int8" and info.licence == "Apache-2.0"
    print("| Images | Class | AP50 | Target |\n|---|---|---|---|")
    for name, evaluation in _evaluations(detector, data, most):
        for class_name, scores in evaluation.per_class.items():
            target = TARGETS.get((name, class_name), 0)
            is_good &= scores.map50 >= target
            print(f"| {name} | {class_name} | {100 * scores.map50:.1f} | {target * 100 or ''} |")
    tally = pitwatch.detect(data / "mine", detector, save=drawn)
    print(f"\nIn {tally.frames} frames from a mine: {dict(tally.found)}. Look at them in {drawn}.")
    return is_good


def _evaluations(
    detector: pitwatch.Detector, data: Path, most: int
) -> Iterator[tuple[str, Evaluation]]:
    for name, classes in (("ppe", CLASSES), ("lowlight", CLASSES[:1])):
        samples: Samples = load_dataset(data / name, classes).val
        yield name, evaluate(detector, samples.take(samples.spread(most)), classes)
    yield "pets.avi", _on_video(detector, data / "video", most)


def _on_video(detector: pitwatch.Detector, folder: Path, most: int) -> Evaluation:
    labels = read_labels(folder / "pets.gt.txt")
    assert isinstance(labels, BoxLabels)
    samples, found = [], []
    frames = islice(read_frames(folder / "pets.avi"), most)
    for frame, detections in detector.with_settings(conf=EVALUATION_CONF).stream(frames):
        here = labels.frames == frame.index
        boxes, class_ids = labels.boxes[here] / frame.size.xyxy, np.zeros(here.sum(), np.int64)
        name = Path(f"frame-{frame.index}")
        samples.append(Sample(name, boxes, class_ids, ~labels.counted[here], np.array([True])))
        found.append((frame.size, detections))
    return score(samples, CLASSES[:1], found, detector.classes)
