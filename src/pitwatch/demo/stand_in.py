"""What the demo detects with while no model is built in. It is no neural network.

It knows the drawn miner's colours and proportions, reads only the decoded picture, and would find
nothing real. Once `builtin/builtin.onnx` exists, delete this file and its use in `run.py`.
"""

from pathlib import Path

import cv2
import numpy as np

from pitwatch.boxes import Floats, Size
from pitwatch.images import Image
from pitwatch.inference import Detector, ModelInfo

FILE = Path(__file__)  # for the site file, whose model is known by its hash
NOTICE = (
    "No model is built in yet, so a stand-in finds the drawn miner by colour. It is no neural "
    "network, and finds nothing real. Give --model to run a real one."
)

_INFO = ModelInfo(
    classes=("person", "helmet"), size=Size(416, 320), stride=32, parameters=0, flops_per_pixel=0
)
# Hue, saturation and value, from and to. Red and blue are swapped, or red would wrap round zero.
_JACKET, _TROUSERS = ((106, 130, 50), (126, 255, 255)), ((2, 110, 25), (14, 255, 255))
_HELMET = ((90, 150, 150), (100, 255, 255))
_GAP = np.ones((9, 9), np.uint8)  # closes the reflective bands and the belt
_LEAST_PIXELS = 150  # of a jacket; a helmet has a fifth of that
_HEAD, _BOOTS = 0.27, 0.17  # of the height from the collar to the trousers' end


def open_stand_in(model: Path, size: Size | None, conf: float | None) -> Detector:
    return Detector(_Colours(), _INFO, size=size, conf=conf)


class _Colours:
    workers = 1

    def prepare(self, size: Size) -> None:
        """Nothing is compiled."""

    def __call__(self, image: Image) -> tuple[Floats, Floats]:
        boxes, scores = np.zeros((2, 4), np.float32), np.zeros((2, 2), np.float32)
        hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV)
        jacket = cv2.inRange(hsv, *np.array(_JACKET))
        if cv2.countNonZero(jacket) < _LEAST_PIXELS:
            return boxes, scores
        clothes = cv2.bitwise_or(jacket, cv2.inRange(hsv, *np.array(_TROUSERS)))
        closed = cv2.morphologyEx(clothes, cv2.MORPH_CLOSE, _GAP)
        patches = cv2.connectedComponentsWithStats(closed)[2][1:].tolist()
        left, collar, width, height, _ = max(patches, key=lambda patch: patch[cv2.CC_STAT_AREA])
        top = max(0, round(collar - _HEAD * height))
        boxes[0], scores[0, 0] = (left, top, left + width, collar + (1 + _BOOTS) * height), 1

        helmet = cv2.inRange(hsv, *np.array(_HELMET))[top:collar, left : left + width]
        if np.count_nonzero(helmet) >= _LEAST_PIXELS / 5:
            x, y, wide, high = cv2.boundingRect(helmet)
            boxes[1], scores[1, 1] = (left + x, top + y, left + x + wide, top + y + high), 1
        return boxes, scores
