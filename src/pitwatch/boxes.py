"""Sizes, boxes and detections, as NumPy arrays. Boxes are rows of x1, y1, x2, y2."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pitwatch.errors import InputError

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

MIN_SIDE, MAX_SIDE = 32, 4096  # of a network's input


class Size(NamedTuple):
    width: int
    height: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """A network's input size, typed as `640` or `640x480`."""
        match = re.fullmatch(r"\s*(\d{1,9})\s*(?:[xX*\u00d7]\s*(\d{1,9})\s*)?", text)
        if not match:
            raise InputError(f"'{text}' is not a size. Write 640, or WIDTHxHEIGHT as in 640x480.")
        size = cls(int(match[1]), int(match[2] or match[1]))
        if min(size) < MIN_SIDE or max(size) > MAX_SIDE:
            raise InputError(
                f"The size {size} must be from {MIN_SIDE} to {MAX_SIDE} pixels a side."
            )
        return size

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"

    def fitted_in(self, limit: Size) -> Size:
        """The largest size of this shape that `limit` holds."""
        scale = min(limit.width / self.width, limit.height / self.height)
        return Size(max(1, round(self.width * scale)), max(1, round(self.height * scale)))

    def rounded_up(self, multiple: int) -> Size:
        return Size(*(-(-side // multiple) * multiple for side in self))

    @property
    def xyxy(self) -> Floats:
        """Multiply boxes in fractions by this to get pixels."""
        return np.array([*self, *self], np.float32)


@dataclass(frozen=True, eq=False)
class Detections:
    """What was found in one picture, in that picture's pixels, surest first."""

    boxes: Floats  # (n, 4)
    scores: Floats  # (n,)
    class_ids: Ints  # (n,), indices into the model's class names

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, keep: NDArray[Any] | slice) -> Detections:
        return Detections(self.boxes[keep], self.scores[keep], self.class_ids[keep])


def areas(boxes: Floats) -> Floats:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def intersections(first: Floats, second: Floats) -> Floats:
    """The area that each of `first` shares with each of `second`, as an (n, m) array."""
    # An axis at a time: NumPy is several times slower over a last dimension of two.
    across, down = (
        np.minimum(first[:, axis + 2, None], second[:, axis + 2])
        - np.maximum(first[:, axis, None], second[:, axis])
        for axis in (0, 1)
    )
    shared: Floats = np.maximum(across, 0) * np.maximum(down, 0)
    return shared


def iou(first: Floats, second: Floats) -> Floats:
    shared = intersections(first, second)
    union = areas(first)[:, None] + areas(second)[None, :] - shared
    shares: Floats = np.divide(shared, np.maximum(union, np.float32(1e-9)))
    return shares
