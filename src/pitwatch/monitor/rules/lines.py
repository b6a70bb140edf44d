"""The line-crossing rule, and its head count."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pitwatch.boxes import Bools
from pitwatch.monitor.rules.geometry import feet
from pitwatch.monitor.rules.judge import Judge, Scene, either
from pitwatch.monitor.rules.timers import Presence
from pitwatch.monitor.site.zones import LineCrossing

_MARGIN = 0.1  # of a box's height: how far past the line its feet must be, so jitter never counts
_END_ROOM = 1e-3  # feet cut off by the frame's edge pass exactly through a line that ends there


class Crossings(Judge):
    def __init__(self, zone: LineCrossing) -> None:
        super().__init__(Presence(0, zone.clear_after), f"{either(zone.classes)} crossed the line")
        self.follows = zone.classes
        self._ends = np.array(zone.oriented)
        self._alarms_in = zone.alarm_on in ("any", "in")
        self._alarms_out = zone.alarm_on in ("any", "out")
        # For each track: where it last stood, the side that it was last clearly on (1 is in, -1
        # out, 0 not yet known), and whether it last changed sides between the line's ends.
        self._places = np.zeros(0, np.complex128)
        self._sides = np.zeros(0)
        self._through = np.zeros(0, np.bool_)

    def observe(self, scene: Scene, members: Bools) -> Sequence[str]:
        sides = self._new_sides(scene)
        went_in, went_out = int((sides > 0).sum()), int((sides < 0).sum())
        alarming = (self._alarms_in and went_in) or (self._alarms_out and went_out)
        self._settle(bool(alarming), scene)
        notes = []
        for way in ["in"] * went_in + ["out"] * went_out:
            self.count_in += way == "in"
            self.count_out += way == "out"
            notes.append(f"crossed {way}; {self.count_in} in and {self.count_out} out so far")
        return notes

    def _new_sides(self, scene: Scene) -> NDArray[np.float64]:
        """The side reached by each track that has just completed a crossing."""
        tracks = scene.tracks[self.follows]
        self._places = tracks.carry(self._places, np.nan)
        self._sides = tracks.carry(self._sides, 0)
        self._through = tracks.carry(self._through, False)
        boxes = scene.detections.boxes[tracks.found]
        seen = slice(len(boxes))

        # As complex numbers, scaled so that the line runs from 0 to 1 and inside is positive.
        start, end = (self._ends * scene.size) @ (1, 1j)
        now = (feet(boxes) @ (1, 1j) - start) / (end - start)
        before = self._places[seen]
        changed = np.flatnonzero(((now.imag > 0) != (before.imag > 0)) & ~np.isnan(before))
        moves = now[changed] - before[changed]
        along = before[changed].real - before[changed].imag * moves.real / moves.imag
        self._through[changed] = (along >= -_END_ROOM) & (along <= 1 + _END_ROOM)
        self._places[seen] = now

        margins = _MARGIN * (boxes[:, 3] - boxes[:, 1]) / abs(end - start)
        sides = np.where(np.abs(now.imag) > margins, np.sign(now.imag), self._sides[seen])
        crossed = (sides * self._sides[seen] < 0) & self._through[seen]
        self._sides[seen] = sides
        return sides[crossed]
