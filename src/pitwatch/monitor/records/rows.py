"""Records to and from the store's rows."""

import json
import sqlite3
from pathlib import Path
from typing import Any

from pitwatch.monitor.records.record import MEDIA_FIELDS, Record, cause_of, stored_path

_SUBJECT = ("kind", "rule", "state", "severity", "camera", "zone", "machine")
_PLAIN = ("id", "uid", "wall_time", "time", "frame", "detail", "model_hash", "site_hash")
_COLUMNS = (*_PLAIN, *MEDIA_FIELDS, "clip_offset", "size", "detections", "subject")

_INSERT = f"INSERT INTO events ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
_FIND_SUBJECT = f"SELECT id FROM subjects WHERE {' AND '.join(f'{key} IS ?' for key in _SUBJECT)}"
_ADD_SUBJECT = f"INSERT INTO subjects ({', '.join(_SUBJECT)}) VALUES (?, ?, ?, ?, ?, ?, ?)"

# `h` is the view `history`.
SELECT_RECORDS = """
    SELECT h.*, s.event IS NOT NULL AS standing, m.kind AS mark, m.person AS marked_by
    FROM history h LEFT JOIN standing s ON s.event = h.id LEFT JOIN marks m ON m.event = h.id
"""


def insert(database: sqlite3.Connection, record: Record) -> None:
    """Add an event, and end the one of the same cause that stood."""
    subject = [getattr(record, key) for key in _SUBJECT]
    known = database.execute(_FIND_SUBJECT, subject).fetchone()
    values = [
        *(getattr(record, key) for key in _PLAIN),
        *(stored_path(getattr(record, key)) for key in MEDIA_FIELDS),
        record.clip_offset,
        json.dumps(record.size) if record.size else None,
        json.dumps(record.detections) if record.detections else None,
        known[0] if known else database.execute(_ADD_SUBJECT, subject).lastrowid,
    ]
    database.execute(_INSERT, values)
    if record.state == "noted":
        return
    # One that is raised again stood across a restart, which only the wall clock spans.
    clock, cause = "time" if record.state == "cleared" else "wall_time", cause_of(record)
    database.execute(
        f"UPDATE events SET duration = max(0.0, ? - {clock}) "
        "WHERE id = (SELECT event FROM standing WHERE cause = ?)",
        (getattr(record, clock), cause),
    )
    database.execute("DELETE FROM standing WHERE cause = ?", (cause,))
    if record.state == "raised":
        database.execute("INSERT INTO standing VALUES (?, ?)", (record.id, cause))


def as_first_recorded(row: sqlite3.Row, folder: Path) -> Record:
    """From a row of `history`. Its media are named, whether or not they are on the disk."""
    media = {key: row[key] and folder / row[key] for key in MEDIA_FIELDS}
    return Record(**_facts(row), **media, standing=row["state"] == "raised")


def as_it_stands(row: sqlite3.Row, folder: Path) -> Record:
    """From a row of `SELECT_RECORDS`. Only media that are on the disk are named."""
    media: dict[str, Any] = {key: row[key] and _present(folder / row[key]) for key in MEDIA_FIELDS}
    later = ("duration", "mark", "marked_by")
    return Record(
        **_facts(row), **media, **{key: row[key] for key in later}, standing=bool(row["standing"])
    )


def _facts(row: sqlite3.Row) -> dict[str, Any]:
    return {key: row[key] for key in (*_SUBJECT, *_PLAIN, "clip_offset")} | {
        "size": row["size"] and json.loads(row["size"]),
        "detections": json.loads(row["detections"]) if row["detections"] else [],
    }


def _present(path: Path) -> Path | None:
    return path if path.is_file() else None
