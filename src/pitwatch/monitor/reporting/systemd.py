"""systemd's notification protocol, as in sd_notify(3). Outside systemd it does nothing."""

import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress


class Watchdog:
    """Feeds the watchdog only while `is_alive`, so that systemd restarts a hung monitor."""

    def __init__(self, is_alive: Callable[[], bool]) -> None:
        self._is_alive = is_alive
        self._address = os.environ.get("NOTIFY_SOCKET", "")
        self._stopping = threading.Event()

    def start(self) -> None:
        self._notify("READY=1")
        microseconds = os.environ.get("WATCHDOG_USEC", "")
        if self._address and microseconds.isdecimal() and int(microseconds):
            every = int(microseconds) / 1e6 / 4
            threading.Thread(target=self._feed, args=[every], name="watchdog", daemon=True).start()

    def close(self) -> None:
        self._stopping.set()
        self._notify("STOPPING=1")

    def _feed(self, every: float) -> None:
        while not self._stopping.wait(every):
            if self._is_alive():
                self._notify("WATCHDOG=1")

    def _notify(self, message: str) -> None:
        if address := self._address:
            abstract = address.startswith("@")
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.setblocking(False)
                channel.sendto(message.encode(), f"\0{address[1:]}" if abstract else address)
