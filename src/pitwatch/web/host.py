"""The monitor's side of the page: it holds the port, and starts the page when someone comes."""

import logging
import selectors
import socket
import subprocess
import sys
import threading
from collections.abc import Generator
from contextlib import contextmanager
from multiprocessing.connection import Pipe
from typing import TYPE_CHECKING

from pitwatch.errors import InputError
from pitwatch.monitor.site.records import is_loopback
from pitwatch.monitor.site.web import Web
from pitwatch.web.alarms import AlarmList
from pitwatch.web.desk import Desk
from pitwatch.web.link import LINES, answer_calls
from pitwatch.web.listening import listen

if TYPE_CHECKING:
    from pitwatch.monitor.runtime.monitor import Monitor

ALARMS_FILE = "alarms.json"
LOOK_EVERY = 1.0  # seconds, for changed settings and for alarms to save
RETRY_AFTER = 5.0
LONGEST_PAUSE = 60.0  # between starts of a page that keeps failing
STOP_WITHIN = 5.0

log = logging.getLogger(__name__)


@contextmanager
def serve(monitor: Monitor) -> Generator[None]:
    """Enter it before the monitor starts. Whatever becomes of the page, the monitor runs on."""
    site = monitor.setup.site
    if all(camera.is_file for camera in site.cameras.values()) and site.web == Web():
        yield  # a recording is over before anyone could look
        return
    host = _Host(monitor)
    thread = threading.Thread(target=host.run, name="page", daemon=True)
    thread.start()
    try:
        yield
    finally:
        host.stop()
        thread.join(STOP_WITHIN)


class _Host:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._alarms = AlarmList()
        state = monitor.setup.site.state
        self._alarms_file = state / ALARMS_FILE if state else None
        if self._alarms_file:
            self._alarms.load(self._alarms_file)
        monitor.listen(self._alarms.hear, "alarms to the page")
        self._stopping = threading.Event()
        self._waker, self._woken = socket.socketpair()

    def stop(self) -> None:
        self._stopping.set()
        self._waker.close()

    def run(self) -> None:
        with self._woken:
            # A monitor that is refused its state folder must take no port, and write no file.
            while not self._monitor.cameras.watches:
                if self._stopping.wait(0.05):
                    return
            self._keep_serving()
            self._save_alarms()

    def _keep_serving(self) -> None:
        complaint = None
        while not self._stopping.is_set():
            web = self._monitor.setup.site.web
            try:
                if web.enabled:
                    self._serve(web)
                    complaint = None
                    continue
            except (InputError, OSError, RuntimeError) as error:
                if str(error) != complaint:
                    log.warning("%s Monitoring goes on, and the page will be tried again.", error)
                complaint = str(error)
            self._save_alarms()
            self._stopping.wait(RETRY_AFTER)

    def _serve(self, web: Web) -> None:
        with listen(web) as listener:
            address = web.address(listener.getsockname()[1])
            log.info("The control room is at %s", address)
            self._tell_hub(web, address)
            pause = LOOK_EVERY
            while self._wait_for(listener, web):
                with self._page(listener) as (process, lifeline):
                    if not self._wait_for(lifeline, web):
                        return
                    failed = process.wait()
                if failed:
                    log.warning("The page's process failed. Monitoring goes on.")
                    self._stopping.wait(pause)
                pause = min(2 * pause, LONGEST_PAUSE) if failed else LOOK_EVERY

    def _tell_hub(self, web: Web, address: str) -> None:
        """From another computer, a loopback address would lead to the wrong box."""
        books, broker = self._monitor.books, self._monitor.setup.site.mqtt
        if books:
            is_reachable = not web.is_local or (broker and is_loopback(broker.host))
            books.link = address if is_reachable else None

    def _wait_for(self, channel: socket.socket, web: Web) -> bool:
        """Until `channel` is readable. False if the monitor stops or the settings change first."""
        with selectors.PollSelector() as selector:
            selector.register(channel, selectors.EVENT_READ)
            selector.register(self._woken, selectors.EVENT_READ)
            while True:
                ready = selector.select(LOOK_EVERY)
                if self._stopping.is_set() or self._monitor.setup.site.web != web:
                    return False
                self._save_alarms()
                if ready:
                    return True

    @contextmanager
    def _page(
        self, listener: socket.socket
    ) -> Generator[tuple[subprocess.Popen[bytes], socket.socket]]:
        """The page's process, and a socket whose closing tells each side that the other is gone."""
        desk = Desk(self._monitor, self._alarms)
        lifeline, far_lifeline = socket.socketpair()
        lines, far_lines = zip(*(Pipe() for _ in range(LINES)), strict=True)
        handles = [end.fileno() for end in (listener, far_lifeline, *far_lines)]
        with lifeline:
            try:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "pitwatch.web.page", *map(str, handles)],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=handles,
                    process_group=0,  # Ctrl-C is for the monitor
                )
            finally:
                for end in (far_lifeline, *far_lines):
                    end.close()
            try:
                for line in lines:
                    threading.Thread(
                        target=answer_calls, args=(line, desk), name="page's calls", daemon=True
                    ).start()
                yield process, lifeline
            finally:
                process.kill()
                process.wait()

    def _save_alarms(self) -> None:
        if self._alarms_file:
            self._alarms.save(self._alarms_file)
