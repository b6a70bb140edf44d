"""Every label and detection of an evaluation, as two flat tables that are easy to slice."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pitwatch.boxes import Detections, Ints, Size
from pitwatch.datasets import Sample
from pitwatch.datasets.formats.paths import folded
from pitwatch.errors import InputError

Rows = NDArray[np.void]

_PLACED_BOX = [("image", np.int32), ("class_id", np.int32), ("box", np.float32, 4)]
LABEL = np.dtype([*_PLACED_BOX, ("crowd", np.bool_)])
DETECTION = np.dtype([*_PLACED_BOX, ("score", np.float32)])

MAX_DETECTIONS = 100  # COCO scores only the surest, for each class of each image

_NAMES_LISTED = 10


@dataclass(frozen=True, eq=False)
class Tables:
    """In each row, `image` indexes `paths`, `class_id` indexes `classes`, `box` is in pixels."""

    classes: list[str]
    paths: list[Path]
    folders: list[str]  # of each image
    labels: Rows
    detections: Rows

    def of_images(self, images: Ints) -> Tables:
        """Only the rows of those images, which keep their numbers."""
        return replace(
            self, labels=_rows_of(self.labels, images), detections=_rows_of(self.detections, images)
        )

    def of_class(self, class_id: int) -> tuple[Rows, Rows]:
        return (
            self.labels[self.labels["class_id"] == class_id],
            self.detections[self.detections["class_id"] == class_id],
        )


def collect(
    samples: Iterable[Sample],
    classes: Sequence[str],
    found: Iterable[tuple[Size, Detections]],
    model_classes: Sequence[str],
) -> Tables:
    """Keep the classes that both sides have, and no detection that a sample cannot judge."""
    shared = shared_classes(classes, model_classes)
    from_data, from_model = _renumbering(classes, shared), _renumbering(model_classes, shared)
    paths, folders = [], []
    labels, detections = [np.zeros(0, LABEL)], [np.zeros(0, DETECTION)]
    for image, (sample, (size, seen)) in enumerate(zip(samples, found, strict=True)):
        paths.append(sample.path)
        folders.append(sample.folder or ".")

        rows = np.zeros(len(sample.boxes), LABEL)
        rows["image"], rows["class_id"] = image, from_data[sample.class_ids]
        rows["box"], rows["crowd"] = sample.boxes * size.xyxy, sample.crowd
        labels.append(rows[rows["class_id"] >= 0])

        rows = np.zeros(len(seen), DETECTION)
        rows["image"], rows["class_id"] = image, from_model[seen.class_ids]
        rows["box"], rows["score"] = seen.boxes, seen.scores
        judged = np.isin(rows["class_id"], from_data[sample.labelled & (from_data >= 0)])
        detections.append(_surest(rows[judged]))
    return Tables(shared, paths, folders, np.concatenate(labels), np.concatenate(detections))


def shared_classes(classes: Sequence[str], model_classes: Sequence[str]) -> list[str]:
    """The data's classes that the model has too, whatever their case."""
    known = set(map(folded, model_classes))
    if shared := [name for name in classes if folded(name) in known]:
        return shared
    raise InputError(
        f"The model and the data have no class in common. The model has {listed(model_classes)}; "
        f"the data has {listed(classes)}. If two names mean one class, add "
        "--alias 'DATA_NAME=MODEL_NAME'."
    )


def not_among(names: Sequence[str], shared: list[str]) -> list[str]:
    return list(compress(names, _renumbering(names, shared) < 0))


def listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_LISTED
    return ", ".join(names[:_NAMES_LISTED]) + (f" and {more} more" if more > 0 else "")


def _rows_of(rows: Rows, images: Ints) -> Rows:
    """Rows are in order of image, so a folder's need no pass over all the others'."""
    first, last = (bisect_left(rows["image"], edge) for edge in (images.min(), images.max() + 1))
    return rows[first:last][np.isin(rows["image"][first:last], images)]


def _surest(detections: Rows) -> Rows:
    ordered = detections[np.lexsort((-detections["score"], detections["class_id"]))]
    ranks = np.arange(len(ordered)) - np.searchsorted(ordered["class_id"], ordered["class_id"])
    return ordered[ranks < MAX_DETECTIONS]


def _renumbering(names: Sequence[str], shared: list[str]) -> Ints:
    """Each name's place in `shared`, or -1."""
    places = {folded(name): place for place, name in enumerate(shared)}
    return np.array([places.get(folded(name), -1) for name in names], np.int64)
