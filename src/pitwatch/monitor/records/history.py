"""Reading the store, from any thread or process, with or without a monitor."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pitwatch.errors import InputError
from pitwatch.monitor.records import filters, rows, schema, shifts
from pitwatch.monitor.records.filters import MAX_ID, Filter
from pitwatch.monitor.records.record import MarkKind, Record
from pitwatch.monitor.records.schema import reading

MAX_PAGE = 1000

_IDS_AT_ONCE = 50_000
_EVERYTHING = Filter()


@dataclass(frozen=True)
class Mark:
    id: int
    event: int | None
    kind: MarkKind
    camera: str
    by: str
    wall_time: float
    note: str
    frame: Path | None  # None if retention had already taken the event's frame


class History:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()

    def exists(self) -> bool:
        return schema.exists(self.folder)

    def find(
        self, wanted: Filter = _EVERYTHING, limit: int = 100, before: int | None = None
    ) -> list[Record]:
        """Newest first. For the next page, give the last id of this one as `before`."""
        if not 0 < limit <= MAX_PAGE:
            raise InputError(f"A page holds from 1 to {MAX_PAGE} events.")
        before = MAX_ID if before is None else min(max(before, 0), MAX_ID)
        with reading(self.folder) as database:
            return self._load(database, filters.newest_ids(database, wanted, limit, before))[::-1]

    def each(self, wanted: Filter = _EVERYTHING, newest_first: bool = False) -> Iterator[Record]:
        """In constant memory. The store is not held open while the caller works."""
        order = -1 if newest_first else 1
        with reading(self.folder) as database:
            first, last = filters.id_range(database, *wanted.period)
        for start in range(first, last + 1, _IDS_AT_ONCE)[::order]:
            with reading(self.folder) as database:
                ids = filters.all_ids(database, wanted, start, min(last, start + _IDS_AT_ONCE - 1))
            for at in range(0, len(ids), MAX_PAGE)[::order]:
                with reading(self.folder) as database:
                    page = self._load(database, ids[at : at + MAX_PAGE])
                yield from page[::order]

    def get(self, event: int) -> Record:
        with reading(self.folder) as database:
            found = self._load(database, [event] if 0 < event <= MAX_ID else [])
        if not found:
            raise InputError(f"There is no event {event}. Retention may have removed it.")
        return found[0]

    def choices(self) -> dict[str, list[str]]:
        """The names that the store has seen."""
        with reading(self.folder) as database:
            subjects = database.execute(
                "SELECT camera, zone, machine, rule FROM subjects"
            ).fetchall()
        keys = ("camera", "zone", "machine", "rule")
        return {key: sorted({row[key] for row in subjects} - {None}) for key in keys}

    def marks(self) -> list[Mark]:
        query = 'SELECT id, event, kind, camera, person AS "by", wall_time, note, frame FROM marks'
        with reading(self.folder) as database:
            found = [dict(row) for row in database.execute(f"{query} ORDER BY id")]
        return [
            Mark(**row | {"frame": row["frame"] and self.folder / row["frame"]}) for row in found
        ]

    def report(self, since: float, until: float) -> shifts.ShiftReport:
        """A period that has not ended is reported up to now."""
        since, until = Filter(since=since, until=until).period
        until = max(since, min(until, time.time()))
        with reading(self.folder) as database:
            bypasses = self._load(database, shifts.bypass_ids(database, since, until))
            return shifts.report(database, since, until, bypasses)

    def _load(self, database: sqlite3.Connection, ids: Sequence[int]) -> list[Record]:
        query = (
            f"{rows.SELECT_RECORDS} WHERE h.id IN (SELECT value FROM json_each(?)) ORDER BY h.id"
        )
        found = database.execute(query, (json.dumps(ids),))
        return [rows.as_it_stands(row, self.folder) for row in found]
