"""The whole of an evaluation: as one JSON object, and as a folder with pictures."""

import json
from pathlib import Path
from typing import Any

from pitwatch.evaluation.detections.breakdown import by_folder, confusion_matrix
from pitwatch.evaluation.detections.charts import plot_confusion, plot_precision_and_f2
from pitwatch.evaluation.detections.misses import draw_misses
from pitwatch.evaluation.detections.scores import Evaluation
from pitwatch.files import write_text
from pitwatch.images import write_image

FORMAT_VERSION = 1


def summarise(evaluation: Evaluation) -> dict[str, Any]:
    return {
        "format": FORMAT_VERSION,
        **evaluation.to_json(),
        "per_folder": {name: dict(vars(score)) for name, score in by_folder(evaluation).items()},
        "confusion": {
            "classes": evaluation.tables.classes,
            "counts": confusion_matrix(evaluation).tolist(),
        },
    }


def write_report(folder: Path, evaluation: Evaluation, summary: dict[str, Any]) -> None:
    write_image(folder / "misses.jpg", draw_misses(evaluation))
    plot_precision_and_f2(folder / "curves.png", evaluation)
    plot_confusion(folder / "confusion.png", evaluation)
    write_text(folder / "summary.json", json.dumps(summary, ensure_ascii=False, indent=1) + "\n")
