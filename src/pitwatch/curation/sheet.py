"""A contact sheet of a set's labels, which shows at a glance if they sit on the right things."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pitwatch.datasets import Dataset, Samples
from pitwatch.drawing.colours import GREY, class_colour
from pitwatch.drawing.overlays import Mark
from pitwatch.drawing.sheets import Tile, contact_sheet
from pitwatch.errors import InputError
from pitwatch.images import Image, read_image, size_of

TILES = 24


def draw_sheet(dataset: Dataset) -> Image:
    title = ", ".join(f"{len(each):,} {part}" for part, each in dataset.parts.items() if each)
    return contact_sheet(_tiles(dataset.everything, dataset.classes), f"Labelled images: {title}")


def _tiles(samples: Samples, classes: tuple[str, ...]) -> Iterator[Tile]:
    for sample in samples.take(np.array(_chosen(samples))):
        try:
            image = read_image(sample.path)
        except InputError:  # it is in the list of faults
            continue
        boxes = sample.boxes * size_of(image).xyxy
        marks = [
            Mark(box, f"{classes[i]} (ignored)", GREY)
            if crowd
            else Mark(box, classes[i], class_colour(i))
            for box, i, crowd in zip(boxes, sample.class_ids, sample.crowd, strict=True)
        ]
        yield Tile(image, str(Path(sample.folder, sample.path.name)), marks)


def _chosen(samples: Samples) -> list[int]:
    """An image of each class, rarest first, then images from all over the set."""
    _, first_boxes, counts = np.unique(samples.class_ids, return_index=True, return_counts=True)
    of_each_class = samples.image_ids[first_boxes[counts.argsort()]]
    spread = np.random.default_rng(0).permutation(samples.spread(TILES))
    return sorted(list(dict.fromkeys([*of_each_class.tolist(), *spread.tolist()]))[:TILES])
