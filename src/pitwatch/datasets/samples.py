"""Labelled images, held in a few flat arrays so that memory hardly grows with the set."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, overload

import numpy as np
from numpy.typing import NDArray

from pitwatch.boxes import Bools, Floats, Ints

Part = Literal["train", "val", "test"]
PARTS: tuple[Part, ...] = ("train", "val", "test")


@dataclass(frozen=True, eq=False)
class Sample:
    path: Path
    boxes: Floats  # (n, 4), in fractions of the upright image
    class_ids: Ints  # (n,)
    crowd: Bools  # (n,): a region to ignore, neither an object to find nor background
    labelled: Bools  # for each class: does this sample's set label it?
    folder: str = ""  # below the part's own folder, after the set's name if sets were joined


@dataclass(frozen=True, eq=False)
class Origin:
    """What the images of one folder have in common."""

    set_name: str
    subfolder: str
    labelled: Bools
    joined: bool = False
    settled: bool = False  # `data split` chose its parts, so an empty one is meant to be
    own_classes: frozenset[str] = frozenset()  # as its set names them, whichever were chosen

    @property
    def folder(self) -> str:
        return f"{self.set_name}/{self.subfolder}".rstrip("/") if self.joined else self.subfolder


@dataclass(frozen=True, eq=False, repr=False)
class Samples(Sequence[Sample]):
    """A sequence that makes each `Sample` when it is asked for.

    There is no Python object for an image, so forked workers share these pages and never copy them.
    """

    origins: tuple[Origin, ...]
    # A row for each image.
    paths: NDArray[np.bytes_]
    origin_ids: Ints
    strata: Ints  # its rarest class as its own set numbers them, whichever classes were chosen
    starts: Ints  # where its boxes begin, with one more row for the end
    # A row for each box.
    boxes: Floats
    class_ids: Ints
    crowd: Bools

    def __len__(self) -> int:
        return len(self.paths)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> Samples: ...
    def __getitem__(self, index: int | slice) -> Sample | Samples:
        if isinstance(index, slice):
            return self.take(np.arange(len(self))[index])
        index = range(len(self))[index]
        rows = slice(self.starts[index], self.starts[index + 1])
        origin = self.origin(index)
        return Sample(
            self.path(index),
            self.boxes[rows].copy(),
            self.class_ids[rows].copy(),
            self.crowd[rows].copy(),
            origin.labelled.copy(),
            origin.folder,
        )

    def __add__(self, other: Samples) -> Samples:
        return concatenate([self, other])

    def path(self, index: int) -> Path:
        return Path(os.fsdecode(self.paths[index]))

    def origin(self, index: int) -> Origin:
        return self.origins[int(self.origin_ids[index])]

    @property
    def image_ids(self) -> Ints:
        """For each box, the index of its image."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @property
    def set_ids(self) -> Ints:
        """For each image, a number that the rest of its set shares."""
        sets = np.unique([origin.set_name for origin in self.origins], return_inverse=True)[1]
        return sets[self.origin_ids]

    @property
    def background(self) -> int:
        """How many images have no box."""
        return int((np.diff(self.starts) == 0).sum())

    def take(self, chosen: Ints | Bools) -> Samples:
        """The images with these indices, or where this mask is true."""
        counts = np.diff(self.starts)[chosen]
        starts = starts_of(counts)
        rows = np.arange(starts[-1]) + np.repeat(self.starts[:-1][chosen] - starts[:-1], counts)
        return Samples(
            self.origins,
            self.paths[chosen],
            self.origin_ids[chosen],
            self.strata[chosen],
            starts,
            self.boxes[rows],
            self.class_ids[rows],
            self.crowd[rows],
        )

    def keep_boxes(self, keep: Bools) -> Samples:
        return replace(
            self,
            starts=starts_of(keep)[self.starts],
            boxes=self.boxes[keep],
            class_ids=self.class_ids[keep],
            crowd=self.crowd[keep],
        )

    def of_set(self, name: str) -> Samples:
        wanted = np.array([origin.set_name == name for origin in self.origins], bool)
        return self.take(wanted[self.origin_ids])

    def spread(self, most: int) -> Ints:
        """The indices of at most `most` images, evenly spaced."""
        return np.linspace(0, len(self) - 1, min(most, len(self))).round().astype(np.int64)


def starts_of(counts: Ints | Bools) -> Ints:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def concatenate(several: Sequence[Samples]) -> Samples:
    origins = tuple(dict.fromkeys(origin for each in several for origin in each.origins))
    position = {origin: index for index, origin in enumerate(origins)}
    origin_ids = [
        np.array([position[origin] for origin in each.origins], np.int64)[each.origin_ids]
        for each in several
    ]
    return Samples(
        origins,
        np.concatenate([each.paths for each in several]),
        np.concatenate(origin_ids),
        np.concatenate([each.strata for each in several]),
        starts_of(np.concatenate([np.diff(each.starts) for each in several])),
        np.concatenate([each.boxes for each in several]),
        np.concatenate([each.class_ids for each in several]),
        np.concatenate([each.crowd for each in several]),
    )
