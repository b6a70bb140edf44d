"""How much accuracy may be lost: on the whole, and where a mean would hide it."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from pitwatch.boxes import areas
from pitwatch.errors import InputError
from pitwatch.evaluation.detections import Evaluation
from pitwatch.evaluation.detections.scores import Matches
from pitwatch.evaluation.detections.tables import listed
from pitwatch.images import read_size

_NAMES_SUGGESTED = 10
_PERSON = "person"
_TIMES_THE_MEAN = 3
_ALWAYS_ENOUGH_BOXES = 100


@dataclass(frozen=True)
class Change:
    """In points."""

    name: str
    before: float
    after: float
    boxes: int
    allowed: float | None  # None: it is only reported

    @property
    def loss(self) -> float:
        return self.before - self.after

    @property
    def excess(self) -> float:
        """Positive if the bound is broken."""
        return -math.inf if self.allowed is None else round(self.loss - self.allowed, 9)


@dataclass(frozen=True)
class Bound:
    max_drop: float | None  # None: nothing is bounded
    classes: Collection[str] = ()  # those that are, casefolded
    parents_threshold: float = 1.0

    @property
    def least_boxes(self) -> int:
        """With fewer, one lost box would break a class's bound."""
        allowed = _TIMES_THE_MEAN * (self.max_drop or 0)
        return min(_ALWAYS_ENOUGH_BOXES, math.ceil(100 / allowed) if allowed else 2**31)

    def require_enough(self, boxes: Mapping[str, int], part: str) -> None:
        """`boxes` counts each of the model's classes in the part that is reported on."""
        few = [
            name
            for name, count in boxes.items()
            if name.casefold() in self.classes
            and count < self.least_boxes * (3 if name.casefold() == _PERSON else 1)
        ]
        if few:
            names = ",".join(few) if len(few) <= _NAMES_SUGGESTED else "A,B"
            raise InputError(
                f"Too few boxes in the {part} part to judge "
                f"{listed([f'{name} ({boxes[name]})' for name in few])}: --max-drop "
                f"{self.max_drop:g} needs {self.least_boxes} of a class, and three times as many "
                f"people. Label more, leave them out of the bound with --unbounded '{names}', or "
                "keep only some classes with --classes."
            )

    def changes(self, before: Evaluation, after: Evaluation, threshold: float) -> list[Change]:
        """The mean first. Recall is at one threshold for both: the one that will be used."""
        names = list(before.label_counts)
        bounded = [name for name in names if name.casefold() in self.classes] or names
        people = [name for name in names if name.casefold() == _PERSON] or names
        means = [
            100 * float(np.mean([one.per_class[name].map50 for name in bounded]))
            for one in (before, after)
        ]
        everything = sum(before.label_counts.values())
        changes = [
            Change("mAP50", means[0], means[1], everything, self.max_drop),
            Change("mAP50-95", 100 * before.map50_95, 100 * after.map50_95, everything, None),
        ]
        for name in names:
            changes += self._of_class(name, before, after, threshold, name in people)
        return changes

    def _of_class(
        self, name: str, before: Evaluation, after: Evaluation, threshold: float, by_size: bool
    ) -> Iterator[Change]:
        def change(what: str, old: float, new: float, boxes: int, judged: bool = True) -> Change:
            judged &= name.casefold() in self.classes and boxes >= self.least_boxes
            allowed = _TIMES_THE_MEAN * (self.max_drop or 0) if judged else None
            return Change(f"{name} {what}", 100 * float(old), 100 * float(new), boxes, allowed)

        old, new = (~one.matches[name].missed_at(threshold) for one in (before, after))
        yield change("AP50", before.per_class[name].map50, after.per_class[name].map50, len(old))
        yield change("recall", old.mean(), new.mean(), len(old))
        if by_size:
            small = _smallest_third(before, before.matches[name])
            yield change("recall, smallest third", old[small].mean(), new[small].mean(), len(small))
        if threshold > self.parents_threshold:  # what a site that swaps the files will see
            own = ~before.matches[name].missed_at(self.parents_threshold)
            what = f"recall, parent at {self.parents_threshold:g}"
            yield change(what, own.mean(), new.mean(), len(old), judged=False)


def _smallest_third(evaluation: Evaluation, matches: Matches) -> list[int]:
    """By their share of the picture, since that is how large the network sees them."""
    paths, labels = evaluation.tables.paths, matches.labels
    pixels = {image: max(read_size(paths[image])) ** 2 for image in set(labels["image"].tolist())}
    shares = areas(labels["box"]) / [pixels[image] for image in labels["image"].tolist()]
    return list(np.argsort(shares, kind="stable")[: math.ceil(len(labels) / 3)].tolist())
