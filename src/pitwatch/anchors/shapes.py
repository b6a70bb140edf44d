"""The widths and heights of a set's labels, as a network would see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pitwatch.boxes import Floats, Ints, Size
from pitwatch.datasets import Sample
from pitwatch.images import read_size
from pitwatch.progress import track

MIN_PIXELS = 2
MAX_IMAGES = 20_000  # a random draw of this many stands for a larger set


class AspectRatios(NamedTuple):
    """Height over width. Half of the boxes lie between `low` and `high`."""

    boxes: int
    low: float
    median: float
    high: float


@dataclass(frozen=True, eq=False)
class Shapes:
    sizes: Floats  # (n, 2): width and height in pixels of the network's input
    class_ids: Ints
    images: int  # how many were measured
    too_small: int  # how many boxes were dropped

    def aspect_ratios(self, classes: Sequence[str]) -> dict[str, AspectRatios]:
        """Of each class that has a box."""
        ratios = self.sizes[:, 1] / self.sizes[:, 0]
        found = {}
        for class_id in np.unique(self.class_ids):
            own = ratios[self.class_ids == class_id]
            quartiles = np.quantile(own, [0.25, 0.5, 0.75]).round(2).tolist()
            found[classes[class_id]] = AspectRatios(len(own), *quartiles)
        return found


def measure_shapes(samples: Sequence[Sample], size: Size, seed: int = 0) -> Shapes:
    """Fit each image into `size`, keeping its shape. Crowds are not objects, and are left out."""
    sizes, class_ids = [np.zeros((0, 2), np.float32)], [np.zeros(0, np.int64)]
    images = 0
    # Only images with a box count towards the limit, since only their headers are read.
    for index in track(np.random.default_rng(seed).permutation(len(samples)), "Measuring"):
        sample = samples[index]
        boxes = sample.boxes[~sample.crowd]
        if len(boxes):
            scaled = read_size(sample.path).fitted_in(size)
            sizes.append((boxes[:, 2:] - boxes[:, :2]) * scaled.xyxy[:2])
            class_ids.append(sample.class_ids[~sample.crowd])
            images += 1
            if images == MAX_IMAGES:
                break
    every = np.concatenate(sizes)
    kept = (every.max(axis=1) >= MIN_PIXELS) & (every.min(axis=1) > 0)
    return Shapes(every[kept], np.concatenate(class_ids)[kept], images, int((~kept).sum()))
