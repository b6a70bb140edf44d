"""From a network's score for every place and class to a few detections."""

import cv2
import numpy as np

from pitwatch.boxes import Detections, Floats, Ints

MAX_CANDIDATES = 5000
MAX_DETECTIONS = 1000
_CROWD = 300  # boxes of one class, from which OpenVINO's loop repays the cost of a call


def places_reaching(scores: Floats, least: float) -> Ints:
    """The places with a score of `least` or more, or of NaN, which must not pass unseen."""
    reaching = np.flatnonzero(~(scores < least))
    return reaching if scores.shape[1] == 1 else np.unique(reaching // scores.shape[1])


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
    boxes, chosen_scores = boxes.take(places, axis=0), flat[candidates]
    survivors = []
    for class_id in sorted(set(class_ids.tolist())):
        members = np.flatnonzero(class_ids == class_id)
        survivors.append(members[_surviving(boxes[members], chosen_scores[members], max_iou)])
    kept = np.concatenate(survivors)
    kept = kept[np.argsort(-chosen_scores[kept], kind="stable")[:MAX_DETECTIONS]]
    return Detections(boxes[kept], chosen_scores[kept], class_ids[kept])


def _surviving(boxes: Floats, scores: Floats, max_iou: float) -> Ints:
    if len(boxes) >= _CROWD:
        from pitwatch.inference.openvino_nms import surviving  # not for commands that run no model

        return surviving(boxes, scores, max_iou, MAX_DETECTIONS)
    corners_and_sizes = boxes.astype(np.float64)
    corners_and_sizes[:, 2:] -= corners_and_sizes[:, :2]
    kept = cv2.dnn.NMSBoxes(corners_and_sizes.tolist(), scores.tolist(), 0, max_iou)
    return np.asarray(kept, np.int64)
