"""Fitting a picture into a network's input, and taking boxes back out."""

from dataclasses import dataclass
from typing import Self, cast

import cv2
import numpy as np

from pitwatch.boxes import Floats, Size
from pitwatch.images import Image, Picture
from pitwatch.inference.info import PADDING


@dataclass(frozen=True)
class Letterbox:
    source: Size
    scaled: Size
    padded: Size

    @classmethod
    def fit(cls, source: Size, limit: Size, stride: int) -> Self:
        """Keep the shape, and pad only as far as the stride needs: padding costs time."""
        scaled = source.fitted_in(limit)
        return cls(source, scaled, scaled.rounded_up(stride))

    @property
    def _corner(self) -> tuple[int, int]:
        return (
            (self.padded.width - self.scaled.width) // 2,
            (self.padded.height - self.scaled.height) // 2,
        )

    def apply(self, picture: Picture) -> Image:
        image = picture.pixels(self.scaled)
        if self.padded == self.scaled:
            return np.ascontiguousarray(image)
        left, top = self._corner
        right = self.padded.width - self.scaled.width - left
        bottom = self.padded.height - self.scaled.height - top
        grey = (PADDING,) * 3
        return cast(
            Image,
            cv2.copyMakeBorder(image, top, bottom, left, right, cv2.BORDER_CONSTANT, value=grey),
        )

    def to_source(self, boxes: Floats) -> Floats:
        corner = np.array(self._corner * 2, np.float32)
        limit = self.source.xyxy
        return ((boxes - corner) * (limit / self.scaled.xyxy)).clip(0, limit)
