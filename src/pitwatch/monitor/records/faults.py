"""The store's own alarms, gathered from the threads that write."""

import errno
import sqlite3
import threading
from collections.abc import Callable

from pitwatch.monitor.events import Severity, State

DISK_FULL, STORAGE_FAULT = "disk_full", "storage_fault"

Tell = Callable[[str, State, Severity, str], None]  # an event's rule, state, severity and detail


class StorageFaults:
    """A fault stands while any source has it."""

    def __init__(self, tell: Tell) -> None:
        self.standing: tuple[str, ...] = ()
        self._tell = tell
        self._by_source: dict[str, str | None] = {}
        self._lock = threading.Lock()

    def failed(self, source: str, error: BaseException) -> None:
        fault = DISK_FULL if _is_full(error) else STORAGE_FAULT
        self.set(source, fault, f"cannot write {source}: {error}")

    def has(self, source: str) -> bool:
        return bool(self._by_source.get(source))

    def set(self, source: str, fault: str | None, detail: str = "") -> None:
        with self._lock:
            self._by_source[source] = fault
            before, now = set(self.standing), set(filter(None, self._by_source.values()))
            self.standing = tuple(sorted(now))
            for ended in before - now:
                self._tell(ended, "cleared", "critical", "")
            for begun in now - before:
                self._tell(begun, "raised", "critical", detail)


def _is_full(error: BaseException | None) -> bool:
    while error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return True
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            return True
        error = error.__context__
    return False
