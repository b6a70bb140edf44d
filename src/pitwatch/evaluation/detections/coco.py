"""COCO's matching and average precision, by faster-coco-eval. Rows are taken as one class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitwatch.boxes import Ints
from pitwatch.evaluation.detections.tables import Rows

MAX_DETECTIONS = 100  # COCO scores only the surest, for each class of each image
IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)

UNMATCHED, NOT_SCORED = -1, -2


def precision_curves(labels: Rows, detections: Rows) -> NDArray[np.float64]:
    """Precision at each of IOU_THRESHOLDS (rows) and RECALLS (columns). A row's mean is its AP."""
    result = _evaluate(labels, detections[_are_scored(detections)], IOU_THRESHOLDS)
    return np.array(result["precision"]).reshape(len(IOU_THRESHOLDS), len(RECALLS))


def match(labels: Rows, detections: Rows) -> Ints:
    """For each detection, the row of the label that it finds at IoU 0.5, or UNMATCHED.

    One that falls on a crowd, or past MAX_DETECTIONS, is NOT_SCORED. The surest choose first, so
    the same matches hold at every threshold.
    """
    scored = np.flatnonzero(_are_scored(detections))
    matches = np.full(len(detections), NOT_SCORED, np.int64)
    matches[scored] = UNMATCHED
    if len(labels) and len(scored):
        crowd = labels["crowd"]
        for pair in _evaluate(labels, detections[scored], IOU_THRESHOLDS[:1])["matched"]:
            detection, label = (int(number) - 1 for number in pair.split("_"))
            matches[scored[detection]] = NOT_SCORED if crowd[label] else label
    return matches


def _are_scored(detections: Rows) -> NDArray[np.bool_]:
    order = np.lexsort((-detections["score"], detections["image"]))
    images = detections["image"][order]
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(images, images)
    return ranks < MAX_DETECTIONS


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
