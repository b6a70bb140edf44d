"""COCO's matching and average precision, by faster-coco-eval. Rows are taken as one class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitwatch.boxes import Ints
from pitwatch.evaluation.detections.tables import MAX_DETECTIONS, Rows

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)

UNMATCHED, ON_CROWD = -1, -2


def precision_curves(labels: Rows, detections: Rows) -> NDArray[np.float64]:
    """Precision at each of IOU_THRESHOLDS (rows) and RECALLS (columns). A row's mean is its AP."""
    result = _evaluate(labels, detections, IOU_THRESHOLDS)
    return np.array(result["precision"]).reshape(len(IOU_THRESHOLDS), len(RECALLS))


def match(labels: Rows, detections: Rows, iou: float = 0.5) -> Ints:
    """For each detection, the row of the label that it finds, or UNMATCHED or ON_CROWD.

    The surest choose first, so the same matches hold at every threshold.
    """
    matches = np.full(len(detections), UNMATCHED, np.int64)
    if len(labels) and len(detections):
        crowd = labels["crowd"]
        for pair in _evaluate(labels, detections, np.array([iou]))["matched"]:
            detection, label = (int(number) - 1 for number in pair.split("_"))
            matches[detection] = ON_CROWD if crowd[label] else label
    return matches


def _evaluate(labels: Rows, detections: Rows, iou_thresholds: NDArray[np.float64]) -> Any:
    from faster_coco_eval import COCO, COCOeval_faster

    images = [{"id": image} for image in np.union1d(labels["image"], detections["image"]).tolist()]
    truth, found = (
        COCO({"images": images, "categories": [{"id": 1}], "annotations": annotations})
        for annotations in (
            _annotations(labels, "iscrowd", labels["crowd"].astype(int)),
            _annotations(detections, "score", detections["score"]),
        )
    )
    # The library logs its steps at INFO, which an application's root logger would show.
    evaluator = COCOeval_faster(truth, found, "bbox", print_function=lambda _: None)
    evaluator.params.areaRng = evaluator.params.areaRng[:1]  # all sizes together
    evaluator.params.maxDets = [MAX_DETECTIONS]
    evaluator.params.iouThrs = iou_thresholds
    evaluator.evaluate()
    evaluator.accumulate()
    return evaluator.eval


def _annotations(rows: Rows, key: str, values: NDArray[Any]) -> list[dict[str, Any]]:
    """Numbered from 1, since COCO's matching takes 0 for "none". Area only picks a size range."""
    boxes = rows["box"].astype(np.float64)
    boxes[:, 2:] -= boxes[:, :2]
    columns = zip(rows["image"].tolist(), boxes.tolist(), values.tolist(), strict=True)
    return [
        {"id": number, "image_id": image, "category_id": 1, "bbox": box, "area": 1.0, key: value}
        for number, (image, box, value) in enumerate(columns, start=1)
    ]
