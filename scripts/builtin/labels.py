"""Model labels for Hard Hat's images, checked against the heads that its own authors labelled.

Whatever is in doubt becomes a region to ignore, so that no missed person is taught as background.
"""

from dataclasses import replace

import numpy as np

from pitwatch.boxes import Bools, Floats, Ints, areas, intersections, iou
from pitwatch.datasets import Sample

CLASSES = ("person", "helmet")
PERSON, HELMET = range(2)

# DETR's scores crowd towards 1. It is believed at the lower one where a labelled head agrees.
SURE_PERSON, LIKELY_PERSON, POSSIBLE_PERSON = 0.98, 0.7, 0.3
LIKELY_HELMET = 0.25
_INSIDE = 0.7  # of a box's area
_LEAST_IOU = 0.3  # of a helmet with its head. ppe draws helmets loosely, and without the face
_BODY = np.float32([1.5, 7])  # in heads: half its width, and its height


def relabelled(sample: Sample, has_helmet: Bools, people: Floats, helmets: Floats) -> Sample:
    """`sample` has a box for each head. The models' rows are boxes in fractions, then a score."""
    heads, people = sample.boxes, people[people[:, 4] >= POSSIBLE_PERSON]
    is_sure = people[:, 4] >= SURE_PERSON
    likely = np.flatnonzero(people[:, 4] >= LIKELY_PERSON)
    owners, is_owned = _surest(people[likely], _shares_inside(heads, people[likely]).T >= _INSIDE)
    is_sure[likely[owners]] = True
    sure, possible = people[is_sure, :4], people[~is_sure, :4]
    # A second guess at part of a person is wrong, and ignoring it would teach such guesses.
    possible = possible[(_shares_inside(possible, sure) < _INSIDE).all(axis=1)]

    helmets, wearers = helmets[helmets[:, 4] >= LIKELY_HELMET], heads[has_helmet]
    worn, is_found = _surest(helmets, iou(helmets[:, :4], wearers) >= _LEAST_IOU)
    groups = (
        (sure, PERSON, False),
        (possible, PERSON, True),
        (_bodies_under(heads[~is_owned]), PERSON, True),
        (helmets[worn, :4], HELMET, False),
        (wearers[~is_found], HELMET, True),
    )
    counts = [len(boxes) for boxes, _, _ in groups]
    boxes, class_ids, crowd = zip(*groups, strict=True)
    return replace(
        sample,
        boxes=np.concatenate(boxes).clip(0, 1),
        class_ids=np.repeat(class_ids, counts),
        crowd=np.repeat(crowd, counts),
    )


def _shares_inside(inner: Floats, outer: Floats) -> Floats:
    return intersections(inner, outer[:, :4]) / np.maximum(areas(inner), 1e-9)[:, None]


def _surest(rows: Floats, fits: Bools) -> tuple[Ints, Bools]:
    """Of a table of rows by heads: each row that is some head's surest, and the heads with one."""
    has_one = fits.any(axis=0)
    if not has_one.any():
        return np.zeros(0, np.int64), has_one
    return np.unique((fits * rows[:, 4:])[:, has_one].argmax(axis=0)), has_one


def _bodies_under(heads: Floats) -> Floats:
    middle, top = (heads[:, 0] + heads[:, 2]) / 2, heads[:, 1]
    reach, height = ((heads[:, 2:] - heads[:, :2]) * _BODY).T
    return np.stack([middle - reach, top, middle + reach, top + height], axis=1)
