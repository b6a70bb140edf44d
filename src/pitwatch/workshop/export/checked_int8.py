"""INT8 that is compared with the float model before anyone relies on it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from pitwatch.boxes import Floats, iou
from pitwatch.errors import PitwatchError
from pitwatch.images import Image
from pitwatch.inference import Engine, ModelInfo, selfcheck
from pitwatch.parallel import ordered_map
from pitwatch.workshop.export.calibration import read_calibration
from pitwatch.workshop.export.int8 import quantise
from pitwatch.workshop.export.onnx_model import engine_of, set_info, to_onnx
from pitwatch.workshop.nets.model import Model

log = logging.getLogger(__name__)

LEAST_AGREEMENT = 0.8
_COMPARED_PER_IMAGE = 50


@dataclass(frozen=True)
class Agreement:
    share: float
    best_score: float  # the reference's, in any image


def to_int8(model: Model, inputs: Sequence[Image]) -> tuple[onnx.ModelProto, ModelInfo]:
    """Calibrated on letterboxed `inputs`, for a caller who measures its accuracy."""
    exported = to_onnx(model)
    quantised = quantise(exported, inputs)
    info = model.changed(
        step=f"Quantised to INT8 on {len(inputs)} pictures",
        precision="int8",
        self_check=selfcheck.record(engine_of(exported), engine_of(quantised)),
    ).info
    set_info(quantised, info)
    return quantised, info


def to_checked_int8(model: Model, data: Sequence[Path]) -> tuple[onnx.ModelProto, ModelInfo]:
    calibration = read_calibration(data, model.info)
    log.info("Calibrating INT8 on %d pictures.", len(calibration.inputs))
    quantised, info = to_int8(model, calibration.inputs)
    reference = engine_of(to_onnx(model))
    found = agreement(reference, engine_of(quantised), calibration.inputs, info.threshold)
    if found.best_score < info.threshold and not calibration.is_labelled:
        # Ranges learnt from empty scenes clip exactly the responses that a person causes.
        raise PitwatchError(
            "The model finds nothing in the calibration pictures, so INT8 can be neither "
            "calibrated nor checked on them. Give pictures in which it finds things."
        )
    if found.share < LEAST_AGREEMENT:
        raise PitwatchError(
            f"INT8 disagrees with the float model: they share only {found.share:.0%} of their "
            f"detections on the calibration pictures, and {LEAST_AGREEMENT:.0%} is needed. Nothing "
            "was written. Calibrate on more varied pictures, or export without --int8."
        )
    log.info("INT8 and float agree on %.1f%% of their detections.", 100 * found.share)
    return quantised, info


def agreement(
    reference: Engine, candidate: Engine, inputs: Sequence[Image], threshold: float
) -> Agreement:
    """The share of each one's detections that the other confirms, whichever is lower.

    Places are compared before NMS, so that a lost score shows even when the ranking survives.
    """

    def both_ways(image: Image) -> Floats:
        first, second = reference(image), candidate(image)
        return np.stack([_confirmations(*first, *second), _confirmations(*second, *first)])

    results = np.concatenate(list(ordered_map(both_ways, inputs, reference.workers)), axis=2)
    scores, confirmed = results[:, 0], results[:, 1]
    best_score = float(scores[0].max())
    # A weak model is judged on its best guesses.
    counted = scores >= min(threshold, 0.9 * best_score)
    if not np.isfinite(scores).all() or not counted[0].any():
        return Agreement(0.0, best_score)
    shares = [
        way[counts].mean() for way, counts in zip(confirmed, counted, strict=True) if counts.any()
    ]
    return Agreement(float(min(shares)), best_score)


def _confirmations(boxes: Floats, scores: Floats, other_boxes: Floats, others: Floats) -> Floats:
    """Two rows: the best scores, and 1 where the other gives a like box at least half as much."""
    best = np.argsort(-scores, axis=None)[:_COMPARED_PER_IMAGE]
    places = best // scores.shape[1]
    same_box = iou(boxes[places], other_boxes[places]).diagonal() >= 0.5
    return np.stack([scores.flat[best], same_box & (others.flat[best] >= scores.flat[best] / 2)])
