"""One zone's alarms against what really happened in it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np

PROMPT_SECONDS = 0.5
EPSILON = 1e-6

_MISTAKES = ("missed", "false", "split", "merged")


class Span(NamedTuple):
    start: float  # seconds
    end: float


class Truth(NamedTuple):
    """Each list is in order, with no overlaps."""

    incidents: Sequence[Span]  # when an alarm is required
    occupied: Sequence[Span]  # when one is right to stand: these take in the incidents
    excuses: Sequence[Span]  # when one is not false
    slack: float = 0.0  # how long after an incident's end its alarm may still come


def close_gaps(spans: Iterable[Span], shorter_than: float) -> list[Span]:
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start - joined[-1].end < shorter_than - EPSILON:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return joined


@dataclass(frozen=True)
class AlarmScore:
    seconds: float  # of footage
    alarms: int
    delays: tuple[float, ...]  # of each incident that had an alarm; 0 if one already stood
    missed: tuple[Span, ...]
    false: tuple[Span, ...]
    split: tuple[Span, ...]  # incidents with more than one alarm
    merged: tuple[Span, ...]  # incidents whose alarm had failed to clear after the one before
    shared: int  # incidents with the same alarm as the one before, rightly or not

    @classmethod
    def total(cls, scores: Sequence[Self]) -> Self:
        """Of several zones in the same footage."""

        def joined(field: str) -> tuple[Any, ...]:
            return tuple(item for score in scores for item in getattr(score, field))

        delays, missed, false, split, merged = map(joined, ("delays", *_MISTAKES))
        alarms, shared = sum(s.alarms for s in scores), sum(s.shared for s in scores)
        return cls(scores[0].seconds, alarms, delays, missed, false, split, merged, shared)

    @property
    def incidents(self) -> int:
        return len(self.delays) + len(self.missed)

    @property
    def prompt(self) -> int:
        return sum(delay <= PROMPT_SECONDS + EPSILON for delay in self.delays)

    @property
    def false_an_hour(self) -> float:
        return len(self.false) * 3600 / self.seconds if self.false else 0.0

    def delay(self, percentile: float) -> float | None:
        if not self.delays:
            return None
        return round(float(np.percentile(self.delays, percentile, method="inverted_cdf")), 3)

    def mistakes(self) -> dict[str, tuple[Span, ...]]:
        return {kind: getattr(self, kind) for kind in _MISTAKES}

    def to_json(self) -> dict[str, Any]:
        return {
            "incidents": self.incidents,
            "missed": len(self.missed),
            "alarms": self.alarms,
            "false_alarms": len(self.false),
            "false_alarms_per_hour": round(self.false_an_hour, 2),
            "within_half_second": self.prompt,
            "delay": {"median": self.delay(50), "p95": self.delay(95), "max": self.delay(100)},
            "split": len(self.split),
            "merged": len(self.merged),
            "shared": self.shared,
        }


def score_alarms(alarms: Sequence[Span], truth: Truth, seconds: float) -> AlarmScore:
    """`alarms` run from raised to cleared, in order."""
    delays, missed, split, merged = [], [], [], []
    last_alarm = last_stay = None
    shared = 0
    for incident in truth.incidents:
        during = _overlapping(alarms, incident)
        covering = during or _overlapping(alarms, Span(incident.end, incident.end + truth.slack))
        if not covering:
            missed.append(incident)
            continue
        delays.append(max(0.0, alarms[covering[0]].start - incident.start))
        if len(during) > 1:
            split.append(incident)
        stay = _overlapping(truth.occupied, incident)[0]
        shared += covering[0] == last_alarm
        if covering[0] == last_alarm and stay != last_stay:
            merged.append(incident)
        last_alarm, last_stay = covering[-1], stay
    false = [alarm for alarm in alarms if not _overlapping(truth.excuses, alarm)]
    return AlarmScore(
        seconds,
        len(alarms),
        tuple(delays),
        tuple(missed),
        tuple(false),
        tuple(split),
        tuple(merged),
        shared,
    )


def _overlapping(spans: Sequence[Span], span: Span) -> range:
    """The indices of the ordered `spans` that share a moment with `span`."""
    first = bisect_left(spans, span.start - EPSILON, key=attrgetter("end"))
    return range(first, bisect_right(spans, span.end + EPSILON, key=attrgetter("start")))
