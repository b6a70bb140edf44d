"""Deleting by age and by disk space, oldest first."""

import os
import re
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf
from pathlib import Path

from pitwatch.errors import PitwatchError
from pitwatch.monitor.records.faults import DISK_FULL, StorageFaults
from pitwatch.monitor.records.schema import reading, writing
from pitwatch.monitor.records.times import DAY, HOUR
from pitwatch.monitor.site.records import Storage

FIRST_SWEEP_AFTER, SWEEP_EVERY = 1.0, 10.0  # seconds
BELIEVABLE_JUMP = 7 * DAY  # a wall clock that leaps further is trusted only after DOUBT_FOR
DOUBT_FOR = DAY
SAFE_FROM_OTHERS = DAY  # media this new are never deleted because something else filled the disk
GIGABYTE = 10**9

_BATCH = 2000
_HOUR_FOLDER = re.compile(r"\d{4}-\d\d-\d\dT\d\dZ")


def media_name(wall_time: float) -> str:
    """The start of a media file's path under media/. Names sort by age."""
    return time.strftime("%Y-%m-%dT%HZ/%H%M%S", time.gmtime(max(0, wall_time)))


class Retention:
    def __init__(
        self,
        folder: Path,
        storage: Callable[[], Storage],
        faults: StorageFaults,
        store_is_open: Callable[[], bool],
    ) -> None:
        self.free_bytes: int | None = None
        self._folder, self._storage, self._faults = folder, storage, faults
        self._store_is_open = store_is_open
        self._sizes: dict[str, tuple[int, int]] = {}  # by hour: the folder's mtime, and its bytes
        self._doubted_since: float | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="retention", daemon=True)

    @property
    def media_bytes(self) -> int:
        return sum(size for _, size in self._sizes.values())

    def start(self) -> None:
        self._thread.start()

    def close(self, timeout: float) -> None:
        self._stopping.set()
        self._thread.join(timeout)

    def sweep(self) -> None:
        storage, now = self._storage(), time.time()
        self._measure()
        self._delete_media(self.media_bytes - storage.max_gb * GIGABYTE, before="~")
        self._keep_space_free(storage, now)
        if self._store_is_open() and self._trusts_clock(now):
            days = min(storage.keep_media_days, storage.keep_days)
            self._delete_media(inf, before=media_name(now - days * DAY))
            self._delete_events(now - storage.keep_days * DAY, now)

    def _run(self) -> None:
        """Once more at the end, as a short run on a file also makes clips."""
        pause, is_last = FIRST_SWEEP_AFTER, False
        while not is_last:
            pause, is_last = SWEEP_EVERY, self._stopping.wait(pause)
            try:
                self.sweep()
                self._faults.set("old records", None)
            except (OSError, PitwatchError) as error:
                self._faults.failed("old records", error)

    def _keep_space_free(self, storage: Storage, now: float) -> None:
        disk = shutil.disk_usage(self._folder)
        least = (storage.min_free_gb or min(0.5, disk.total / GIGABYTE / 10)) * GIGABYTE
        # A tenth more, so that the next few clips do not raise the alarm, nor it flicker.
        ample = 1.1 * least
        self._delete_media(ample - disk.free, before=media_name(now - SAFE_FROM_OTHERS))
        free = self.free_bytes = shutil.disk_usage(self._folder).free
        is_full = free < (ample if self._faults.has("space") else least)
        detail = (
            f"{free / GIGABYTE:.2f} GB is free, and min_free_gb is {least / GIGABYTE:.3g}. "
            "No snapshot or clip is saved until there is room"
        )
        self._faults.set("space", DISK_FULL if is_full else None, detail)

    def _trusts_clock(self, now: float) -> bool:
        """A clock that is set to 2099 by mistake must not erase the records."""
        with reading(self._folder) as database:
            swept, first_run = database.execute(
                "SELECT swept, (SELECT until FROM runs ORDER BY id LIMIT 1) FROM progress"
            ).fetchone()
        if now - (swept or first_run or now) > BELIEVABLE_JUMP:
            self._doubted_since = self._doubted_since or time.monotonic()
            if time.monotonic() - self._doubted_since < DOUBT_FOR:
                return False
        self._doubted_since = None
        if swept is None or abs(now - swept) > HOUR:
            with writing(self._folder) as database:
                database.execute("UPDATE progress SET swept = ?", (now,))
        return True

    def _delete_events(self, cutoff: float, now: float) -> None:
        """Only from the old end, so that events stamped by an unset clock last as their neighbours.

        What stands, or has yet to reach the broker, is kept.
        """
        with reading(self._folder) as database:
            end = database.execute(
                "SELECT ifnull((SELECT id FROM events WHERE id <= sent AND wall_time "
                "BETWEEN ? AND ? ORDER BY id LIMIT 1), sent + 1) FROM progress",
                (cutoff, now + DAY),
            ).fetchone()[0]
        old = "id < :end AND wall_time < :cutoff AND id NOT IN (SELECT event FROM standing)"
        values = {"end": end, "cutoff": cutoff, "batch": _BATCH}
        while True:
            with reading(self._folder) as database:
                if not database.execute(f"SELECT 1 FROM events WHERE {old}", values).fetchone():
                    return
            with writing(self._folder) as database:
                for statement in (
                    f"events WHERE id IN (SELECT id FROM events WHERE {old} LIMIT :batch)",
                    "runs WHERE until < :cutoff AND id < (SELECT max(id) FROM runs)",
                ):
                    database.execute(f"DELETE FROM {statement}", values)
            if self._stopping.wait(0.1):  # new events get their turn at the lock
                return

    def _measure(self) -> None:
        """Only the folders that have changed, and the newest, are read again."""
        media = self._folder / "media"
        hours = sorted(path for path in media.glob("*Z") if _HOUR_FOLDER.fullmatch(path.name))
        sizes = {}
        for hour in hours:
            changed, known = hour.stat().st_mtime_ns, self._sizes.get(hour.name)
            if not known or known[0] != changed or hour == hours[-1]:
                known = changed, sum(size for _, size in _files(hour))
            sizes[hour.name] = known
        self._sizes = sizes

    def _delete_media(self, excess: float, before: str) -> None:
        """Up to `excess` bytes of the files whose paths sort before `before`."""
        hours, sizes = list(self._sizes), dict(self._sizes)
        for hour in hours:
            if excess <= 0 or hour > before:
                break
            folder = self._folder / "media" / hour
            for name, size in _files(folder):
                if name.startswith(".") and hour in hours[-2:]:
                    continue  # it may be being written
                if excess > 0 and f"{hour}/{name}" < before:
                    (folder / name).unlink(missing_ok=True)
                    excess -= size
                    sizes[hour] = 0, sizes[hour][1] - size
            if hour != hours[-1]:
                with suppress(OSError):
                    folder.rmdir()
        self._sizes = sizes


def _files(folder: Path) -> list[tuple[str, int]]:
    """Names and sizes, oldest first. A file may be renamed or removed meanwhile."""
    found = []
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                if entry.is_file():
                    found.append((entry.name, entry.stat().st_size))
    return sorted(found)
