"""Whether an INT8 model gives the answers here that it gave where it was made.

The picture is a drawn pattern, so that no model file carries a picture of anyone.
"""

import numpy as np

from pitwatch.boxes import Floats
from pitwatch.images import Image
from pitwatch.inference.detector import Detector, Engine
from pitwatch.inference.info import SelfCheck

_SIDE, _PLACES = 128, 48
# CPUs round differently, and so differ by about as much as INT8 does from float.
_TIMES_THE_ROUNDING, _LEAST_TOLERANCE = 1.5, 0.1


def record(in_float: Engine, in_int8: Engine) -> SelfCheck:
    answers = _answers(in_int8)
    rounding = _distance(answers, _answers(in_float))
    return SelfCheck(
        answers=tuple(answers.astype(float).round(3).tolist()),
        tolerance=round(_LEAST_TOLERANCE + _TIMES_THE_ROUNDING * rounding, 3),
    )


def passes(detector: Detector) -> bool | None:
    """None for a model that has no check, as one in float."""
    if not (check := detector.info.self_check):
        return None
    answers = _answers(detector.engine)
    recorded = np.array(check.answers, np.float32)
    return answers.shape == recorded.shape and _distance(answers, recorded) <= check.tolerance


def _answers(engine: Engine) -> Floats:
    """The logarithms of the best score and of the box's area, at evenly spaced places."""
    boxes, scores = engine(_pattern())
    places = np.arange(_PLACES) * len(scores) // _PLACES
    areas = (boxes[places, 2:] - boxes[places, :2]).prod(axis=1)
    answers: Floats = np.log(np.concatenate([scores[places].max(axis=1), areas]).clip(min=1e-7))
    return answers


def _pattern() -> Image:
    """Blocks of many sizes and colours. Stored checks depend on every pixel of it."""
    y, x, colour = np.indices((_SIDE, _SIDE, 3))
    blocks = (x // (7 + 6 * colour) + 1) * (y // (29 - 9 * colour) + 2) * 47
    return np.asarray((blocks + x * y // 96) % 256, np.uint8)


def _distance(first: Floats, second: Floats) -> float:
    return float(np.sqrt(np.mean((first - second) ** 2)))
