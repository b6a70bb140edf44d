"""Hands things to a listener that may be slow, stuck or broken, without ever waiting for it."""

import logging
import threading
from collections.abc import Callable
from queue import SimpleQueue

log = logging.getLogger(__name__)


class Outlet[Item]:
    """A thread behind a queue of at most `limit` items. Past that, new ones are dropped."""

    def __init__(self, listener: Callable[[Item], None], name: str, limit: int) -> None:
        self.dropped = 0
        self._listener = listener
        self._limit = limit
        self._queue: SimpleQueue[Item | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def put(self, item: Item) -> None:
        if self._queue.qsize() < self._limit:
            self._queue.put(item)
        else:
            self.dropped += 1

    def close(self, timeout: float | None) -> None:
        """Let the listener take what is queued."""
        self._queue.put(None)
        self._thread.join(timeout)

    def _run(self) -> None:
        failing = False
        while (item := self._queue.get()) is not None:
            try:
                self._listener(item)
                failing = False
            except Exception as error:
                if not failing:
                    log.warning("Cannot write %s: %s. Watching goes on.", self._thread.name, error)
                failing = True
