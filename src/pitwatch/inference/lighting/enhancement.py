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
LEAST_GAMMA = 0.3

_NUMBER = r"\d{1,3}(?:\.\d{1,6})?|\.\d{1,6}"
_WRITTEN = re.compile(
    rf"[(\[]?({_NUMBER}) ?[, ] ?(\d{{1,3}})(?: ?[, ] ?({_NUMBER}))?[)\]]?", re.ASCII
)


@dataclass(frozen=True)
class Enhancement:
    clip: float = 0  # CLAHE's limit on contrast; 0 for no CLAHE
    grid: int = 1  # its tiles along each side
    gamma: float = 1  # applied first; below 1 it lifts the shadows

    def __str__(self) -> str:
        if self == OFF:
            return "off"
        return f"{self.clip:g},{self.grid}" + (f",{self.gamma:g}" if self.gamma != 1 else "")

    def __call__(self, picture: Picture) -> Picture:
        return picture if self == OFF else _Enhanced(picture, self)

    def apply(self, image: Image) -> Image:
        if self.gamma != 1:
            curve = 255 * np.linspace(0, 1, 256) ** self.gamma
            image = cast(Image, cv2.LUT(image, curve.round().astype(np.uint8)))
        return _equalised(image, self.clip, self.grid) if self.clip else image


OFF = Enhancement()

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
        return self.enhancement.apply(self.plain.pixels(size))


def _equalised(image: Image, clip: float, grid: int) -> Image:
    luma = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    wanted = cv2.createCLAHE(clip, (grid, grid)).apply(luma)
    # One change to all three colours leaves the chroma be, at half the cost of going by YCrCb.
    lift, drop = (
        cv2.cvtColor(cv2.subtract(*pair), cv2.COLOR_GRAY2BGR)
        for pair in ((wanted, luma), (luma, wanted))
    )
    return cast(Image, cv2.subtract(cv2.add(image, lift, lift), drop, drop))


def parse_setting(text: str) -> Setting:
    """`auto`, `off`, or `CLIP,GRID` with an optional gamma, as people type them."""
    typed = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    if typed in ("auto", "off"):
        return "auto" if typed == "auto" else OFF
    if not (parts := _WRITTEN.fullmatch(typed)):
        raise InputError("The lighting must be auto, off, or CLIP,GRID, as in 2,8.")
    clip, grid, gamma = float(parts[1]), int(parts[2]), float(parts[3] or 1)
    # OpenCV reads a clip limit of 0 as none at all: the strongest, where the user meant the least.
    if clip > MAX_CLIP or not 1 <= grid <= MAX_GRID or not LEAST_GAMMA <= gamma <= 1:
        raise InputError(
            f"In the lighting CLIP,GRID[,GAMMA], the clip limit must be from 0 to {MAX_CLIP}, the "
            f"grid from 1 to {MAX_GRID}, and any gamma from {LEAST_GAMMA} to 1."
        )
    return Enhancement(clip, grid if clip else OFF.grid, gamma)
