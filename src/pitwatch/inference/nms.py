"""From a network's score for every place and class to a few detections."""

import cv2
import numpy as np

from pitwatch.boxes import Detections, Floats

MAX_CANDIDATES = 5000
MAX_DETECTIONS = 1000


def suppress(boxes: Floats, scores: Floats, conf: float, max_iou: float) -> Detections:
    """Non-maximum suppression of (places, 4) boxes with (places, classes) scores.

    Each class is judged alone, so one box can be both a miner and a fall.
    """
    flat = scores.ravel()
    candidates = np.flatnonzero(flat >= conf)
    if not len(candidates):
        return Detections.empty()
    if len(candidates) > MAX_CANDIDATES:
        surest = np.argpartition(flat[candidates], -MAX_CANDIDATES)[-MAX_CANDIDATES:]
        candidates = candidates[surest]
    places, class_ids = np.divmod(candidates, scores.shape[1])
    found = Detections(boxes[places], flat[candidates], class_ids)
    corners_and_sizes = found.boxes.astype(np.float64)
    corners_and_sizes[:, 2:] -= corners_and_sizes[:, :2]
    kept = []
    for class_id in np.unique(class_ids):
        members = np.flatnonzero(class_ids == class_id)
        rivals = corners_and_sizes[members].tolist(), found.scores[members].tolist()
        survivors = cv2.dnn.NMSBoxes(*rivals, 0, max_iou)
        kept.append(members[np.asarray(survivors, np.int64)])
    found = found[np.concatenate(kept)]
    return found[np.argsort(-found.scores, kind="stable")[:MAX_DETECTIONS]]
