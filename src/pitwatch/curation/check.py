"""Counts a set, and finds its faults and its leaks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pitwatch.datasets import Dataset
from pitwatch.datasets.faults import LEVELS, MAX_KEPT, Fault, Faults, Place
from pitwatch.datasets.formats.builder import LabelledSet
from pitwatch.datasets.leaks import find_twins, part_numbers, warn_if_split_leaks
from pitwatch.datasets.likeness import signatures_of
from pitwatch.datasets.loading import DataPaths, join, read_all
from pitwatch.datasets.samples import PARTS, Part, Samples
from pitwatch.errors import InputError
from pitwatch.images import read_size
from pitwatch.progress import track


class Leak(NamedTuple):
    """A held-out image, and one in an earlier part that is nearly the same."""

    part: Part
    image: Path
    twin_part: Part
    twin: Path


@dataclass(frozen=True)
class Report:
    dataset: Dataset
    sets: Sequence[LabelledSet]
    faults: Faults
    leaks: Sequence[Leak]  # the first thousand
    leak_count: int | None  # None if they were not sought

    @property
    def left_out(self) -> int:
        return sum(each.left_out for each in self.sets)

    @property
    def images(self) -> int:
        """All that were found, those with no labels among them."""
        return sum(map(len, self.dataset.parts.values())) + self.left_out

    @property
    def listed_faults(self) -> list[Fault]:
        return sorted(self.faults.kept, key=lambda fault: LEVELS.index(fault.level))

    def to_json(self) -> dict[str, Any]:
        return {
            "usable": not self.faults.count("error"),
            "images": self.images,
            "left_out": self.left_out,
            "boxes": self.dataset.count_boxes(self.dataset.everything),
            "ignored": int(self.dataset.everything.crowd.sum()),
            "parts": {
                part: {
                    "images": len(each),
                    "background": each.background,
                    "boxes": self.dataset.count_boxes(each),
                }
                for part, each in self.dataset.parts.items()
            },
            "sets": [
                {"name": each.name, "format": each.format, "classes": each.classes}
                for each in self.sets
            ],
            "fault_counts": {level: self.faults.count(level) for level in LEVELS},
            "faults": [_fault_json(fault) for fault in self.listed_faults],
            "near_duplicate_count": self.leak_count,
            "near_duplicates": [
                {key: str(value) for key, value in leak._asdict().items()} for leak in self.leaks
            ],
        }


def check_dataset(
    paths: DataPaths,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    quick: bool = False,
) -> Report:
    """Read every label, and decode every image or, if `quick`, read its header.

    Faults are in the report, and are not raised.
    """
    faults = Faults()
    sets = read_all(paths, faults)
    dataset = join(sets, classes, aliases)
    samples = dataset.everything
    if quick:
        _read_headers(samples, faults)
        warn_if_split_leaks(dataset)
    leaks, leak_count = ([], None) if quick else _find_leaks(dataset, faults)
    if not len(samples.boxes):
        problem = f"neither this image nor any other has a box of {', '.join(dataset.classes)}."
        faults.add("warning", "no boxes", Place(samples.path(0)), problem)
    return Report(dataset, sets, faults, leaks, leak_count)


def _read_headers(samples: Samples, faults: Faults) -> None:
    for path in track(map(samples.path, range(len(samples))), "Reading images", len(samples)):
        try:
            read_size(path)
        except InputError as error:
            faults.add_raised("unreadable image", Place(path), error)


def _find_leaks(dataset: Dataset, faults: Faults) -> tuple[list[Leak], int]:
    samples, parts = dataset.everything, part_numbers(dataset)
    twins = find_twins(samples, signatures_of(samples, faults), parts)
    leaking = np.flatnonzero(twins >= 0)
    leaks = [
        Leak(PARTS[parts[index]], samples.path(index), PARTS[parts[twin]], samples.path(twin))
        for index, twin in zip(leaking[:MAX_KEPT], twins[leaking], strict=False)
    ]
    return leaks, len(leaking)


def _fault_json(fault: Fault) -> dict[str, Any]:
    return {
        "level": fault.level,
        "kind": fault.kind,
        "file": str(fault.place.file),
        "line": fault.place.line,
        "message": fault.message,
    }
