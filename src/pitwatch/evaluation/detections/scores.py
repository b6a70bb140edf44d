"""The figures of an evaluation. Each is worked out when first read, so mAP alone is cheap."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitwatch.boxes import Bools, Floats, Ints
from pitwatch.evaluation.detections import coco
from pitwatch.evaluation.detections.tables import Rows, Tables

Doubles = NDArray[np.float64]

THRESHOLDS = np.arange(1, 100) / 100  # those that can be suggested


@dataclass(frozen=True, eq=False)
class Matches:
    """What became of one class's labels and detections, at IoU 0.5."""

    labels: Rows  # without crowds
    found_at: Floats  # for each label, the score of the detection that found it, or -1
    false_detections: Rows

    @classmethod
    def between(cls, labels: Rows, detections: Rows) -> Matches:
        matches = coco.match(labels, detections)
        found_at = np.full(len(labels), -1, np.float32)
        found_at[matches[matches >= 0]] = detections["score"][matches >= 0]
        single = ~labels["crowd"]
        return cls(labels[single], found_at[single], detections[matches == coco.UNMATCHED])

    def missed_at(self, threshold: float) -> Bools:
        return self.found_at < threshold

    def false_at(self, threshold: float) -> Rows:
        return self.false_detections[self.false_detections["score"] >= threshold]

    def counts(self, thresholds: float | Doubles) -> tuple[Ints, Ints]:
        """How many true and how many false detections reach each threshold."""
        least = np.asarray(thresholds, np.float32)  # as the scores are, so that equals are equal
        true, false = np.sort(self.found_at), np.sort(self.false_detections["score"])
        return len(true) - true.searchsorted(least), len(false) - false.searchsorted(least)

    @cached_property
    def f2(self) -> Doubles:
        """At each of THRESHOLDS. F2 counts a miss as four false detections."""
        true, false = self.counts(THRESHOLDS)
        return 5 * true / (4 * len(self.labels) + true + false)


@dataclass(frozen=True)
class ClassScore:
    labels: int
    map50: float
    map50_95: float
    precision: float | None  # None if nothing was detected
    recall: float
    false_detections: int
    threshold: float | None  # of this class's best F2; None if nothing is found at any


@dataclass(frozen=True, eq=False)
class Evaluation:
    """As in COCO, a class with no label has no score and no part in the means."""

    tables: Tables
    chosen_conf: float | None = None

    @cached_property
    def label_counts(self) -> dict[str, int]:
        """Of the classes that have a score."""
        labels, classes = self.tables.labels, self.tables.classes
        counts = np.bincount(labels["class_id"][~labels["crowd"]], minlength=len(classes))
        return {name: int(count) for name, count in zip(classes, counts, strict=True) if count}

    @cached_property
    def precision_curves(self) -> dict[str, Doubles]:
        return {
            name: coco.precision_curves(*self.tables.of_class(class_id))
            for class_id, name in enumerate(self.tables.classes)
            if name in self.label_counts
        }

    @cached_property
    def matches(self) -> dict[str, Matches]:
        """Of every class, with labels or not."""
        return {
            name: Matches.between(*self.tables.of_class(class_id))
            for class_id, name in enumerate(self.tables.classes)
        }

    @property
    def map50(self) -> float:
        return float(np.mean([curves[0] for curves in self.precision_curves.values()]))

    @property
    def map50_95(self) -> float:
        return float(np.mean(list(self.precision_curves.values())))

    @cached_property
    def mean_f2(self) -> Doubles:
        return np.asarray(np.mean([self.matches[name].f2 for name in self.label_counts], axis=0))

    @property
    def threshold(self) -> float:
        """The suggested threshold: that of the best mean F2, or the lowest if all find nothing."""
        return _best_threshold(self.mean_f2) or float(THRESHOLDS[0])

    @property
    def conf(self) -> float:
        """The threshold at which precision, recall, confusions and misses are counted."""
        return self.threshold if self.chosen_conf is None else self.chosen_conf

    @cached_property
    def per_class(self) -> dict[str, ClassScore]:
        return {name: self._class_score(name) for name in self.label_counts}

    def to_json(self) -> dict[str, Any]:
        return {
            "map50": self.map50,
            "map50_95": self.map50_95,
            "images": len(self.tables.paths),
            "conf": self.conf,
            "threshold": self.threshold,
            "per_class": {name: dict(vars(score)) for name, score in self.per_class.items()},
        }

    def _class_score(self, name: str) -> ClassScore:
        curves, matches = self.precision_curves[name], self.matches[name]
        true, false = map(int, matches.counts(self.conf))
        return ClassScore(
            labels=len(matches.labels),
            map50=float(curves[0].mean()),
            map50_95=float(curves.mean()),
            precision=true / (true + false) if true + false else None,
            recall=true / len(matches.labels),
            false_detections=false,
            threshold=_best_threshold(matches.f2),
        )


def _best_threshold(f2: Doubles) -> float | None:
    """Where several tie, the middle one, which leaves a margin on both sides."""
    best = THRESHOLDS[f2 == f2.max()]
    return float(best[(len(best) - 1) // 2]) if f2.any() else None
