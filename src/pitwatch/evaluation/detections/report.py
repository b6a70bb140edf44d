"""The whole evaluation of a model on a set: as one JSON object, and as a folder with pictures."""

import json
import logging
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from pitwatch.datasets import Dataset, warn_if_split_leaks
from pitwatch.evaluation.detections.breakdown import by_folder, confusion_matrix
from pitwatch.evaluation.detections.charts import plot_confusion, plot_precision_and_f2
from pitwatch.evaluation.detections.misses import draw_misses
from pitwatch.evaluation.detections.scores import Evaluation
from pitwatch.evaluation.detections.scoring import evaluate
from pitwatch.evaluation.detections.tables import listed, not_among, shared_classes
from pitwatch.files import atomic_path
from pitwatch.images import write_image
from pitwatch.inference import Detector
from pitwatch.inference.lighting.choice import choose_by_folder, setting_for
from pitwatch.inference.lighting.enhancement import Setting

log = logging.getLogger(__name__)

FORMAT_VERSION = 1

_WHY_LEFT_OUT = {
    "not_in_model": "the model does not have them",
    "not_in_data": "the data does not label them",
    "no_labels": "these images have none",
}


def report(
    detector: Detector,
    dataset: Dataset,
    split: str | None = None,
    folder: Path | None = None,
    classes: Sequence[str] | None = None,
    lighting: Setting | None = None,
) -> dict[str, Any]:
    """Every figure of `detector`, at its own threshold. With `folder`, write them and pictures.

    `split` is as in `Dataset.for_evaluation`.
    `classes` are those that the user asked for, if any: no others are then said to be left out.
    `lighting` is by default auto, which chooses for each folder, if the model has the head.
    """
    samples = dataset.for_evaluation(split)
    shared_classes(dataset.classes, detector.classes)  # refuses before any long work
    with atomic_path(folder / "summary.json") if folder else nullcontext() as summary_path:
        if split not in ("train", "all"):
            warn_if_split_leaks(dataset)
        files = ((sample.folder, sample.path) for sample in samples)
        chosen = choose_by_folder(detector, setting_for(detector.info, lighting), files)
        evaluation = evaluate(
            detector, samples, dataset.classes, detector.conf, show_progress=True, lighting=chosen
        )
        summary = {
            "format": FORMAT_VERSION,
            "size": list(detector.size),
            **evaluation.to_json(),
            "left_out": _left_out(evaluation, dataset.classes, classes or detector.classes),
            "per_folder": {name: vars(score) for name, score in by_folder(evaluation).items()},
            "lighting": {name or ".": str(setting) for name, setting in sorted(chosen.items())},
            "confusion": {
                "classes": evaluation.tables.classes,
                "counts": confusion_matrix(evaluation).tolist(),
            },
        }
        if folder and summary_path:
            write_image(folder / "misses.jpg", draw_misses(evaluation))
            plot_precision_and_f2(folder / "curves.png", evaluation)
            plot_confusion(folder / "confusion.png", evaluation)
            summary_path.write_text(json.dumps(summary, ensure_ascii=False, indent=1), "utf-8")
    return summary


def _left_out(
    evaluation: Evaluation, data_classes: Sequence[str], model_classes: Sequence[str]
) -> dict[str, list[str]]:
    shared = evaluation.tables.classes
    left_out = {
        "not_in_model": not_among(data_classes, shared),
        "not_in_data": not_among(model_classes, shared),
        "no_labels": [name for name in shared if name not in evaluation.label_counts],
    }
    for reason, names in left_out.items():
        if names:
            log.info("Not scored, as %s: %s.", _WHY_LEFT_OUT[reason], listed(names))
    return left_out
