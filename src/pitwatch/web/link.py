"""Calls from the page's process to the monitor's `Desk`, over pipes that only those two hold."""

import logging
import queue
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from pitwatch.errors import PitwatchError

LINES = 4  # calls at once: a reload, the pictures and the state leave one free for a reset
TOO_OLD = 5.0  # seconds: a reset asked of a suspended monitor is not done when it wakes

log = logging.getLogger(__name__)


class MonitorGoneError(PitwatchError):
    pass


def answer_calls(line: Connection, desk: object) -> None:
    """In the monitor, until the page's process ends."""
    with line, suppress(EOFError, OSError):
        while True:
            method, arguments, asked = line.recv()
            try:
                if time.monotonic() - asked > TOO_OLD:  # one clock serves all processes
                    raise MonitorGoneError("The monitor was held up, so that was not done.")
                answer = getattr(desk, method)(*arguments)
            except PitwatchError as error:
                answer = error
            except Exception:
                log.exception("The page's request failed.")
                answer = PitwatchError("That failed. See the monitor's log.")
            line.send(answer)


class RemoteDesk:
    """In the page's process: has the methods of `Desk`, and raises what they raise."""

    def __init__(self, lines: Iterable[Connection], patience: float = 3.0) -> None:
        self._patience = patience
        self._free: queue.SimpleQueue[Connection] = queue.SimpleQueue()
        for line in lines:
            self._free.put(line)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *arguments: self._call(method, arguments)

    def _call(self, method: str, arguments: tuple[object, ...]) -> Any:
        try:
            line = self._free.get(timeout=self._patience)
            line.send((method, arguments, time.monotonic()))
            answer = line.recv()
        except queue.Empty, EOFError, OSError:
            raise MonitorGoneError("The monitor does not answer.") from None
        self._free.put(line)
        if isinstance(answer, PitwatchError):
            raise answer
        return answer
