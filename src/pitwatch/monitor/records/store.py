"""The monitor's connection to the store. One thread uses it."""

import json
import secrets
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pitwatch.monitor.records import rows
from pitwatch.monitor.records.record import Record
from pitwatch.monitor.records.schema import STORE_NAME, create_or_open
from pitwatch.monitor.records.settings import Settings

CLOCK_STEP = 5.0  # seconds by which the wall clock must jump to begin a new run


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._database = create_or_open(folder)
        self._run: int | None = None
        self._watched: tuple[str, str] | None = None
        self._clock_offset = 0.0

    def close(self) -> None:
        self._database.close()

    def progress(self) -> tuple[int, int]:
        """The last id given out, and the last that the broker took."""
        last, sent = self._database.execute(
            "SELECT ifnull((SELECT seq FROM sqlite_sequence WHERE name = 'events'), 0), sent "
            "FROM progress"
        ).fetchone()
        return last, min(sent, last)

    def loose_ends(self, machines: Sequence[str]) -> list[Record]:
        """Events that clear what a killed monitor left standing, as of when it was last alive.

        A stop is left to stand, since the machine is still stopped.
        """
        alive = self._database.execute("SELECT until FROM runs ORDER BY id DESC").fetchone()
        query = "SELECT * FROM history WHERE id IN (SELECT event FROM standing) ORDER BY id"
        standing = (rows.as_first_recorded(r, self._folder) for r in self._database.execute(query))
        return [
            _cut_short(record, alive[0] if alive else record.wall_time)
            for record in standing
            if record.kind != "stop" or record.machine not in machines
        ]

    def save(self, records: Sequence[Record], sent: int, settings: Settings) -> None:
        """One transaction, which also notes that the monitor is alive."""
        now, watched = time.time(), (json.dumps(settings.cameras), json.dumps(settings.machines))
        offset, run = now - time.monotonic(), self._run
        with self._database as database:
            database.execute("BEGIN IMMEDIATE")
            for record in records:
                rows.insert(database, record)
            database.execute("UPDATE progress SET sent = ?1 WHERE sent != ?1", (sent,))
            steady = abs(offset - self._clock_offset) < CLOCK_STEP
            if steady:
                database.execute("UPDATE runs SET until = ? WHERE id = ?", (now, run))
            if not steady or watched != self._watched:
                query = "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?)"
                run = database.execute(query, (now, now, *watched)).lastrowid
        self._run, self._watched, self._clock_offset = run, watched, offset


def set_aside(folder: Path) -> Path:
    """Rename a damaged store, with its log, so that a new one can begin. Nothing is deleted."""
    stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    aside = folder / f"damaged-{stamp}-{secrets.token_hex(2)}-{STORE_NAME}"
    for suffix in ("", "-wal", "-shm"):
        if (path := folder / f"{STORE_NAME}{suffix}").exists():
            path.rename(f"{aside}{suffix}")
    return aside


def _cut_short(raised: Record, alive: float) -> Record:
    lasted = max(0.0, alive - raised.wall_time)
    return replace(
        raised,
        uid=f"{raised.uid}-end",
        state="cleared",
        standing=False,
        wall_time=raised.wall_time + lasted,
        time=raised.time + lasted,
        detail="the monitor ended without warning",
        frame=None,
        detections=[],
        size=None,
        snapshot=None,
        clean_frame=None,
        clip=None,
        clip_offset=None,
    )
