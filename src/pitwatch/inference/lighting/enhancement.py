"""What is done to a picture's light before the network sees it, in training, scoring and live."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal, cast

import cv2
import numpy as np

from pitwatch.boxes import Size
from pitwatch.errors import InputError
from pitwatch.images import Image, Picture

MAX_CLIP, MAX_GRID = 40, 16

# Equalising lifts a dark picture's noise, colour blotches and blacks along with what is in it.
_SOFT_COLOUR = 0.5
_SOFT_CURVE = (255 * np.linspace(0, 1, 256) ** 1.2).round().astype(np.uint8)

_WRITTEN = re.compile(
    r"[(\[]?(\d{1,3}(?:\.\d{1,3})?|\.\d{1,3}) ?[, ] ?(\d{1,3})( ?[, ] ?'?soft'?)?[)\]]?", re.ASCII
)


@dataclass(frozen=True)
class Enhancement:
    """CLAHE on the luma plane. Call it on a picture to have that picture enhanced."""

    clip: float  # the limit on contrast
    grid: int  # tiles along each side
    soft: bool = False  # denoise first; then deepen the blacks again, and halve the colour

    def __str__(self) -> str:
        return "off" if self == OFF else f"{self.clip:g},{self.grid}" + ",soft" * self.soft

    def __call__(self, picture: Picture) -> Picture:
        return picture if self == OFF else _Enhanced(picture, self)


OFF = Enhancement(0, 0)

Setting = Enhancement | Literal["auto"]


@dataclass(frozen=True, eq=False)
class _Enhanced:
    """Enhanced after scaling and before padding, so at the network's size and with no grey."""

    plain: Picture
    enhancement: Enhancement

    @property
    def size(self) -> Size:
        return self.plain.size

    def pixels(self, size: Size | None = None) -> Image:
        return _equalised(self.plain.pixels(size), self.enhancement)


def _equalised(image: Image, how: Enhancement) -> Image:
    colour = cv2.GaussianBlur(image, (3, 3), 0) if how.soft else image
    luma = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    # Made anew, which costs nothing, as one cannot be shared between threads.
    wanted = cv2.createCLAHE(how.clip, (how.grid, how.grid)).apply(luma)
    if how.soft:
        colour, luma = (cv2.convertScaleAbs(each, each, _SOFT_COLOUR) for each in (colour, luma))
    # One change to all three colours leaves the chroma be, at half the cost of going by YCrCb.
    lift, drop = (
        cv2.cvtColor(cv2.subtract(*pair), cv2.COLOR_GRAY2BGR)
        for pair in ((wanted, luma), (luma, wanted))
    )
    result = cv2.subtract(cv2.add(colour, lift, lift), drop, drop)
    return cast(Image, cv2.LUT(result, _SOFT_CURVE, result) if how.soft else result)


def parse_setting(text: str) -> Setting:
    """`auto`, `off`, `CLIP,GRID` or `CLIP,GRID,soft`, as people type them."""
    typed = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    if typed in ("auto", "off"):
        return "auto" if typed == "auto" else OFF
    if not (parts := _WRITTEN.fullmatch(typed)):
        raise InputError("The lighting must be auto, off, or CLIP,GRID, as in 2,8 or 1,4,soft.")
    clip, grid = float(parts[1]), int(parts[2])
    # OpenCV reads a clip limit of 0 as no limit: the strongest, where the user meant the least.
    if not (0 < clip <= MAX_CLIP and 1 <= grid <= MAX_GRID):
        raise InputError(
            f"In the lighting CLIP,GRID, the clip limit must be above 0 and at most {MAX_CLIP}, "
            f"and the grid from 1 to {MAX_GRID}. For no enhancement, write off."
        )
    return Enhancement(clip, grid, soft=bool(parts[3]))
