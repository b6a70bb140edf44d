"""Time as the rules count it, and the state machine that keeps alarms from flickering."""

from collections import deque
from statistics import median

EPSILON = 1e-6  # twenty steps of 0.1 s must make 2 s

_LEAST_STEP_LIMIT = 0.25
_GREATEST_STEP_LIMIT = 1.0
_LONGEST_DROPOUT = 1.0


class WatchedTime:
    """Says how much time each frame accounts for. A break in the video is not time seen."""

    def __init__(self) -> None:
        self._last: float | None = None
        self._intervals: deque[float] = deque(maxlen=9)

    def step(self, time: float) -> float:
        last, self._last = self._last, time
        if last is None or time <= last:
            return 0.0
        usual = median(self._intervals) if self._intervals else 0.0
        self._intervals.append(time - last)
        return min(time - last, max(2 * usual, _LEAST_STEP_LIMIT), _GREATEST_STEP_LIMIT)


class Presence:
    """Whether something is there, from sightings that come and go.

    It is present once sightings have gone on for `on_after` seconds and add up to half of that,
    with no dropout over a second. It is absent again after `off_after` seconds with none.
    """

    def __init__(self, on_after: float, off_after: float, present: bool = False) -> None:
        self.present = present
        self._on_after = on_after
        self._off_after = off_after
        self._unseen = 0.0
        self._lasted: float | None = None  # since the first of this run of sightings
        self._seen = 0.0

    def update(self, sighted: bool, step: float) -> bool:
        self._unseen = 0.0 if sighted else self._unseen + step
        if self.present:
            self.present = sighted or self._unseen < self._off_after - EPSILON
        elif self._lasts(sighted, step):
            self.present, self._lasted = True, None
        return self.present

    def _lasts(self, sighted: bool, step: float) -> bool:
        if self._lasted is None:
            if not sighted:
                return False
            self._lasted = self._seen = 0.0
        elif self._unseen > _LONGEST_DROPOUT + EPSILON:
            self._lasted = None
            return False
        else:
            self._lasted += step
            self._seen += step * sighted
        return sighted and min(self._lasted, 2 * self._seen) >= self._on_after - EPSILON
