"""The store's file format, and opening it.

Every later release must open format 1. To change the format, append a step to `_STEPS`; never
edit one. tests/records/format-1.sql is a store as this step made it.
"""

import sqlite3
from collections.abc import Generator
from contextlib import closing, contextmanager
from pathlib import Path

from pitwatch.errors import PitwatchError
from pitwatch.files import is_there

STORE_NAME = "events.sqlite"
APPLICATION_ID = int.from_bytes(b"pitw")
LOCK_WAIT = 5.0  # seconds

_STEPS = (
    """
    -- All that history filters by. There are few, so a filter is resolved here first.
    CREATE TABLE subjects (
        id INTEGER PRIMARY KEY,
        kind TEXT NOT NULL, rule TEXT NOT NULL, state TEXT NOT NULL, severity TEXT NOT NULL,
        camera TEXT, zone TEXT, machine TEXT
    );
    CREATE INDEX subjects_by_place ON subjects (rule, camera, zone);

    CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        subject INTEGER NOT NULL REFERENCES subjects,
        wall_time REAL NOT NULL, time REAL NOT NULL, duration REAL, frame INTEGER,
        uid TEXT NOT NULL, detail TEXT NOT NULL,
        model_hash TEXT NOT NULL, site_hash TEXT NOT NULL,
        snapshot TEXT, clean_frame TEXT, clip TEXT, clip_offset REAL,
        size TEXT, detections TEXT
    );
    CREATE INDEX events_by_subject ON events (subject, id, wall_time);

    -- Turns a period into a range of ids, even if the wall clock was stepped.
    CREATE TABLE hours (hour INTEGER PRIMARY KEY, first INTEGER NOT NULL, last INTEGER NOT NULL);
    CREATE TRIGGER note_hour AFTER INSERT ON events BEGIN
        INSERT INTO hours VALUES (CAST(new.wall_time / 3600 AS INTEGER), new.id, new.id)
        ON CONFLICT (hour) DO UPDATE SET last = new.id;
    END;

    CREATE TABLE standing (event INTEGER PRIMARY KEY, cause TEXT NOT NULL UNIQUE);

    CREATE TABLE marks (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        event INTEGER UNIQUE, kind TEXT NOT NULL, camera TEXT NOT NULL, person TEXT NOT NULL,
        wall_time REAL NOT NULL, note TEXT NOT NULL, frame TEXT
    );

    -- When the monitor ran, and the names that it watched, as JSON lists.
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY,
        since REAL NOT NULL, until REAL NOT NULL, cameras TEXT NOT NULL, machines TEXT NOT NULL
    );

    -- sent: the last id that the broker took. swept: the last wall time that retention trusted.
    CREATE TABLE progress (sent INTEGER NOT NULL, swept REAL);
    INSERT INTO progress VALUES (0, NULL);

    CREATE VIEW history AS
    SELECT events.*, kind, rule, state, severity, camera, zone, machine
    FROM events CROSS JOIN subjects ON subjects.id = subject;
    """,
)
FORMAT = len(_STEPS)


def create_or_open(folder: Path) -> sqlite3.Connection:
    """For the monitor's one writer of events. It brings an older format up to date."""
    database = _connect(folder, "rwc")
    try:
        found = _format_of(database, folder)
        database.execute("PRAGMA journal_mode = WAL")
        _upgrade(database, found)
    except BaseException:
        database.close()
        raise
    return database


def exists(folder: Path) -> bool:
    with _explained(folder, "read"):
        return is_there(folder / STORE_NAME)


@contextmanager
def reading(folder: Path) -> Generator[sqlite3.Connection]:
    """One consistent view. A store that is not there yet reads as empty."""
    with _explained(folder, "read"):
        if exists(folder):
            with closing(_connect(folder, "ro")) as database:
                database.execute("BEGIN")
                if _format_of(database, folder):
                    yield database
                    return
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as empty:
            empty.row_factory = sqlite3.Row
            _upgrade(empty, 0)
            yield empty


@contextmanager
def writing(folder: Path) -> Generator[sqlite3.Connection]:
    """One short transaction beside the writer of events."""
    with _explained(folder, "write to"), closing(_connect(folder, "rw")) as database, database:
        database.execute("BEGIN IMMEDIATE")
        _format_of(database, folder)
        yield database


def is_damage(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
    )


def _connect(folder: Path, mode: str) -> sqlite3.Connection:
    address = f"{(folder / STORE_NAME).absolute().as_uri()}?mode={mode}"
    database = sqlite3.connect(address, timeout=LOCK_WAIT, isolation_level=None, uri=True)
    database.row_factory = sqlite3.Row
    try:
        database.execute("PRAGMA synchronous = FULL")  # a commit outlives a power cut
    except BaseException:
        database.close()
        raise
    return database


def _format_of(database: sqlite3.Connection, folder: Path) -> int:
    """0 for an empty file."""
    owner, found, tables = database.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and owner != APPLICATION_ID:
        raise PitwatchError(f"{folder / STORE_NAME} is another program's database. Move it away.")
    if found > FORMAT:
        raise PitwatchError(
            f"{folder / STORE_NAME} has format {found}, and this pitwatch knows formats up to "
            f"{FORMAT}. Upgrade pitwatch."
        )
    return int(found)


def _upgrade(database: sqlite3.Connection, found: int) -> None:
    for number, step in enumerate(_STEPS[found:], found + 1):
        database.executescript(
            f"BEGIN IMMEDIATE; {step} PRAGMA application_id = {APPLICATION_ID}; "
            f"PRAGMA user_version = {number}; COMMIT;"
        )


@contextmanager
def _explained(folder: Path, verb: str) -> Generator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        remedy = (
            "It is damaged: restore a copy, or try sqlite3's .recover on it."
            if is_damage(error)
            else "Check the disk, and that this is the user that runs the monitor."
        )
        reason = getattr(error, "strerror", None) or error
        raise PitwatchError(f"Cannot {verb} {folder / STORE_NAME}: {reason}. {remedy}") from error
