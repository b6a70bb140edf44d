"""The thread that numbers events and commits them, and the outbox that the broker is fed from."""

import sqlite3
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pitwatch.errors import PitwatchError
from pitwatch.monitor.records import rows
from pitwatch.monitor.records.faults import StorageFaults, Tell
from pitwatch.monitor.records.record import Record
from pitwatch.monitor.records.schema import is_damage, reading
from pitwatch.monitor.records.settings import Settings
from pitwatch.monitor.records.store import Store, set_aside

MAX_WAITING = 100_000  # events in memory while the disk takes none
BATCH = 500
RETRY_EVERY = 1.0  # seconds
ALIVE_EVERY = 10.0
STALLED_AFTER = 30.0


class Journal:
    """`add` never waits. An event is offered to the broker once it is committed or, while the
    disk refuses it, from memory, so that a full disk does not silence the box.
    """

    def __init__(self, folder: Path, settings: Settings, faults: StorageFaults, tell: Tell) -> None:
        self.settings = settings
        self.saved = self.dropped = 0  # events, since the start
        self._folder, self._faults, self._tell = folder, faults, tell
        self._store: Store | None = None
        self._arrived: deque[Record] = deque()
        self._numbered: deque[Record] = deque()  # and not yet committed
        self._numbered_lock = threading.Lock()
        self._last = self._offered = self._sent = 0  # ids
        self._has_opened = self._is_damaged = self._is_closing = False
        self._dropped_told = 0
        self._written: tuple[int, Settings] | None = None
        self._written_at = self._turned_at = time.monotonic()
        self._woken = threading.Event()
        self._thread = threading.Thread(target=self._run, name="journal", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self, timeout: float) -> None:
        self._is_closing = True
        self._woken.set()
        self._thread.join(timeout)

    @property
    def unsaved(self) -> int:
        return len(self._arrived) + len(self._numbered)

    @property
    def unsent(self) -> int:
        return max(0, self._offered - self._sent) if self.settings.sending else 0

    @property
    def is_stalled(self) -> bool:
        return time.monotonic() - self._turned_at > STALLED_AFTER

    def is_open(self) -> bool:
        return self._store is not None

    def add(self, record: Record) -> None:
        if self.unsaved >= MAX_WAITING:
            self.dropped += 1
            return
        self._arrived.append(record)
        self._woken.set()

    def next_unsent(self, limit: int) -> list[Record]:
        """The oldest that the broker has not taken. It may wait for the disk."""
        sent, offered = self._sent, self._offered
        if sent >= offered:
            return []
        with self._numbered_lock:
            on_disk = self._numbered[0].id - 1 if self._numbered else offered
            if sent >= on_disk:
                start = sent - on_disk
                return list(islice(self._numbered, start, start + min(limit, offered - sent)))
        on_disk = min(on_disk, offered)
        query = "SELECT * FROM history WHERE id > ? AND id <= ? ORDER BY id LIMIT ?"
        try:
            with reading(self._folder) as database:
                found = database.execute(query, (sent, on_disk, limit)).fetchall()
        except PitwatchError as error:
            if self._store and is_damage(error.__cause__):
                self._is_damaged = True
            return []  # the writer raises the alarm, and state must still reach the broker
        if not found:  # they went with a damaged store
            self.mark_sent(on_disk)
        return [rows.as_first_recorded(row, self._folder) for row in found]

    def mark_sent(self, last: int) -> None:
        self._sent = max(self._sent, last)

    def _run(self) -> None:
        while True:
            self._woken.clear()
            is_last = self._is_closing
            went_well = self._turn(is_last)
            self._turned_at = time.monotonic()
            if is_last and not (went_well and self.unsaved):
                break
            if went_well:
                self._woken.wait(0 if is_last else RETRY_EVERY)
            elif not self._is_closing:
                time.sleep(RETRY_EVERY)
        self._close_store()

    def _turn(self, is_last: bool) -> bool:
        try:
            if self._is_damaged:
                self._begin_anew()
            self._save(self._store or self._open(), is_last)
        except Exception as error:  # whatever it is, the events wait and it is tried again
            if is_damage(error) and not self._is_damaged:
                self._is_damaged = True
                return True
            self._faults.failed("events", error)
            if self._has_opened:
                self._number()
                self._offered = self._last
            return False
        self._faults.set("events", None)
        if missed := self.dropped - self._dropped_told:
            self._dropped_told += missed
            detail = f"{missed} events were lost while {MAX_WAITING:,} waited for the disk"
            self._tell("events_dropped", "noted", "critical", detail)
        return True

    def _open(self) -> Store:
        store = Store(self._folder)
        try:
            if not self._has_opened:
                last, sent = store.progress()
                self._arrived.extendleft(reversed(store.loose_ends(self.settings.machines)))
                self._sent, self._last, self._offered = sent, last, last
        except BaseException:
            store.close()
            raise
        self._store, self._has_opened, self._written = store, True, None
        return store

    def _begin_anew(self) -> None:
        self._close_store()
        aside = set_aside(self._folder)
        self._is_damaged = False
        detail = f"the event store was damaged. It is kept as {aside.name}, and a new one begins"
        self._tell("store_damaged", "noted", "critical", detail)

    def _close_store(self) -> None:
        store, self._store = self._store, None
        if store:
            with suppress(sqlite3.Error):
                store.close()

    def _number(self) -> None:
        for _ in range(len(self._arrived)):
            record = replace(self._arrived[0], id=self._last + 1)
            with self._numbered_lock:
                self._numbered.append(record)
            self._arrived.popleft()
            self._last += 1

    def _save(self, store: Store, is_last: bool) -> None:
        self._number()
        settings = self.settings
        if not settings.sending:  # a broker that is added later gets no backlog
            self.mark_sent(self._last)
        is_due = is_last or time.monotonic() - self._written_at >= ALIVE_EVERY
        if not (is_due or self._numbered or self._written != (self._sent, settings)):
            return
        while True:
            batch, sent = list(islice(self._numbered, BATCH)), self._sent
            store.save(batch, sent, settings)
            with self._numbered_lock:
                for _ in batch:
                    self._numbered.popleft()
            self._offered = max(self._offered, batch[-1].id if batch else 0)
            self.saved += len(batch)
            self._written, self._written_at = (sent, settings), time.monotonic()
            if not self._numbered:
                return
