"""Whether frames arrive at all, and on time."""

from math import inf

from pitwatch.monitor.health.hold import Hold
from pitwatch.monitor.site.health import Health

_CONNECTING_SECONDS = 10.0  # to open a stream and wait for its first keyframe
_BACK_SECONDS = 0.5
_LATE_SECONDS = 0.3
_ON_TIME_SECONDS = 2.0
_CLOCK_DRIFT = 3e-4  # a cheap crystal is within 1e-4, which is 9 s a day
_IN_DOUBT = (
    "the stream was behind when its last connection ended, and a new one cannot show a steady "
    "delay. Check that the picture is live, then run `pitwatch retime`"
)


class Delivery:
    """`offline` and `late` each hold the reason for that fault, or None."""

    def __init__(self, settings: Health, in_doubt: bool = False) -> None:
        self.offline: str | None = None
        self.late: str | None = _IN_DOUBT if in_doubt else None
        self._in_doubt = in_doubt
        self._settings = settings
        self._deadline: float | None = None
        self._previous: tuple[float, float] | None = None  # a frame's timestamp and arrival
        self._lag = 0.0
        self._step = inf  # between the latest timestamps
        self._back, self._behind, self._on_time = Hold(), Hold(), Hold()

    @property
    def is_behind(self) -> bool:
        """Whether it has fallen behind, and has not been seen to catch up."""
        return self._in_doubt or self._lag > self._settings.late_after / (2 if self.late else 1)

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

    def reconnected(self, in_doubt: bool = False) -> None:
        """If `in_doubt`, it stays late until `accept`."""
        self._in_doubt, self.late = in_doubt, _IN_DOUBT if in_doubt else self.late
        self._previous, self._lag, self._step = None, 0.0, inf
        self._behind, self._on_time = Hold(), Hold()

    def accept(self) -> None:
        """The newest frame is known to be on time."""
        self._in_doubt, self.late, self._lag = False, None, 0.0

    def observe(self, timestamp: float, now: float) -> None:
        self._deadline = now + self._settings.offline_after
        if self._back.lasted(True, now, _BACK_SECONDS):
            self.offline = None
        self._measure_lag(timestamp, now)
        self._judge_lag(self._lag, now)
        on_time = self._lag < self._settings.late_after / 2 and not self._in_doubt
        if self._on_time.lasted(on_time, now, _ON_TIME_SECONDS):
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
                drift = 0.0 if self.late else _CLOCK_DRIFT  # or a delay would fade in an hour
                self._lag = max(0.0, self._lag + waited * (1 - drift) - filmed)
                self._step = max(0.0, filmed)
        self._previous = timestamp, now
