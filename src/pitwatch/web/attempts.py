"""The limit on wrong passwords."""

import threading
import time
from collections import deque
from collections.abc import Callable

WINDOW = 300.0  # seconds
# The first is the tightest, so that guessing from one address locks nobody out at another.
FOR_NAME_AT_ADDRESS, FOR_ADDRESS, FOR_NAME, FOR_ALL = 5, 30, 30, 1000


class Attempts:
    """An attempt counts from its start, so that many at once cannot pass the limit."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._failed: deque[tuple[float, str, str]] = deque()
        self._lock = threading.Lock()

    def begin(self, name: str, address: str) -> float:
        """Zero if this attempt may go ahead, or else the seconds to wait."""
        with self._lock:
            now = self._clock()
            while self._failed and self._failed[0][0] <= now - WINDOW:
                self._failed.popleft()
            everyone = list(self._failed)
            here = [one for one in everyone if one[2] == address]
            limits = (
                ([one for one in here if one[1] == name], FOR_NAME_AT_ADDRESS),
                (here, FOR_ADDRESS),
                ([one for one in everyone if one[1] == name], FOR_NAME),
                (everyone, FOR_ALL),
            )
            if ends := [
                failed[-most][0] + WINDOW for failed, most in limits if len(failed) >= most
            ]:
                return max(ends) - now
            self._failed.append((now, name, address))
            return 0.0

    def succeeded(self, name: str, address: str) -> None:
        with self._lock:
            self._failed = deque(one for one in self._failed if one[1:] != (name, address))
