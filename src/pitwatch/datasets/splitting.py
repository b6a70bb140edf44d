"""Divides images into parts that do not leak into one another."""

import logging
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pitwatch.boxes import Floats, Ints
from pitwatch.datasets.clips import Names, parse_names
from pitwatch.datasets.faults import Faults
from pitwatch.datasets.grouping import find_groups
from pitwatch.datasets.likeness import signatures_of
from pitwatch.datasets.samples import Samples

log = logging.getLogger(__name__)

LEAST_OF_SHARE = 0.2  # a validation part with less than this of its share is of no use


def split(samples: Samples, shares: Sequence[float], seed: int = 0) -> list[Samples]:
    """A part for each share: training first, then validation, then any other.

    Groups stay whole, so the shares are met only as nearly as the groups allow.
    """
    faults = Faults()
    signatures = signatures_of(samples, faults)
    faults.raise_errors()
    names = parse_names(samples)
    groups = find_groups(signatures, names)
    parts = _deal(groups, _strata(samples), np.array(shares), seed)
    if (parts == 1).sum() < LEAST_OF_SHARE * shares[1] * len(samples):
        _cut_largest_group(parts, groups, signatures, names, shares)
    return [samples.take(parts == part) for part in range(len(shares))]


def _strata(samples: Samples) -> Ints:
    """Each image's set and rarest class as one number, the least common being 0."""
    sets = np.unique([origin.set_name for origin in samples.origins], return_inverse=True)[1]
    keys = sets[samples.origin_ids] * (samples.strata.max() + 1) + samples.strata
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
    # With a few large groups a small part gets none. It takes the one nearest to its share.
    for part in np.flatnonzero(shares)[1:]:
        spare = np.flatnonzero(part_of_group == 0)
        wanted = shares[part] * len(groups)
        has = sizes[part_of_group == part].sum()
        if has < LEAST_OF_SHARE * wanted and len(spare) > 1:
            spare = np.delete(spare, sizes[spare].argmax())
            part_of_group[spare[np.abs(has + sizes[spare] - wanted).argmin()]] = part
    return part_of_group[group_of]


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
    log.warning(
        "%d of the %d images are one scene or clip, so no split is free of leaks. Its last frames "
        "are held out, and scores on them will flatter the model. Add images from other cameras.",
        *(len(members), len(groups)),
    )
