"""Joined sets in their parts, and which images to train and to evaluate on."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pitwatch.datasets.samples import PARTS, Part, Samples, concatenate
from pitwatch.datasets.splitting import split
from pitwatch.errors import InputError, suggest

log = logging.getLogger(__name__)

VALIDATION_SHARE = 0.2
MOST_VALIDATION_IMAGES = 5000  # more would slow each epoch and tell nothing new


@dataclass(frozen=True, eq=False)
class Dataset:
    """The parts are as the files give them. A set that names no parts is all in `train`."""

    classes: tuple[str, ...]
    train: Samples
    val: Samples
    test: Samples

    @property
    def parts(self) -> dict[Part, Samples]:
        return {"train": self.train, "val": self.val, "test": self.test}

    @property
    def everything(self) -> Samples:
        return concatenate([self.train, self.val, self.test])

    def count_boxes(self, samples: Samples) -> dict[str, int]:
        counts = np.bincount(samples.class_ids, minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))

    def sets(self) -> Iterator[tuple[str, Dataset]]:
        """Each of the sets that were joined, by name."""
        for name in dict.fromkeys(origin.set_name for origin in self.train.origins):
            parts = [each.of_set(name) for each in self.parts.values()]
            if any(parts):
                yield name, Dataset(self.classes, *parts)

    def for_training(self) -> Dataset:
        """With `train` and `val` parts: a set that lacks either is split, repeatably."""
        incomplete = self._incomplete_sets()
        sets = [each._split(name) if name in incomplete else each for name, each in self.sets()]
        ready = Dataset(self.classes, *(concatenate([s.parts[p] for s in sets]) for p in PARTS))
        if not ready.train or not ready.val:
            raise InputError(
                "The data is too small to train on: it needs at least two different images, one "
                "to learn from and one to validate on. Add more."
            )
        if ready.train.crowd.all():
            raise InputError(
                f"The training images have no box of {', '.join(self.classes)}. "
                "`pitwatch data check` counts the boxes of each class."
            )
        return ready

    def for_evaluation(self, part: str | None = None) -> Samples:
        """By default each set's `val`, or else its `test`, or else all its images.

        `part` may be `train` or `val`, as `for_training` makes them, `test`, or `all`.
        """
        if part is None:
            incomplete = self._incomplete_sets()
            return concatenate(
                [
                    each._held_out(name) if name in incomplete else each.val
                    for name, each in self.sets()
                ]
            )
        if part == "all":
            return self.everything
        if part not in PARTS:
            raise InputError(f"There is no part '{part}'. {suggest(part, (*PARTS, 'all'))}")
        is_given = part == "test" or (part == "val" and all(s.val for _, s in self.sets()))
        if samples := (self if is_given else self.for_training()).parts[part]:
            return samples
        raise InputError(f"The data has no {part} part. `pitwatch data split` makes one.")

    def _incomplete_sets(self) -> set[str]:
        """Those that lack a train or a val part, unless another set is plainly their other half."""
        lacking = {
            name: (each, origin.own_classes)
            for name, each in self.sets()
            if not (each.train and each.val) and not (origin := each.everything.origin(0)).settled
        }
        # As in `--data train.json --data val.json`.
        trained = {classes for each, classes in lacking.values() if each.train}
        validated = {classes for each, classes in lacking.values() if each.val}
        return {
            name for name, (_, classes) in lacking.items() if classes not in trained & validated
        }

    def _held_out(self, name: str) -> Samples:
        if self.val or self.test:
            return self.val or self.test
        log.warning(
            "The set '%s' has no validation part, so all its %d images are used. If the model was "
            "trained on it, that flatters the model: --split val is the part that it never saw.",
            *(name, len(self.train)),
        )
        return self.train

    def _split(self, name: str) -> Dataset:
        whole = self.train or self.val or self.test
        share = min(VALIDATION_SHARE, MOST_VALIDATION_IMAGES / len(whole))
        train, val = split(whole, (1 - share, share))
        log.info(
            "The set '%s' has no %s part: %d of its %d images are held out for validation.",
            *(name, "validation" if self.train else "training", len(val), len(whole)),
        )
        return Dataset(self.classes, train, val, self.test[:0] if whole is self.test else self.test)
