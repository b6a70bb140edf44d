"""The part of a frame that a camera's zones need, with room round them for a whole person."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from pitwatch.boxes import Bools, Floats, Size
from pitwatch.images import Image
from pitwatch.inference.letterbox import Letterbox
from pitwatch.monitor.site.zones import AnyZone, TooClose

ROOM = (0.1, 0.2)  # beside, and above and below, in heights of the frame

_WORTHWHILE = 0.8  # of the whole input's area
_NEAR = 0.25  # of a box's own width and height: about a step
_TOUCHING = 2  # input pixels: a box that the window cuts off ends this near its edge


@dataclass(frozen=True, eq=False)
class Window:
    """Boxes are in the frame's pixels."""

    letterbox: Letterbox
    box: Floats
    zones: Floats  # the box round all of them

    @classmethod
    def fit(cls, zones: Collection[AnyZone], whole: Letterbox, stride: int) -> Self | None:
        """None if the zones need the whole frame, or nearly. A hazard may be anywhere."""
        if not zones or any(isinstance(zone, TooClose) for zone in zones):
            return None
        points = np.concatenate([zone.points for zone in zones]) * whole.source
        bounds = np.concatenate([points.min(axis=0), points.max(axis=0)], dtype=np.float32)
        room = np.multiply(ROOM, whole.source.height, dtype=np.float32)
        part = whole.around(bounds + np.concatenate([-room, room]), stride)
        if np.prod(part.padded) > _WORTHWHILE * np.prod(whole.padded):
            return None
        box = part.to_source(np.array([0, 0, *part.padded], np.float32))
        return cls(part, box, bounds)

    def holds(self, boxes: Floats) -> Bools:
        """Which boxes are at least partly in the window."""
        return _overlap(boxes, self.box)

    def cuts_off(self, boxes: Floats) -> bool:
        """Whether anyone in or near the zones is too large for the window to show whole."""
        frame = self.letterbox.source
        margin = _TOUCHING * frame.width / self.letterbox.scaled.width
        start, end = self.box[:2], self.box[2:]
        cut = (boxes[:, :2] < start + margin) & (start > 0)
        cut |= (boxes[:, 2:] > end - margin) & (end < np.subtract(frame, 0.5))
        if not cut.any():
            return False
        boxes = boxes[cut.any(axis=1)]
        reach = _NEAR * (boxes[:, 2:] - boxes[:, :2])
        return bool(_overlap(boxes + np.hstack([-reach, reach]), self.zones).any())

    def of(self, thumbnail: Image) -> Image:
        """Its part of a thumbnail of the frame, of shape (planes, rows, columns)."""
        cells = self.box / self.letterbox.source.xyxy * Size(*thumbnail.shape[:0:-1]).xyxy
        left, top, right, bottom = map(int, cells.tolist())
        return thumbnail[:, top : bottom + 1, left : right + 1]


def _overlap(boxes: Floats, box: Floats) -> Bools:
    return np.asarray(((boxes[:, :2] <= box[2:]) & (boxes[:, 2:] >= box[:2])).all(axis=1))
