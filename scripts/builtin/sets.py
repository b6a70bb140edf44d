"""Choosing the training images, and writing them as YOLO sets."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pitwatch.boxes import Size
from pitwatch.curation.folders import new_folder
from pitwatch.datasets import Sample, Samples
from pitwatch.datasets.faults import Faults
from pitwatch.datasets.formats.yolo_labels import CROWD_SUFFIX, format_row
from pitwatch.datasets.likeness import SAME_SCENE, nearest, signatures_of
from pitwatch.images import read_image, resize, size_of, write_image
from pitwatch.inference.info import PADDING
from pitwatch.progress import track
from scripts.builtin.labels import CLASSES

log = logging.getLogger("pitwatch.builtin")

SHEET = Size(672, 480)  # one and a half times the training size, which zooming in can use
_LEAST_SIDE = 6  # pixels of a sheet; a smaller box is ignored


def unlike(candidates: Samples, held_out: Samples, count: int) -> Samples:
    """Up to `count` candidates, from all over the set, that resemble none of `held_out`.

    The bar is lower than for a near-duplicate, so that a retouched copy is left out too.
    """
    candidates = candidates.take(candidates.spread(2 * count))
    signatures = (signatures_of(each, Faults()) for each in (candidates, held_out))
    is_new = nearest(*signatures)[1] < SAME_SCENE
    log.info("Left out as like a held-out image: %d of %d.", (~is_new).sum(), len(is_new))
    new = candidates.take(is_new)
    return new.take(new.spread(count))


def sheets(samples: Sequence[Sample], side: int, folder: Path) -> Iterator[Sample]:
    """The samples in grids of `side` by `side`.

    Both sets are close-ups, and a fixed camera's people are a sixth of its height or less. A sheet
    shows them that small, and several times as many for the same arithmetic.
    """
    cell = Size(SHEET.width // side, SHEET.height // side)
    order = np.random.default_rng(side).permutation(len(samples))
    for number, group in enumerate(order[: len(order) // side**2 * side**2].reshape(-1, side**2)):
        image = np.full((SHEET.height, SHEET.width, 3), PADDING, np.uint8)
        members, placed = [samples[index] for index in group], []
        for place, member in enumerate(members):
            whole = read_image(member.path)
            size = size_of(whole).fitted_in(cell)
            left, top = place % side * cell.width, place // side * cell.height
            image[top : top + size.height, left : left + size.width] = resize(whole, size)
            placed.append(member.boxes * size.xyxy + (left, top, left, top))
        boxes = np.concatenate(placed)
        is_tiny = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) < _LEAST_SIDE
        path = folder / f"sheet-{side}-{number}.jpg"
        write_image(path, image)
        yield replace(
            members[0],
            path=path,
            boxes=boxes / SHEET.xyxy,
            class_ids=np.concatenate([member.class_ids for member in members]),
            crowd=np.concatenate([member.crowd for member in members]) | is_tiny,
        )


def write_set(folder: Path, train: Iterable[Sample], val: Iterable[Sample]) -> None:
    """Its images are links. It appears whole, or not at all."""
    with new_folder(folder) as scratch:
        for part, samples in (("train", train), ("val", val)):
            images, labels = scratch / "images" / part, scratch / "labels" / part
            images.mkdir(parents=True)
            labels.mkdir(parents=True)
            for number, sample in enumerate(track(samples, f"Writing {part}")):
                name = f"{number}-{sample.path.name}"
                (images / name).symlink_to(sample.path.resolve())
                for suffix, chosen in ((".txt", ~sample.crowd), (CROWD_SUFFIX, sample.crowd)):
                    class_ids, boxes = sample.class_ids[chosen], sample.boxes[chosen].tolist()
                    rows = map(format_row, class_ids, boxes, strict=True)
                    (labels / name).with_suffix(suffix).write_text("".join(rows))
        names = ", ".join(CLASSES)
        described = f"train: images/train\nval: images/val\nnames: [{names}]\n"
        (scratch / "data.yaml").write_text(described)
