"""Following people from frame to frame, in seconds, for the rules that must tell them apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitwatch.boxes import Bools, Floats, Ints, areas, intersections

KEEP_SECONDS = 2.0  # a track unseen for longer is forgotten
_KEEP_GLIMPSE_SECONDS = 0.5  # and one seen only once, sooner
_VELOCITY_SECONDS = 0.5  # the time over which velocity is smoothed

# The shares of two boxes that must overlap for them to be one person.
_REPEAT_OF_SMALLER = 0.9
_REPEAT_OF_LARGER = 0.3  # a far smaller box is someone in the distance

# Costs are distances in lengths of the box's longer side.
_REACH = 0.6
_REACH_A_SECOND = 0.6
_COST_A_SECOND_UNSEEN = 0.2


@dataclass(frozen=True, eq=False)
class Tracks:
    """The tracks after one frame. The first are this frame's boxes, in order; the rest are unseen.

    A rule keeps what it knows of each track in an array, and reorders it with `carry` each frame.
    """

    found: Ints  # which of the frame's detections each of the first tracks is
    previous: Ints  # each track's place after the frame before, or -1 if it is new

    def carry[Column: NDArray[Any]](self, values: Column, new: float) -> Column:
        padded = np.concatenate([values, np.full((1, *values.shape[1:]), new, values.dtype)])
        return padded[self.previous]  # type: ignore[return-value]


def _repeats(boxes: Floats) -> Bools:
    """Second boxes on one person: round their top half, or of another class. Each would count."""
    shared, area = intersections(boxes, boxes), areas(boxes)
    nested = shared > _REPEAT_OF_SMALLER * np.minimum.outer(area, area)
    nested &= shared > _REPEAT_OF_LARGER * np.maximum.outer(area, area)
    return np.asarray(np.tril(nested, -1).any(axis=1))


class Tracker:
    """Matches boxes to where each track should be by now, at the least total distance.

    Distance, unlike overlap, still links a walker's boxes at two frames a second.
    """

    def __init__(self) -> None:
        from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

        self._assign = linear_sum_assignment
        self._centres = np.zeros((0, 2))
        self._lengths = np.zeros(0)
        self._velocities = np.zeros((0, 2))
        self._last_seen = np.zeros(0)
        self._sightings = np.zeros(0, np.int64)

    def update(self, time: float, boxes: Floats, found: Ints) -> Tracks:
        """Follow `boxes[found]`, which come surest first."""
        found = found[~_repeats(boxes[found])]
        boxes = boxes[found]
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        lengths = (boxes[:, 2:] - boxes[:, :2]).max(axis=1).clip(min=1)
        unseen = np.abs(time - self._last_seen)
        new, old = self._match(centres, lengths, unseen)
        velocities = self._velocities_after(old, centres[new], unseen[old])

        kept = unseen <= np.where(self._sightings > 1, KEEP_SECONDS, _KEEP_GLIMPSE_SECONDS)
        kept[old] = False
        previous = np.full(len(boxes), -1)
        previous[new] = old
        tracks = Tracks(found, np.concatenate([previous, np.flatnonzero(kept)]))

        self._centres = np.concatenate([centres, self._centres[kept]])
        self._lengths = np.concatenate([lengths, self._lengths[kept]])
        self._last_seen = np.concatenate([np.full(len(boxes), time), self._last_seen[kept]])
        self._velocities = tracks.carry(self._velocities, 0)
        self._velocities[new] = velocities
        self._sightings = tracks.carry(self._sightings, 0)
        self._sightings[: len(boxes)] += 1
        return tracks

    def _match(
        self, centres: NDArray[Any], lengths: NDArray[Any], unseen: NDArray[Any]
    ) -> tuple[Ints, Ints]:
        expected = self._centres + self._velocities * unseen[:, None]
        across, down = (centres[:, None, axis] - expected[:, axis] for axis in (0, 1))
        distances = np.sqrt(across**2 + down**2) / np.maximum(lengths[:, None], self._lengths)
        costs = distances + np.abs(np.log(lengths)[:, None] - np.log(self._lengths)) / 2
        possible = (costs <= _REACH + _REACH_A_SECOND * unseen) & (unseen <= KEEP_SECONDS)
        # Leaving a box unmatched costs a little more than the worst match, and no more, or a
        # chain of poor matches would be chosen to make room for it.
        unmatched = _REACH + (_REACH_A_SECOND + _COST_A_SECOND_UNSEEN) * KEEP_SECONDS
        costs = np.where(possible, costs + _COST_A_SECOND_UNSEEN * unseen, unmatched)
        new, old = self._assign(costs**0.5)
        matched = possible[new, old]
        return new[matched], old[matched]

    def _velocities_after(
        self, old: Ints, centres: NDArray[Any], elapsed: NDArray[Any]
    ) -> NDArray[Any]:
        elapsed = elapsed.clip(min=1e-3)[:, None]
        measured = (centres - self._centres[old]) / elapsed
        weight = 1 - np.exp(-elapsed / _VELOCITY_SECONDS)
        blended: NDArray[Any] = self._velocities[old] + weight * (measured - self._velocities[old])
        return blended
