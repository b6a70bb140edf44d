"""Which events are wanted, and finding their ids without reading the others."""

import sqlite3
from dataclasses import dataclass
from math import inf, isnan

from pitwatch.errors import InputError
from pitwatch.monitor.records.times import HOUR

MAX_ID = 2**63 - 1

_NAMES = ("camera", "zone", "machine", "rule", "state", "severity", "kind")
_OF_SUBJECT = """
    SELECT id FROM events INDEXED BY events_by_subject
    WHERE subject = ? AND id BETWEEN ? AND ? AND wall_time >= ? AND wall_time < ?
"""
_MARKED = """
    SELECT event, subject FROM marks CROSS JOIN events e ON e.id = event
    WHERE event BETWEEN ? AND ? AND e.wall_time >= ? AND e.wall_time < ? ORDER BY event
"""


@dataclass(frozen=True, kw_only=True)
class Filter:
    """Every field that is set must match. The period includes `since` and not `until`."""

    since: float | None = None
    until: float | None = None
    camera: str | None = None
    zone: str | None = None
    machine: str | None = None
    rule: str | None = None
    state: str | None = None
    severity: str | None = None
    kind: str | None = None
    marked: bool = False

    def __post_init__(self) -> None:
        since, until = self.period
        if isnan(since) or isnan(until) or since > until:
            raise InputError("The period ends before it begins. Swap 'since' and 'until'.")

    @property
    def period(self) -> tuple[float, float]:
        return -inf if self.since is None else self.since, inf if self.until is None else self.until


def id_range(database: sqlite3.Connection, since: float, until: float) -> tuple[int, int]:
    """The first and last id that the period can hold."""
    first, last = database.execute(
        "SELECT min(first), max(last) FROM hours WHERE hour > ? AND hour <= ?",
        (since / HOUR - 1, until / HOUR),
    ).fetchone()
    return first or 1, last or 0


def newest_ids(database: sqlite3.Connection, wanted: Filter, limit: int, before: int) -> list[int]:
    """One short look at the index for each subject, so a rare match costs no more than others."""
    first, last = id_range(database, *wanted.period)
    last = min(last, before - 1)
    if wanted.marked:
        return all_ids(database, wanted, first, last)[-limit:]
    found: list[int] = []
    for subject in _subjects(database, wanted):
        values = (subject, first, last, *wanted.period, limit)
        if rows := database.execute(f"{_OF_SUBJECT} ORDER BY id DESC LIMIT ?", values).fetchall():
            found = sorted(found + [row[0] for row in rows])[-limit:]
            if len(found) == limit:
                first = found[0]
    return found


def all_ids(database: sqlite3.Connection, wanted: Filter, first: int, last: int) -> list[int]:
    """From `first` to `last`, oldest first."""
    subjects, span = _subjects(database, wanted), (first, last, *wanted.period)
    if wanted.marked:
        return [event for event, subject in database.execute(_MARKED, span) if subject in subjects]
    return sorted(row[0] for one in subjects for row in database.execute(_OF_SUBJECT, (one, *span)))


def _subjects(database: sqlite3.Connection, wanted: Filter) -> set[int]:
    names = {key: name for key in _NAMES if (name := getattr(wanted, key)) is not None}
    if not all(name.isprintable() for name in names.values()):
        return set()
    tests = " AND ".join(f"{key} = :{key}" for key in names) or "true"
    return {row[0] for row in database.execute(f"SELECT id FROM subjects WHERE {tests}", names)}
