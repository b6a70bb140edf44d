"""Divides images into parts that do not leak into one another."""

import logging
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pitwatch.boxes import Floats, Ints
from pitwatch.datasets.clips import Names, parse_names
from pitwatch.datasets.faults import Faults
from pitwatch.datasets.grouping import find_groups
from pitwatch.datasets.likeness import NEAR_DUPLICATE, SAME_PICTURE, signatures_of
from pitwatch.datasets.samples import Samples

log = logging.getLogger(__name__)

LEAST_OF_SHARE = 0.2  # a validation part with less than this of its share is of no use
_FAIR_TRAINING_SHARE = 0.75  # likewise; with less, the user is told


def split(samples: Samples, shares: Sequence[float], seed: int = 0) -> list[Samples]:
    """A part for each share: training first, then validation, then any other.

    Groups stay whole, so the shares are met only as nearly as the groups allow.
    """
    faults = Faults()
    signatures = signatures_of(samples, faults)
    faults.raise_errors()
    names, strata = parse_names(samples), _strata(samples)

    def lacks_validation(parts: Ints) -> bool:
        return bool((parts == 1).sum() < LEAST_OF_SHARE * shares[1] * len(samples))

    scenes = find_groups(signatures, names, NEAR_DUPLICATE)
    parts = _deal(scenes, strata, np.array(shares), seed)
    if lacks_validation(parts):  # one fixed camera, most likely
        clips = find_groups(signatures, names, SAME_PICTURE)
        parts = _deal(clips, strata, np.array(shares), seed)
        if lacks_validation(parts):
            _cut_largest_group(parts, clips, signatures, names, shares)
        if parts.any():
            log.warning(
                "%d of the %d images are of one scene, so no split is free of leaks. Separate "
                "clips or its last frames are held out, and scores on them will flatter the "
                "model. Add images from other cameras.",
                *(np.bincount(scenes).max(), len(samples)),
            )
    if (parts == 0).sum() < _FAIR_TRAINING_SHARE * shares[0] * len(samples):
        log.warning(
            "Only %d of the %d images are left to train on, since each scene or clip stays in one "
            "part and there are few of them. Add images from other cameras.",
            *((parts == 0).sum(), len(samples)),
        )
    return [samples.take(parts == part) for part in range(len(shares))]


def _strata(samples: Samples) -> Ints:
    """Each image's set and rarest class as one number, the least common being 0."""
    keys = samples.set_ids * (samples.strata.max() + 1) + samples.strata
    _, strata, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts.argsort(kind="stable").argsort()[strata]


def _deal(groups: Ints, strata: Ints, shares: NDArray[np.float64], seed: int) -> Ints:
    """Give each group, largest first, to the part that most lacks its rarest kind of image."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    members = np.split(group_of.argsort(kind="stable"), sizes.cumsum()[:-1])
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    lacking = np.bincount(strata)[:, None] * shares
    part_of_group = np.zeros(len(sizes), np.int64)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        its_strata = strata[members[group]]
        part_of_group[group] = part = lacking[its_strata.min()].argmax()
        np.subtract.at(lacking[:, part], its_strata, 1)
    # Classes too rare to share out all went to training, so the other parts may be short.
    rarest = np.array([strata[each].min() for each in members])
    commonest_first = shuffled[np.argsort(-rarest[shuffled], kind="stable")]
    for part in np.flatnonzero(shares)[1:]:
        _top_up(part_of_group, commonest_first, sizes, part, shares[part] * len(groups))
    if not (part_of_group == 0).any():  # training was given the smallest share
        part_of_group[sizes.argmin()] = 0
    return part_of_group[group_of]


def _top_up(part_of_group: Ints, order: Ints, sizes: Ints, part: int, wanted: float) -> None:
    """Move groups from training, which keeps its largest, while that brings `part` nearer."""
    spare = order[part_of_group[order] == 0]
    spare = np.delete(spare, sizes[spare].argmax()) if len(spare) else spare
    has = sizes[part_of_group == part].sum()
    for group in spare:
        if has + sizes[group] / 2 < wanted:
            part_of_group[group] = part
            has += sizes[group]
    spare = spare[part_of_group[spare] == 0]
    if has < LEAST_OF_SHARE * wanted and len(spare):  # too many images are better than too few
        part_of_group[spare[sizes[spare].argmin()]] = part


def _cut_largest_group(
    parts: Ints, groups: Ints, signatures: Floats, names: Names, shares: Sequence[float]
) -> None:
    """When nearly all is one scene, its end is held out: the least leak that there can be."""
    order = names.order
    members = order[groups[order] == np.bincount(groups).argmax()]
    # Exact copies take the place of the first of them.
    _, first, copy_of = np.unique(
        signatures[members], axis=0, return_index=True, return_inverse=True
    )
    if len(first) < 2:
        return
    position = (first.argsort().argsort()[copy_of] + 1) / len(first)
    parts[members] = np.searchsorted(np.cumsum(shares)[:-1], position - 1e-9)
    parts[members[position == position.min()]] = 0
