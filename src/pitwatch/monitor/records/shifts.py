"""The shift report: alarms by camera and rule, time stopped, and camera uptime."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

from pitwatch.monitor.records.filters import id_range
from pitwatch.monitor.records.record import Record
from pitwatch.monitor.records.times import iso_time

Span = tuple[float, float]


@dataclass(frozen=True)
class ShiftReport:
    since: float
    until: float
    watched_seconds: float
    alarms: Sequence[dict[str, Any]]
    machines: Sequence[dict[str, Any]]
    cameras: Sequence[dict[str, Any]]
    bypasses: Sequence[Record]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "since": iso_time(self.since),
            "until": iso_time(self.until),
            "seconds": round(self.until - self.since, 1),
            "bypasses": [record.to_json() for record in self.bypasses],
        }


class _Episode(NamedTuple):
    id: int
    name: str | None  # of its camera or machine
    span: Span


def report(
    database: sqlite3.Connection, since: float, until: float, bypasses: Sequence[Record]
) -> ShiftReport:
    """While no monitor runs, a camera counts as down and a machine as stopped."""
    runs = database.execute(
        "SELECT max(since, ?1) AS since, min(until, ?2) AS until, cameras, machines FROM runs "
        "WHERE runs.until >= ?1 AND runs.since < ?2",
        (since, until),
    ).fetchall()
    length = until - since
    stops = _episodes(database, "stop", "machine", since, until)
    machines = [
        {"machine": name, "stops": count, "stopped_seconds": round(length - good, 1)}
        for name, count, good in _good_time(runs, "machines", stops, since)
    ]
    faults = _episodes(database, "fault", "camera", since, until)
    cameras = [
        {
            "camera": name,
            "faults": count,
            "up_seconds": round(good, 1),
            "uptime": round(good / length, 4) if length else 0.0,
        }
        for name, count, good in _good_time(runs, "cameras", faults, since)
    ]
    watched = _covered((run["since"], run["until"]) for run in runs)
    alarms = _alarms(database, since, until)
    return ShiftReport(since, until, round(watched, 1), alarms, machines, cameras, bypasses)


def bypass_ids(database: sqlite3.Connection, since: float, until: float) -> list[int]:
    return [episode.id for episode in _episodes(database, "bypass", "camera", since, until)]


def _alarms(database: sqlite3.Connection, since: float, until: float) -> list[dict[str, Any]]:
    counts: Counter[tuple[str, str]] = Counter()
    for camera, rule, count in database.execute(
        "SELECT camera, rule, (SELECT count(*) FROM events WHERE subject = subjects.id "
        "AND id BETWEEN ? AND ? AND wall_time >= ? AND wall_time < ?) "
        "FROM subjects WHERE kind = 'alarm' AND state = 'raised' ORDER BY camera, rule",
        (*id_range(database, since, until), since, until),
    ):
        counts[camera, rule] += count
    false = Counter(
        (camera, rule)
        for camera, rule in database.execute(
            "SELECT h.camera, rule FROM marks m CROSS JOIN history h ON h.id = event "
            "WHERE m.kind = 'false' AND state = 'raised' AND h.wall_time >= ? AND h.wall_time < ?",
            (since, until),
        )
    )
    return [
        {"camera": camera, "rule": rule, "count": count, "false": false[camera, rule]}
        for (camera, rule), count in counts.most_common()
        if count
    ]


def _episodes(
    database: sqlite3.Connection, kind: str, column: str, since: float, until: float
) -> Iterator[_Episode]:
    """Those that touch the period. Of a subject's earlier ones, only the last can."""
    first, last = id_range(database, since, inf)[0], id_range(database, -inf, until)[1]
    if not id_range(database, since, inf)[1]:  # nothing has happened since
        first = last + 1
    subjects = f"SELECT id, {column} FROM subjects WHERE kind = ? AND state = 'raised'"
    for subject, name in database.execute(subjects, (kind,)):
        for event, start, duration in database.execute(
            "SELECT id, wall_time, duration FROM events WHERE subject = ?1 AND id <= ?3 "
            "AND id >= ifnull((SELECT max(id) FROM events WHERE subject = ?1 AND id < ?2), ?2)",
            (subject, first, last),
        ):
            end = inf if duration is None else start + duration
            if start < until and end >= since:
                yield _Episode(event, name, (start, end))


def _good_time(
    runs: Sequence[sqlite3.Row], column: str, episodes: Iterable[_Episode], since: float
) -> Iterator[tuple[str, int, float]]:
    """For each name: the episodes that began in the period, and the seconds watched without one."""
    watched: dict[str, list[Span]] = defaultdict(list)
    for run in runs:
        for name in json.loads(run[column]):
            watched[name].append((run["since"], run["until"]))
    bad: dict[str | None, list[Span]] = defaultdict(list)
    for episode in episodes:
        bad[episode.name].append(episode.span)
    for name, spans in sorted(watched.items()):
        end = max(until for _, until in spans)
        down = [(max(start, since), min(stop, end)) for start, stop in bad[name]]
        began = sum(start >= since for start, _ in bad[name])
        yield name, began, max(0.0, _covered(spans + down) - _covered(down))


def _covered(spans: Iterable[Span]) -> float:
    """The length of their union."""
    total, reached = 0.0, -inf
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total
