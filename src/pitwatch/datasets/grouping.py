"""Which images must stay on one side of a split: near-duplicates, and frames of one clip."""

import numpy as np

from pitwatch.boxes import Bools, Floats, Ints
from pitwatch.datasets.clips import Names
from pitwatch.datasets.likeness import SAME_SCENE, blocks, likeness

# A series with more of the set than this is probably only how the set was numbered.
LARGEST_UNPROVEN_CLIP = 0.4
# A longer series is a folder of photographs, unless this share of it follows on from the last.
LONGEST_UNPROVEN_CLIP, LEAST_CONTINUITY = 10, 0.2


def find_groups(signatures: Floats, names: Names, least_likeness: float) -> Ints:
    """A number for each image, which it shares with all that it must stay with."""
    groups = _Groups(len(signatures))
    earlier, later = successive(names)
    follows = same_scene(signatures, names, earlier, later)
    linked = follows | _in_a_clip(names, earlier[follows])[earlier]
    for pair in np.column_stack([earlier, later])[linked]:
        groups.merge(pair)
    for rows, columns in blocks(len(signatures), len(signatures)):
        if columns.start > rows.start:
            continue
        alike = likeness(signatures[rows], signatures[columns]) >= least_likeness
        alike &= groups.ids[rows, None] != groups.ids[None, columns]
        for row in np.flatnonzero(alike.any(axis=1)):
            groups.merge(np.append(np.flatnonzero(alike[row]) + columns.start, row + rows.start))
    return groups.ids


def _in_a_clip(names: Names, followed: Ints) -> Bools:
    """For each image: is its series one clip? `followed` have a next image of the same scene."""
    lengths = np.bincount(names.series)
    continuity = np.bincount(names.series[followed], minlength=len(lengths)) / lengths
    plausible = (lengths <= LONGEST_UNPROVEN_CLIP) | (continuity >= LEAST_CONTINUITY)
    return names.from_video | (plausible[names.series] & (names.share <= LARGEST_UNPROVEN_CLIP))


def successive(names: Names) -> tuple[Ints, Ints]:
    """The pairs of images that follow one another in a series."""
    order = names.order
    in_one_series = names.series[order[:-1]] == names.series[order[1:]]
    return order[:-1][in_one_series], order[1:][in_one_series]


def same_scene(signatures: Floats, names: Names, earlier: Ints, later: Ints) -> Bools:
    """For successive images: do they look like one scene, or come from one photograph?"""
    alike: Bools = np.fromiter(
        (signatures[a] @ signatures[b] >= SAME_SCENE for a, b in zip(earlier, later, strict=True)),
        bool,
    )
    copies: Bools = names.is_copy[earlier] & (names.numbers[earlier] == names.numbers[later])
    return alike | copies


class _Groups:
    """Disjoint sets whose ids are always current, so that arrays of them can be compared."""

    def __init__(self, count: int):
        self.ids = np.arange(count)
        self._members: dict[int, list[int]] = {}

    def merge(self, indices: Ints) -> None:
        ids = np.unique(self.ids[indices]).tolist()
        *smaller, largest = sorted((self._members.pop(each, [each]) for each in ids), key=len)
        kept_id = int(self.ids[largest[0]])
        for members in smaller:
            self.ids[members] = kept_id
            largest += members
        self._members[kept_id] = largest
