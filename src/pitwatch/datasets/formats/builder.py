"""Collects what a reader finds into one set, applying the rules that every format shares."""

import math
import os
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pitwatch.datasets.faults import Faults, Place
from pitwatch.datasets.formats.paths import subfolder_below
from pitwatch.datasets.samples import PARTS, Origin, Part, Samples, starts_of
from pitwatch.errors import InputError

MAX_IMAGES = 1_000_000
MAX_CLASSES = 10_000
SLIGHT_OVERHANG = 0.1  # of the image's side
LEAST_SIDE = 1e-6  # likewise; a smaller box would have no area in 32 bits

Corners = tuple[float, float, float, float]


class Label(NamedTuple):
    class_id: int
    corners: Corners  # in fractions
    crowd: bool
    place: Place


@dataclass(frozen=True)
class LabelledSet:
    """One set as its files give it. A set that names no parts is all `train`."""

    name: str
    format: str
    classes: tuple[str, ...]
    parts: Mapping[Part, Samples]
    left_out: int  # images that were found, but have no labels to go with them
    synonyms: Mapping[str, str] = field(default_factory=dict)  # taken only if --classes asks
    settled: bool = False  # as in `Origin`


def _tidied(name: str) -> str:
    """A no-break or doubled space would make a second class that looks like the first."""
    return " ".join(name.split())


class SetBuilder:
    def __init__(self, root: Path, format_name: str, classes: Sequence[str], faults: Faults):
        self.root = root
        self.classes = list(map(_tidied, classes))
        self.faults = faults
        self.left_out = 0
        self._format = format_name
        self._class_ids = {name: index for index, name in enumerate(self.classes)}
        self._subfolders: dict[str, int] = {}
        self._folder_names: dict[tuple[str, ...], str] = {}
        self._paths: list[bytes] = []
        self._seen: dict[Part, set[bytes]] = {part: set() for part in PARTS}
        self._images = array("q")  # part, subfolder, number of boxes
        self._labels = array("f")  # class, crowd, corners

    def class_id(self, name: str) -> int:
        """For formats that name a class where they use it."""
        if (name := _tidied(name)) not in self._class_ids:
            self._class_ids[name] = len(self.classes)
            self.classes.append(name)
        return self._class_ids[name]

    def subfolder_of(self, image: Path) -> str:
        if (folder := image.parts[:-1]) not in self._folder_names:
            self._folder_names[folder] = subfolder_below(self.root, image.parent)
        return self._folder_names[folder]

    def expect(self, images: int) -> None:
        """Refuse now what would pass a limit, and not after minutes of reading."""
        if len(self._paths) + images > MAX_IMAGES or len(self.classes) > MAX_CLASSES:
            raise InputError(
                f"{self.root} is past the limit of {MAX_IMAGES:,} images or {MAX_CLASSES:,} "
                "classes in one set. Give it as several sets."
            )

    def add(self, image: Path, part: Part, subfolder: str, labels: Iterable[Label]) -> None:
        self.expect(1)
        if (path := os.fsencode(image)) in self._seen[part]:
            problem = "this image is listed again. Only its first labels are used."
            self.faults.add("warning", "repeated image", Place(image), problem)
            return
        self._seen[part].add(path)
        rows: dict[tuple[float, ...], None] = {}
        for label in labels:
            if corners := self._inside_image(label):
                row = (label.class_id, label.crowd, *corners)
                if row in rows:
                    problem = "this repeats an earlier box, and is counted once."
                    self.faults.add("warning", "repeated box", label.place, problem)
                rows[row] = None
        self._paths.append(path)
        subfolder_id = self._subfolders.setdefault(subfolder, len(self._subfolders))
        self._images.extend((PARTS.index(part), subfolder_id, len(rows)))
        for kept in rows:
            self._labels.extend(kept)

    def leave_out(self, image: Path, remedy: str) -> None:
        """An image that nobody labelled may show people, so it must not pass for background."""
        self.left_out += 1
        problem = f"this image has no labels, so it is left out. {remedy}"
        self.faults.add("warning", "unlabelled image", Place(image), problem)

    def finish(self) -> LabelledSet:
        parts, subfolder_ids, counts = np.array(self._images, np.int64).reshape(-1, 3).T
        labels = np.array(self._labels, np.float32).reshape(-1, 6)
        name = self.root.name
        labelled = np.ones(len(self.classes), bool)
        samples = Samples(
            origins=tuple(Origin(name, subfolder, labelled) for subfolder in self._subfolders),
            paths=np.array(self._paths, np.bytes_),
            origin_ids=subfolder_ids,
            strata=np.full(len(self._paths), len(self.classes), np.int64),
            starts=starts_of(counts),
            boxes=labels[:, 2:],
            class_ids=labels[:, 0].astype(np.int64),
            crowd=labels[:, 1] > 0,
        )
        rarity = np.bincount(samples.class_ids).argsort(kind="stable").argsort()
        np.minimum.at(samples.strata, samples.image_ids, rarity[samples.class_ids])
        by_part = {part: samples.take(parts == index) for index, part in enumerate(PARTS)}
        return LabelledSet(name, self._format, tuple(self.classes), by_part, self.left_out)

    def _inside_image(self, label: Label) -> Corners | None:
        """The box cut to the image's edges, or None if it is of no use."""
        x1, y1, x2, y2 = label.corners
        if 0 <= x1 < x2 - LEAST_SIDE and 0 <= y1 < y2 - LEAST_SIDE and x2 <= 1 and y2 <= 1:
            return label.corners
        overhang = max(-x1, -y1, x2 - 1, y2 - 1)
        cut = (max(x1, 0), max(y1, 0), min(x2, 1), min(y2, 1))
        if not all(map(math.isfinite, label.corners)) or x2 < x1 or y2 < y1:
            problem = "the box's size is negative, or not a number. Correct it or delete it."
            self.faults.add("error", "bad box", label.place, problem)
        elif overhang > 1 or cut[2] < cut[0] or cut[3] < cut[1]:
            problem = "the box lies outside the image. Check its units, or delete it."
            self.faults.add("error", "bad box", label.place, problem)
        elif min(cut[2] - cut[0], cut[3] - cut[1]) <= LEAST_SIDE:
            problem = "the box has no area, so it is left out."
            self.faults.add("warning", "empty box", label.place, problem)
        else:
            if overhang > SLIGHT_OVERHANG:
                problem = f"the box runs {overhang:.0%} of the image past the edge, and is cut."
                self.faults.add("warning", "box past the edge", label.place, problem)
            return cut
        return None
