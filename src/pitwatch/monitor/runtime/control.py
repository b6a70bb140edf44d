"""The monitor's end of the local control channel."""

import json
import logging
import select
import selectors
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from pitwatch.errors import InputError, PitwatchError
from pitwatch.monitor.runtime.control_socket import (
    PROTOCOL_VERSION,
    SOCKET_NAME,
    TIMEOUT,
    socket_address,
)

if TYPE_CHECKING:
    from pitwatch.monitor.runtime.monitor import Monitor

MAX_REQUEST = 65536

log = logging.getLogger(__name__)


class ControlServer:
    """Start it once the state folder is locked: it replaces the socket that it finds there."""

    def __init__(self, monitor: Monitor) -> None:
        assert monitor.setup.site.state, "a site file always has a state folder"
        self._monitor, self._folder = monitor, monitor.setup.site.state
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        listener = socket.socket(socket.AF_UNIX)
        path = self._folder / SOCKET_NAME
        try:
            path.unlink(missing_ok=True)
            with socket_address(self._folder) as address:
                listener.bind(address)
            path.chmod(0o600)  # nobody can connect before `listen`
            listener.listen()
        except OSError as error:
            listener.close()
            log.warning(
                "Cannot make %s: %s. Monitoring goes on, and reset buttons work, but the commands "
                "reset, bypass, status and reload do not.",
                path,
                error.strerror,
            )
            return
        self._stopper, stopped = socket.socketpair()
        self._thread = threading.Thread(
            target=self._accept, args=(listener, stopped), name="control", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        if self._thread:
            self._stopper.close()
            self._thread.join()
            self._thread = None
            with suppress(OSError):
                (self._folder / SOCKET_NAME).unlink()

    def _accept(self, listener: socket.socket, stopped: socket.socket) -> None:
        with listener, stopped, selectors.DefaultSelector() as selector:
            selector.register(listener, selectors.EVENT_READ)
            selector.register(stopped, selectors.EVENT_READ)
            while all(key.fileobj is listener for key, _ in selector.select()):
                with suppress(OSError):
                    # A thread each, so that a slow reload holds up no reset.
                    channel, _ = listener.accept()
                    threading.Thread(target=self._serve, args=(channel,), daemon=True).start()

    def _serve(self, channel: socket.socket) -> None:
        with channel, suppress(OSError), channel.makefile("rb") as lines:
            channel.settimeout(TIMEOUT)
            line = lines.readline(MAX_REQUEST)
            if not _has_hung_up(channel):
                channel.sendall(json.dumps(self._answer(line)).encode() + b"\n")

    def _answer(self, line: bytes) -> dict[str, object]:
        try:
            command, arguments = self._parse(line)
            return {"result": command(**arguments)}
        except PitwatchError as error:
            return {"error": str(error), "mistake": isinstance(error, InputError)}
        except Exception:
            log.exception("A command failed.")
            return {"error": "The command failed. See the monitor's log.", "mistake": False}

    def _parse(self, line: bytes) -> tuple[Callable[..., object], dict[str, object]]:
        monitor = self._monitor
        commands: dict[str, Callable[..., object]] = {
            "status": monitor.status,
            "reload": monitor.reload,
            "accept_view": monitor.accept_view,
            "accept_timing": monitor.accept_timing,
        }
        if guard := monitor.guard:
            commands |= {"reset": guard.reset, "bypass": guard.bypass}
            commands |= {"end_bypass": guard.end_bypass}
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            request = json.loads(line)
            if request["version"] == PROTOCOL_VERSION:
                return commands[request["command"]], dict(request["arguments"])
        raise InputError(
            "The monitor does not understand this request: it is too long, or the monitor is "
            "another version of pitwatch and needs a restart."
        )


def _has_hung_up(channel: socket.socket) -> bool:
    """A reset that its sender gave up on, while the monitor was suspended, is not done later."""
    poll = select.poll()
    poll.register(channel, select.POLLHUP)
    return bool(poll.poll(0))
