"""Operators' marks on the model's mistakes. Each keeps its frame, and who made it."""

import secrets
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import get_args

from pitwatch.errors import InputError
from pitwatch.files import write_bytes
from pitwatch.images import Image
from pitwatch.monitor.events import Event
from pitwatch.monitor.interlock.bypass import one_line
from pitwatch.monitor.records.filters import MAX_ID
from pitwatch.monitor.records.history import History
from pitwatch.monitor.records.media import CLEAN_QUALITY, encode_jpeg
from pitwatch.monitor.records.record import MarkKind
from pitwatch.monitor.records.schema import writing

MAX_MARKS = 10_000


class Desk:
    """Its methods wait for the disk, on the caller's thread. None of them touches a permit."""

    def __init__(
        self, folder: Path, clock: Callable[[], float], emit: Callable[[Event], None]
    ) -> None:
        self._history = History(folder)
        self._folder, self._clock, self._emit = self._history.folder, clock, emit

    def mark(self, event: int, kind: MarkKind, by: str, note: str = "") -> None:
        """The event was a false alarm, or its frame shows someone who was missed."""
        record = self._history.get(event)
        if kind not in get_args(MarkKind):
            raise InputError("A mark is 'false' or 'missed'.")
        if record.camera is None:
            raise InputError(f"Event {event} is of no camera, so it has no frame to mark.")
        frame = record.clean_frame.read_bytes() if record.clean_frame else None
        self._add_mark(event, kind, record.camera, frame, by, note)

    def mark_missed(self, camera: str, image: Image, by: str, note: str = "") -> None:
        """The live picture, without overlays, shows someone who was missed."""
        self._add_mark(None, "missed", camera, encode_jpeg(image, CLEAN_QUALITY), by, note)

    def unmark(self, mark: int, by: str) -> None:
        by = one_line(by, "name")
        with writing(self._folder) as database:
            removed = _remove_mark(database, "id", mark) if 0 < mark <= MAX_ID else None
        if not removed:
            raise InputError(f"There is no mark {mark}.")
        self._remove_frame(removed["frame"])
        self._note("unmarked", f"by {by}: mark {mark}", camera=removed["camera"])

    def _add_mark(
        self, event: int | None, kind: str, camera: str, frame: bytes | None, by: str, note: str
    ) -> None:
        by, note = one_line(by, "name"), note.strip() and one_line(note, "note")
        name = f"marks/{secrets.token_hex(8)}.jpg" if frame else None
        if name and frame:
            write_bytes(self._folder / name, frame)
        try:
            with writing(self._folder) as database:
                old = _remove_mark(database, "event", event)
                if database.execute("SELECT count(*) FROM marks").fetchone()[0] >= MAX_MARKS:
                    raise InputError(f"There are {MAX_MARKS:,} marks. Export and remove some.")
                kept = name or (old["frame"] if old else None)
                database.execute(
                    "INSERT INTO marks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                    (event, kind, camera, by, time.time(), note, kept),
                )
        except BaseException:
            self._remove_frame(name)
            raise
        if old and name:
            self._remove_frame(old["frame"])
        parts = [f"by {by}", f"event {event}" if event else "the live picture", note]
        self._note(f"marked_{kind}", ": ".join(filter(None, parts)), camera=camera)

    def _remove_frame(self, name: str | None) -> None:
        if name:
            (self._folder / name).unlink(missing_ok=True)

    def _note(self, rule: str, detail: str, camera: str) -> None:
        now = self._clock()
        self._emit(
            Event(rule=rule, state="noted", severity="info", time=now, camera=camera, detail=detail)
        )


def _remove_mark(database: sqlite3.Connection, key: str, value: int | None) -> sqlite3.Row | None:
    query = f"DELETE FROM marks WHERE {key} = ? RETURNING camera, frame"
    return next(iter(database.execute(query, (value,)).fetchall()), None)
