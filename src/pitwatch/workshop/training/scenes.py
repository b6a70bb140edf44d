"""One training picture: a sample, or a mosaic of four, zoomed, cropped and flipped."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pitwatch.boxes import Bools, Floats, Size, areas
from pitwatch.datasets import Sample
from pitwatch.images import Image, read_image, resize, size_of
from pitwatch.inference.info import PADDING
from pitwatch.workshop.training.effects import apply_effects
from pitwatch.workshop.training.recipe import Augmentation

_LEAST_VISIBLE = 0.15  # of a cropped box's area
_LEAST_SIDE = 2  # pixels
_SHIFT = 0.1  # of the picture, for a single sample
_CLOSE_UP_SHARES, _MOST_ZOOM = (0.3, 1.1), 8  # of the picture, that the object then spans


@dataclass(frozen=True)
class Regions:
    boxes: Floats  # (n, 4) pixels
    classes: Bools  # (n, classes); a box can be several things, such as a miner and a fall

    @classmethod
    def join(cls, parts: Sequence[Regions]) -> Regions:
        return cls(
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.classes for part in parts]),
        )


@dataclass(frozen=True)
class Scene:
    image: Image
    objects: Regions
    unknown: Regions  # where the absence of a label for these classes means nothing


def make_scene(
    samples: Sequence[Sample], index: int, size: Size, chances: Augmentation, rng: Generator
) -> Scene:
    canvas = np.full((size.height, size.width, 3), PADDING, np.uint8)
    if rng.random() < chances.mosaic:
        x, y = (int(rng.uniform(0.3, 0.7) * side) for side in size)
        tiles = [
            (left, top, right, bottom)
            for left, right in ((0, x), (x, size.width))
            for top, bottom in ((0, y), (y, size.height))
        ]
        chosen = rng.permutation([index, *rng.integers(len(samples), size=3)]).tolist()
    else:
        tiles, chosen = [(0, 0, *size)], [index]
    pasted = [
        _paste(canvas, tile, samples[one], chances, rng)
        for tile, one in zip(tiles, chosen, strict=True)
    ]
    objects, unknown = (Regions.join(parts) for parts in zip(*pasted, strict=True))
    return Scene(apply_effects(canvas, chances, rng), objects, unknown)


def _paste(
    canvas: Image,
    tile: tuple[int, int, int, int],
    sample: Sample,
    chances: Augmentation,
    rng: Generator,
) -> tuple[Regions, Regions]:
    """Draw `sample` into one tile of `canvas`, and give its objects and unknown regions."""
    image, boxes = read_image(sample.path), sample.boxes
    zoom = 1 + rng.uniform(-1, 1) * chances.zoom
    fitted = size_of(image).fitted_in(size_of(canvas))
    subject = None
    if chances.close_up and len(boxes) and rng.random() < chances.close_up:
        subject = rng.integers(len(boxes))
        span = float((boxes[subject, 2:] - boxes[subject, :2]).max())
        zoom = float(np.clip(rng.uniform(*_CLOSE_UP_SHARES) / max(span, 1e-3), 1, _MOST_ZOOM))
    size = Size(*(max(1, round(side * zoom)) for side in fitted))
    image = resize(image, size)
    if rng.random() < chances.flip:
        image, boxes = image[:, ::-1], _flipped(boxes)

    start, end = np.array(tile[:2]), np.array(tile[2:])
    slack = end - start - size
    if subject is not None:
        middle = (boxes[subject, :2] + boxes[subject, 2:]) / 2 * size
        offset = (end - start) * rng.uniform(0.2, 0.8, 2) - middle
    elif tuple(end - start) == size_of(canvas):
        offset = slack / 2 + rng.uniform(-1, 1, 2) * np.minimum(_SHIFT * end, np.array(size) / 4)
    else:
        offset = slack * rng.random(2)
    corner = start + offset.astype(int)
    (left, top), (right, bottom) = np.maximum(start, corner), np.minimum(end, corner + size)
    x, y = corner
    canvas[top:bottom, left:right] = image[top - y : bottom - y, left - x : right - x]

    window = np.array([left, top, right, bottom], np.float32)
    whole = boxes * size.xyxy + np.tile(corner, 2).astype(np.float32)
    return regions_of(sample, whole, window)


def _flipped(boxes: Floats) -> Floats:
    return np.stack([1 - boxes[:, 2], boxes[:, 1], 1 - boxes[:, 0], boxes[:, 3]], axis=1)


def regions_of(sample: Sample, whole: Floats, window: Floats) -> tuple[Regions, Regions]:
    """Objects and unknown regions, given the sample's boxes and its visible part in pixels."""
    seen = whole.clip(np.tile(window[:2], 2), np.tile(window[2:], 2))
    classes = np.eye(len(sample.labelled), dtype=bool)[sample.class_ids]
    clear = (
        ~sample.crowd
        & (areas(seen) >= _LEAST_VISIBLE * areas(whole))
        & ((seen[:, 2:] - seen[:, :2]).min(axis=1) >= _LEAST_SIDE)
    )
    # Labels on one box become one object: apart, they would fight for the same places.
    boxes, owners = np.unique(seen[clear], axis=0, return_inverse=True)
    merged = np.zeros((len(boxes), classes.shape[1]), bool)
    merged[owners.ravel(), sample.class_ids[clear]] = True

    doubtful = ~clear & (areas(seen) > 0)
    unknown = [Regions(seen[doubtful], classes[doubtful])]
    if not sample.labelled.all():
        unknown.append(Regions(window[None], ~sample.labelled[None]))
    return Regions(boxes, merged), Regions.join(unknown)
