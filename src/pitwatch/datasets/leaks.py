"""Finds held-out images that a model has as good as seen in training."""

import logging

import numpy as np

from pitwatch.boxes import Floats, Ints
from pitwatch.datasets.clips import parse_names
from pitwatch.datasets.dataset import Dataset
from pitwatch.datasets.faults import Faults
from pitwatch.datasets.grouping import same_scene, successive
from pitwatch.datasets.likeness import NEAR_DUPLICATE, nearest, signatures_of
from pitwatch.datasets.samples import PARTS, Samples

log = logging.getLogger(__name__)

# The most that the quick look before training or evaluation reads.
QUICK_HELD_OUT, QUICK_TRAIN = 300, 900


def find_twins(samples: Samples, signatures: Floats, parts: Ints) -> Ints:
    """For each image, one in an earlier part that it is nearly the same as, or -1.

    `parts` holds each image's index in PARTS, and is in order.
    """
    twins = np.full(len(samples), -1)
    names = parse_names(samples)
    earlier, later = successive(names)
    across = parts[earlier] != parts[later]
    earlier, later = earlier[across], later[across]
    linked = same_scene(signatures, names, earlier, later)
    twins[np.maximum(earlier, later)[linked]] = np.minimum(earlier, later)[linked]
    for part in range(1, len(PARTS)):
        start, end = np.searchsorted(parts, [part, part + 1])
        closest, scores = nearest(signatures[start:end], signatures[:start])
        twins[start:end] = np.where(scores >= NEAR_DUPLICATE, closest, twins[start:end])
    return twins


def part_numbers(dataset: Dataset) -> Ints:
    """The index in PARTS of each of `dataset.everything`."""
    return np.repeat(np.arange(len(PARTS)), [len(each) for each in dataset.parts.values()])


def warn_if_split_leaks(dataset: Dataset) -> None:
    """Log a warning if held-out images are nearly the same as training images.

    On a large set it looks at a sample, so it is quick whatever the size.
    """
    held_out = dataset.val + dataset.test
    if not dataset.train or not held_out:
        return
    held_out = held_out.take(held_out.spread(QUICK_HELD_OUT))
    train = dataset.train.take(_likely_twins(dataset.train, held_out))
    looked_at = Dataset(dataset.classes, train, held_out, held_out[:0])
    samples = looked_at.everything
    # An unreadable image is reported by whatever needs its pixels.
    twins = find_twins(samples, signatures_of(samples, Faults()), part_numbers(looked_at))
    if len(leaking := np.flatnonzero(twins >= 0)):
        log.warning(
            "The split leaks: of %d held-out images looked at, %d are near-duplicates of training "
            "images (such as %s and %s), so scores will flatter the model. "
            "`pitwatch data split` makes a split that does not.",
            *(len(held_out), len(leaking)),
            *(samples.path(leaking[0]), samples.path(twins[leaking[0]])),
        )


def _likely_twins(train: Samples, held_out: Samples) -> Ints:
    """Training images whose names sort next to held-out ones, then others from all over."""
    if len(train) <= QUICK_TRAIN:
        return np.arange(len(train))
    names, wanted = (np.strings.rpartition(each.paths, b"/")[2] for each in (train, held_out))
    order = names.argsort(kind="stable")
    after = np.searchsorted(names[order], wanted)
    neighbours = order[np.union1d(after - 1, after).clip(0, len(train) - 1)]
    return np.union1d(neighbours, train.spread(QUICK_TRAIN - len(neighbours)))
