"""The running monitor: cameras, interlock and records, started, reloaded and stopped as one."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Self

from pitwatch.errors import InputError, PitwatchError, suggest
from pitwatch.monitor.events import Event
from pitwatch.monitor.runtime.camera_watch import CameraWatch
from pitwatch.monitor.runtime.cameras import Cameras
from pitwatch.monitor.runtime.event_log import Listener
from pitwatch.monitor.runtime.loading import succeed
from pitwatch.monitor.runtime.outlet import Outlet
from pitwatch.monitor.runtime.state import Setup
from pitwatch.monitor.runtime.state_folder import hold_state
from pitwatch.monitor.runtime.status import camera_status

if TYPE_CHECKING:
    import av

    from pitwatch.monitor.rules import Signals
    from pitwatch.monitor.runtime.books import Books
    from pitwatch.monitor.runtime.guard import Guard

MAX_WAITING_EVENTS = 100_000  # for one listener
LISTENERS_FINISH_WITHIN = 5.0


class Monitor:
    """Runs once, from `start` to `stop` or in a `with` block. Any thread may call the rest.

    `load` reads the site and opens its model, now and at each reload. A site with no state folder
    has no interlock, records or control channel.
    """

    def __init__(self, load: Callable[[], Setup]) -> None:
        self.setup = load()
        self.guard: Guard | None = None
        self.books: Books | None = None
        self.on_change: Callable[[CameraWatch], None] | None = None  # must not block a live camera
        self._load = load
        self._epoch = time.monotonic()
        self._listeners: list[tuple[Listener, str]] = []
        self._outlets: list[Outlet[Event]] = []
        self._running: ExitStack | None = None
        self._reloading = threading.Lock()
        self._changing = threading.Lock()  # apart, so that a stop never waits for a model to load
        self.cameras = Cameras(
            self.setup, self.clock, self._publish, self._signals, self._add_packet, self._new_view
        )

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def is_recording(self) -> bool:
        """Whether every source is a file."""
        return all(camera.is_file for camera in self.setup.site.cameras.values())

    def clock(self) -> float:
        return time.monotonic() - self._epoch

    def listen(self, listener: Listener, name: str = "events") -> None:
        """Before `start`. Each listener gets every event in order, on a thread of its own."""
        self._listeners.append((listener, name))

    def start(self) -> None:
        with self._changing, ExitStack() as stack:
            if folder := self.setup.site.state:
                stack.enter_context(hold_state(folder))
            # Nothing waits on a recording, so even a slow reader gets all of its events.
            patience = None if self.is_recording else LISTENERS_FINISH_WITHIN
            for listener, name in self._listeners:
                self._outlets.append(Outlet(listener, name, MAX_WAITING_EVENTS))
                stack.callback(self._outlets[-1].close, patience)
            if folder:
                self._start_site(stack)
            else:
                stack.callback(self.cameras.stop)
                self.cameras.start()
            self._running = stack.pop_all()

    def stop(self) -> None:
        """Permits fall first; then the cameras end, and last the records."""
        with self._changing:
            running, self._running = self._running, None
        if running:
            running.close()

    def wait(self, timeout: float | None = None) -> bool:
        """Whether it has nothing left to watch, which is never so with a live camera."""
        ended = self.cameras.ended.wait(timeout)
        if ended and self.cameras.error:
            raise self.cameras.error
        return ended

    def status(self) -> dict[str, Any]:
        """A snapshot for JSON. It waits for no camera and no disk."""
        setup, now, captures = self.setup, self.clock(), self.cameras.captures
        cameras = {
            name: camera_status(watch, captures.get(name), now)
            for name, watch in self.cameras.watches.items()
        }
        alive, faults = self.cameras.alive, self.books.faults if self.books else ()
        return {
            "uptime": round(now, 3),
            "alive": alive,
            "healthy": alive and not faults and all(one["healthy"] for one in cameras.values()),
            "faults": list(faults),
            "broker_problem": self.books.broker_problem if self.books else None,
            "model_hash": setup.model_hash,
            "site_hash": setup.site_hash,
            "cameras": cameras,
            "machines": self.guard.status() if self.guard else {},
        }

    def reload(self) -> None:
        """Read the site file and the model again. If either is refused, the old ones run on."""
        with self._reloading:
            try:
                self._reload()
            except Exception as error:
                cause = str(error) if isinstance(error, PitwatchError) else repr(error)
                refusal = f"{cause} The monitor runs on as it was."
                self._note("reload_refused", refusal)
                raise InputError(refusal) from None
            self._note("reload", "the site file and the model were read again")

    def accept_view(self, camera: str) -> None:
        """The camera was aimed anew on purpose. Its stop zones must be walked again."""
        watch = self._watch(camera)
        self._new_view(camera)
        self._note("view_accepted", "its next good picture is the reference", camera)
        watch.accept_view(self.clock())

    def accept_timing(self, camera: str, by: str) -> None:
        """Someone has seen that the camera's picture is live, which its timestamps cannot show."""
        watch = self._watch(camera)
        if "offline" in watch.state.faults:
            raise InputError(f"The camera '{camera}' is offline, so its picture cannot be live.")
        if "late" not in watch.state.faults:
            raise InputError(f"The camera '{camera}' is not late, so there is nothing to clear.")
        self._note("timing_accepted", f"by {by}, who saw that its picture is live", camera)
        watch.accept_timing(self.clock())

    def emit(self, event: Event) -> None:
        """Record and report an event. It never blocks."""
        self._tell_listeners(event)
        if self.books:
            self.books.record(event, self.cameras.watches.get(event.camera or ""))

    def _watch(self, camera: str) -> CameraWatch:
        watches = self.cameras.watches
        if camera not in watches:
            raise InputError(f"There is no camera '{camera}'. {suggest(camera, watches)}")
        return watches[camera]

    def _start_site(self, stack: ExitStack) -> None:
        # Imported here: a run with no site file starts sooner without them.
        from pitwatch.monitor.runtime.books import Books
        from pitwatch.monitor.runtime.control import ControlServer
        from pitwatch.monitor.runtime.guard import Guard

        self.books = Books(self.setup, self.clock, self._tell_listeners, self.status)
        stack.callback(self.books.close)
        self.guard = Guard(self.setup, self.clock, self.emit)
        stack.callback(self.cameras.stop)
        self.cameras.start()
        stack.callback(self.guard.stop)
        self.guard.start()
        control = ControlServer(self)
        stack.callback(control.stop)
        control.start()
        self.books.ready()

    def _reload(self) -> None:
        setup = succeed(self.setup, self._load())
        analysers = self.cameras.prepare(setup)
        with self._changing:
            if not self._running:
                raise InputError("The monitor has stopped.")
            if self.books:
                self.books.reconfigure(setup)  # the last step that can refuse
            self.setup = setup
            self.cameras.change(setup, analysers)
            if self.guard:
                self.guard.reconfigure(setup)

    def _publish(self, watch: CameraWatch, events: list[Event]) -> None:
        if self.guard:
            self.guard.observe(watch.state)  # before all else: this is what stops a machine
        for event in events:
            self.emit(event)
        if self.on_change:
            self.on_change(watch)

    def _note(self, what: str, detail: str, camera: str | None = None) -> None:
        self.emit(
            Event(
                rule=what,
                state="noted",
                severity="warning" if what == "reload_refused" else "info",
                time=self.clock(),
                camera=camera,
                detail=detail,
            )
        )

    def _tell_listeners(self, event: Event) -> None:
        for outlet in self._outlets:
            outlet.put(event)

    def _signals(self) -> Signals:
        return self.guard.signals() if self.guard else {}

    def _add_packet(self, camera: str, packet: av.Packet[av.VideoStream], time: float) -> None:
        if self.books:
            self.books.add_packet(camera, packet, time)

    def _new_view(self, camera: str) -> None:
        if self.guard:
            self.guard.forget_walks(camera)
