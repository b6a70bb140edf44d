"""Fitting a picture into a network's input, and taking boxes back out."""

from dataclasses import dataclass, replace
from typing import Self, cast

import cv2
import numpy as np

from pitwatch.boxes import Floats, Size
from pitwatch.images import Image, Picture, size_of
from pitwatch.inference.info import PADDING


@dataclass(frozen=True)
class Letterbox:
    source: Size
    scaled: Size
    padded: Size  # the network's input
    corner: tuple[int, int]  # of the scaled picture in that input; negative where it is cropped

    @classmethod
    def fit(cls, source: Size, limit: Size, stride: int) -> Self:
        """Keep the shape, and pad only as far as the stride needs: padding costs time."""
        scaled = source.fitted_in(limit)
        padded = scaled.rounded_up(stride)
        left, top = ((outer - inner) // 2 for outer, inner in zip(padded, scaled, strict=True))
        return cls(source, scaled, padded, (left, top))

    def around(self, box: Floats, stride: int) -> Self:
        """The least part of this input that holds a box of the source, at the same scale."""
        limit = self.source.xyxy
        placed = box.clip(0, limit) * self.scaled.xyxy / limit + self.corner * 2
        start, end = np.floor(placed[:2]).astype(int), np.ceil(placed[2:]).astype(int)
        size = Size(*(end - start).clip(1, self.padded).tolist()).rounded_up(stride)
        start = ((start + end - size) // 2).clip(0, np.subtract(self.padded, size))
        return replace(self, padded=size, corner=tuple((self.corner - start).tolist()))

    def apply(self, picture: Picture) -> Image:
        left, top = self.corner
        width, height = self.padded
        image = picture.pixels(self.scaled)
        image = image[max(0, -top) : height - top, max(0, -left) : width - left]
        if size_of(image) == self.padded:
            return np.ascontiguousarray(image)
        left, top = max(0, left), max(0, top)
        right, bottom = width - image.shape[1] - left, height - image.shape[0] - top
        grey = (PADDING,) * 3
        return cast(
            Image,
            cv2.copyMakeBorder(image, top, bottom, left, right, cv2.BORDER_CONSTANT, value=grey),
        )

    def to_source(self, boxes: Floats) -> Floats:
        corner = np.array(self.corner * 2, np.float32)
        limit = self.source.xyxy
        return ((boxes - corner) * (limit / self.scaled.xyxy)).clip(0, limit)
