"""The alarm list. It is kept in memory, so that it still works when the disk is full."""

import json
import logging
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from pitwatch.errors import InputError, PitwatchError
from pitwatch.files import write_text
from pitwatch.monitor.events import Event
from pitwatch.web.views import Alarm

FORMAT_VERSION = 1
MAX_SHELF_MINUTES = 8 * 60

log = logging.getLogger(__name__)

_Key = tuple[str | None, ...]


class _Shelf(NamedTuple):
    by: str
    ends: float


def is_alarm(rule: str, severity: str) -> bool:
    """A bypass is someone's own act, and is shown on its machine."""
    return severity != "info" and rule != "bypass"


def _key(alarm: Alarm | Event) -> _Key:
    # A stop is raised with the place that caused it, and cleared without.
    return (alarm.rule, alarm.machine) if alarm.machine else (alarm.rule, alarm.camera, alarm.zone)


class AlarmList:
    """An alarm is listed until it has both cleared and been acknowledged. Safe from any thread.

    An id names one raising, so nobody acknowledges what was raised after they last looked.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._alarms: dict[_Key, Alarm] = {}
        self._shelves: dict[_Key, _Shelf] = {}
        self._last_id = time.time_ns() // 1_000_000  # so that an earlier run's ids do not return
        self._saved: list[Alarm] = []
        self._lock = threading.Lock()

    def hear(self, event: Event) -> None:
        key = _key(event)
        with self._lock:
            listed = self._alarms.get(key)
            if event.state == "cleared" and listed:
                self._alarms[key] = replace(listed, standing=False)
                self._tidy(key)
            elif event.state == "raised" and is_alarm(event.rule, event.severity):
                self._last_id += 1
                self._alarms[key] = Alarm(
                    id=self._last_id,
                    rule=event.rule,
                    severity=event.severity,
                    camera=event.camera,
                    zone=event.zone,
                    machine=event.machine,
                    detail=event.detail,
                    raised_at=time.time(),
                    count=listed.count + 1 if listed and not listed.acknowledged_by else 1,
                )

    def listed(self) -> list[Alarm]:
        with self._lock:
            now = self._clock()
            for key in [key for key, shelf in self._shelves.items() if shelf.ends <= now]:
                self._unshelve(key)
            return [
                replace(alarm, shelved_by=shelf.by, shelved_for=shelf.ends - now)
                if (shelf := self._shelves.get(key))
                else alarm
                for key, alarm in self._alarms.items()
            ]

    def acknowledge(self, ids: Collection[int], by: str) -> list[Alarm]:
        """Returns those that were waiting for it."""
        with self._lock:
            waiting = [alarm for alarm in self._find(ids) if not alarm.acknowledged_by]
            for alarm in waiting:
                self._alarms[_key(alarm)] = replace(alarm, acknowledged_by=by)
                self._tidy(_key(alarm))
            return waiting

    def shelve(self, ids: Collection[int], minutes: float, by: str) -> list[Alarm]:
        """Silence these alarms, and their later raisings. Zero minutes ends that."""
        with self._lock:
            alarms = self._find(ids)
            for alarm in alarms:
                self._shelves[_key(alarm)] = _Shelf(by, self._clock() + minutes * 60)
            return alarms

    def save(self, path: Path) -> None:
        """Keep what is unacknowledged for the next start. Does nothing if that has not changed."""
        with self._lock:
            waiting = [alarm for alarm in self._alarms.values() if not alarm.acknowledged_by]
        if waiting != self._saved:
            kept = {"version": FORMAT_VERSION, "alarms": [asdict(alarm) for alarm in waiting]}
            with suppress(InputError):  # the records raise the alarm for a full disk
                write_text(path, json.dumps(kept))
                self._saved = waiting

    def load(self, path: Path) -> None:
        """Before any event. What still stands will be raised anew; shelves end with their run."""
        try:
            kept = json.loads(path.read_bytes())
            if kept["version"] != FORMAT_VERSION:
                raise ValueError
            self._saved = [Alarm(**fields | {"standing": False}) for fields in kept["alarms"]]
            self._last_id = max([self._last_id, *(alarm.id for alarm in self._saved)])
            self._alarms = {_key(alarm): alarm for alarm in self._saved}
        except FileNotFoundError, NotADirectoryError:
            pass
        except OSError, ValueError, LookupError, TypeError:
            log.warning("Cannot read %s. Earlier alarms are only in the history.", path)

    def _find(self, ids: Collection[int]) -> list[Alarm]:
        wanted = set(ids)
        if found := [alarm for alarm in self._alarms.values() if alarm.id in wanted]:
            return found
        raise PitwatchError("That alarm has gone, or was raised again. Look at the list again.")

    def _unshelve(self, key: _Key) -> None:
        """What still stands must be answered again."""
        del self._shelves[key]
        if self._alarms[key].standing:
            self._alarms[key] = replace(self._alarms[key], acknowledged_by=None)
        self._tidy(key)

    def _tidy(self, key: _Key) -> None:
        alarm = self._alarms[key]
        if alarm.acknowledged_by and not alarm.standing and key not in self._shelves:
            del self._alarms[key]
