"""Whether frames arrive at all, and on time."""

from math import inf

from pitwatch.monitor.health.hold import Hold
from pitwatch.monitor.site.health import Health

_CONNECTING_SECONDS = 10.0  # to open a stream and wait for its first keyframe
_BACK_SECONDS = 0.5
_LATE_SECONDS = 0.3
_ON_TIME_SECONDS = 2.0
_CLOCK_DRIFT = 3e-4  # a cheap crystal is within 1e-4, which is 9 s a day


class Delivery:
    """`offline` and `late` each hold the reason for that fault, or None."""

    def __init__(self, settings: Health) -> None:
        self.offline: str | None = None
        self.late: str | None = None
        self._settings = settings
        self._deadline: float | None = None
        self._previous: tuple[float, float] | None = None  # a frame's timestamp and arrival
        self._lag = 0.0
        self._step = inf  # between the latest timestamps
        self._back, self._behind, self._on_time = Hold(), Hold(), Hold()

    def tick(self, now: float) -> None:
        if self._deadline is None:
            self._deadline = now + _CONNECTING_SECONDS
        elif now >= self._deadline:
            self.disconnected("no frames are arriving")
        elif self._previous and not self.offline:
            # The picture goes on ageing while the next frame is overdue.
            self._judge_lag(self._lag + max(0.0, now - self._previous[1] - self._step), now)

    def disconnected(self, reason: str) -> None:
        self.offline = self.offline or reason
        self._back = Hold()

    def reconnected(self) -> None:
        self._previous, self._lag, self._step = None, 0.0, inf
        self._behind, self._on_time = Hold(), Hold()

    def observe(self, timestamp: float, now: float) -> None:
        self._deadline = now + self._settings.offline_after
        if self._back.lasted(True, now, _BACK_SECONDS):
            self.offline = None
        self._measure_lag(timestamp, now)
        self._judge_lag(self._lag, now)
        if self._on_time.lasted(self._lag < self._settings.late_after / 2, now, _ON_TIME_SECONDS):
            self.late = None

    def _judge_lag(self, lag: float, now: float) -> None:
        if self._behind.lasted(lag > self._settings.late_after, now, _LATE_SECONDS):
            self.late = f"the stream is {lag:.1f} s behind"

    def _measure_lag(self, timestamp: float, now: float) -> None:
        """The lag is counted from the promptest frame of this connection."""
        if self._previous:
            filmed, waited = timestamp - self._previous[0], now - self._previous[1]
            # Timestamps that wrap or leap say nothing about delay.
            if -self._settings.late_after < filmed < waited + self._lag + _CONNECTING_SECONDS:
                self._lag = max(0.0, self._lag + waited * (1 - _CLOCK_DRIFT) - filmed)
                self._step = max(0.0, filmed)
        self._previous = timestamp, now
