"""Boxes in pixels, as COCO and VOC give them, turned into fractions of the upright image."""

import math
from dataclasses import dataclass
from pathlib import Path

from pitwatch.datasets.faults import BadLabelError, Faults, Place
from pitwatch.datasets.formats.builder import Corners
from pitwatch.images import read_header

_SAME_SHAPE = 0.03  # the difference in aspect ratio that rounding a resized image can make


@dataclass(frozen=True)
class Canvas:
    """The picture as the labelling tool showed it."""

    width: float
    height: float
    orientation: int = 1  # the EXIF turn that the tool did not make

    def fractions(self, x1: float, y1: float, x2: float, y2: float) -> Corners:
        if 0 < max(x2, y2) <= 1:
            raise BadLabelError("the box looks like fractions of the image. Give it in pixels.")
        x1, y1, x2, y2 = x1 / self.width, y1 / self.height, x2 / self.width, y2 / self.height
        if self.orientation >= 5:
            x1, y1, x2, y2 = y1, x1, y2, x2
        if self.orientation in (6, 7):
            x1, x2 = 1 - x2, 1 - x1
        if self.orientation in (7, 8):
            y1, y2 = 1 - y2, 1 - y1
        return x1, y1, x2, y2


def canvas_of(image: Path, width: object, height: object, place: Place, faults: Faults) -> Canvas:
    """From the size that the labels state, which may be missing, scaled, or from before a turn."""
    size, orientation = read_header(image)
    stated = Canvas(number(width or 0, "width"), number(height or 0, "height"))
    if stated.width <= 0 or stated.height <= 0:
        return Canvas(*size)
    shape, stated_shape = size.width / size.height, stated.width / stated.height
    on_its_side = (stated.height, stated.width) == size and size.width != size.height
    if not on_its_side and math.isclose(stated_shape, shape, rel_tol=_SAME_SHAPE):
        return stated
    if orientation >= 5 and math.isclose(1 / stated_shape, shape, rel_tol=_SAME_SHAPE):
        return Canvas(stated.width, stated.height, orientation)
    mismatch = f"the labels are for {stated.width:g}x{stated.height:g}, but {image.name} is {size}."
    if on_its_side:
        raise BadLabelError(f"{mismatch} Turn the image back, or correct the size.")
    faults.add("warning", "other size", place, f"{mismatch} Its boxes are stretched to fit.")
    return stated


def number(value: object, what: str) -> float:
    try:
        result = value if type(value) is float else float(str(value))
    except ValueError:
        result = math.nan
    if not math.isfinite(result):
        raise BadLabelError(f"'{what}' must be a number, not {str(value)[:40]!r}.")
    return result
