"""How much of each frame the network looks at. It is pure: times, pictures and boxes go in.

Whatever is saved, the network sees the whole frame at a steady beat, and sees the zones in every
frame that has changed or that follows a sign of someone.
"""

from math import inf
from typing import Literal

from pitwatch.boxes import Floats
from pitwatch.images import Image
from pitwatch.monitor.runtime.stillness import Stillness
from pitwatch.monitor.runtime.window import Window

Look = Literal["whole", "window", "none"]

# Seconds.
BEAT, GUARDING_BEAT = 0.5, 0.25  # the longest from one whole look to the next
WHOLE_FOR = 1.0  # after the last sign of someone too large for the window

_JITTER = 0.1  # of the time between frames


class Beat:
    """Numbers the stretches of time that each need a whole look. A dropped frame loses none."""

    def __init__(self, guards_machine: bool) -> None:
        self.count = 0
        self._period = GUARDING_BEAT if guards_machine else BEAT
        self._began = self._previous = -inf
        self._interval = inf

    def advance(self, time: float, at_once: bool = False) -> bool:
        """Whether this frame begins a stretch, because the next one might come too late to."""
        step, self._previous = time - self._previous, time
        # Smoothed, but never so that a camera which has slowed is taken for faster than it is.
        self._interval = step if step > 1.5 * self._interval else self._smoothed(step)
        if not at_once and time + (1 - _JITTER) * self._interval < self._began + self._period:
            return False
        self.count, self._began = self.count + 1, time
        return True

    def _smoothed(self, step: float) -> float:
        return step if self._interval > self._period else 0.8 * self._interval + 0.2 * step


class Attention:
    """For each frame in order: `choose`, and then `saw` unless the choice was "none".

    No frame is skipped for `present_for` seconds after the last sign of anyone.
    """

    def __init__(
        self, window: Window | None, stillness: Stillness | None, present_for: float
    ) -> None:
        self._present_for = present_for
        self.window = window
        self._stillness = stillness
        self._usual: Look = "window" if window else "whole"
        self._beat_seen: int | None = None
        self._present_until = self._whole_until = -inf
        self._skipping = False

    def choose(self, time: float, beat: int, thumbnail: Image) -> Look:
        if beat != self._beat_seen or time < self._whole_until:
            return "whole"
        stillness = self._stillness if time >= self._present_until else None
        self._skipping = False
        if stillness and not stillness.changed(part := self._part(thumbnail)):
            stillness.empty(part, time, looked=False)
            self._skipping = True
        return "none" if self._skipping else self._usual

    def guess(self, time: float, begins_beat: bool) -> Look:
        """What `choose` will probably say of a frame whose turn has not come. For any thread."""
        if begins_beat or time < self._whole_until:
            return "whole"
        return "none" if self._skipping else self._usual

    def needs_whole(self, time: float, boxes: Floats) -> bool:
        """Take in the boxes of any look, and say whether the window is too small for now."""
        if self.window and self.window.cuts_off(boxes):
            self._whole_until = time + WHOLE_FOR
        return time < self._whole_until

    def saw(self, time: float, beat: int, thumbnail: Image, anyone: bool) -> None:
        self._beat_seen = beat
        if anyone:
            self._present_until = time + self._present_for
        if self._stillness and anyone:
            self._stillness.occupied()
        elif self._stillness:
            self._stillness.empty(self._part(thumbnail), time, looked=True)

    def failed(self) -> None:
        """Nothing is skipped again until the network has worked."""
        self._beat_seen = None

    def _part(self, thumbnail: Image) -> Image:
        return self.window.of(thumbnail) if self.window else thumbnail
