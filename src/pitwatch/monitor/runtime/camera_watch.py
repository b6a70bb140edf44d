"""All that is known about one camera, behind one lock. It starts no thread and reads no clock."""

import threading
from collections import deque
from collections.abc import Callable

from pitwatch.errors import PitwatchError
from pitwatch.inference import Detector
from pitwatch.monitor.events import Event
from pitwatch.monitor.health import CameraHealth, View
from pitwatch.monitor.rules import Signals
from pitwatch.monitor.runtime.analyser import Analyser, Seen, Shot
from pitwatch.monitor.runtime.attention import Look
from pitwatch.monitor.runtime.faults import AnalysisFaults, close_faults
from pitwatch.monitor.runtime.state import Analysis, CameraState
from pitwatch.monitor.site import Camera
from pitwatch.video.frame import Frame

# Called under the camera's lock, so that changes arrive in order. It must not block.
type Publish = Callable[[CameraWatch, list[Event]], None]

_RATE_WINDOW = 20  # analysed frames


class CameraWatch:
    """Any thread may call its methods, and read its public attributes without the lock."""

    def __init__(
        self,
        name: str,
        camera: Camera,
        detector: Detector,
        publish: Publish,
        signals: Callable[[], Signals] = dict,
        view: View | None = None,
        live: bool = True,
        was_late: bool = False,
    ) -> None:
        self.name = name
        self.camera = camera
        self.is_live = live
        self.analyser = Analyser(name, camera, detector)
        self.state = CameraState(name)
        self.newest_frame: Frame | None = None
        self.connection_problem: str | None = None  # the latest; its event gave only the first
        self.frames_received = self.frames_analysed = 0
        self.looks: dict[Look, int] = {"whole": 0, "window": 0, "none": 0}  # of those analysed
        self.delay: float | None = None  # from the last analysed frame's arrival to its verdict
        self.rate = 0.0  # frames analysed a second, lately
        self._publish = publish
        self._signals = signals
        self._health = CameraHealth(name, camera.health, live, view, was_late)
        self._faults = AnalysisFaults(name, camera.deadline)
        self._recent: deque[float] = deque(maxlen=_RATE_WINDOW)
        self._lock = threading.Lock()
        self._finished = False

    @property
    def view(self) -> View | None:
        return self._health.view

    @property
    def may_be_late(self) -> bool:
        """Whether a machine depends on a delay that the next connection would not show."""
        return self._health.is_behind and self.camera.guards_machine

    def reconnected(self) -> None:
        with self._lock:
            self._health.reconnected(stay_late=self.may_be_late)

    def disconnected(self, reason: str, now: float) -> None:
        with self._lock:
            self.connection_problem = reason
            self._faults.withdrawn()
            self._announce(self._health.disconnected(now, reason))

    def offered(self, arrived: float) -> None:
        """A live frame is to be analysed, so the deadline runs."""
        with self._lock:
            self._faults.offered(arrived)

    def received(self, frame: Frame, arrived: float) -> None:
        """Every decoded frame, analysed or not."""
        with self._lock:
            self.newest_frame, self.connection_problem = frame, None
            self.frames_received += 1
            self._announce(self._health.observe(frame, arrived))

    def detected(self, analyser: Analyser, shot: Shot, seen: Seen, now: float) -> None:
        with self._lock:
            if analyser is not self.analyser:
                return  # a reload came between
            analysis, events = analyser.judge(shot, seen, self._signals())
            self.looks[seen[0]] += 1
            self._count(shot.time, now)
            self._announce(events + self._faults.analysed(shot.time, now), analysis)

    def failed(self, error: Exception, now: float) -> None:
        reason = str(error) if isinstance(error, PitwatchError) else repr(error)
        with self._lock:
            self._announce(self._faults.failed(reason[:500], now))

    def tick(self, now: float) -> None:
        with self._lock:
            events = self._health.tick(now) + self._faults.tick(now)
            self._announce(events + self.analyser.rules.tick(now, self._signals()))

    def accept_view(self, now: float) -> None:
        with self._lock:
            self._announce(self._health.accept_view(now))

    def accept_timing(self, now: float) -> None:
        with self._lock:
            self._announce(self._health.accept_timing(now))

    def reconfigure(self, camera: Camera, analyser: Analyser, now: float) -> None:
        """Change zones, rate or model. The connection and the picture's health carry on."""
        with self._lock:
            self.camera, self._faults.deadline = camera, camera.deadline
            if analyser is self.analyser:
                return
            self._announce(self.analyser.rules.finish(now, "the site file or model changed"))
            self.analyser = analyser
            self.state = CameraState(self.name, None, self.state.faults, self.state.healthy)
            self._publish(self, [])

    def finish(self, now: float, reason: str = "monitoring ended") -> None:
        """Close what stands. Threads that are still at work are ignored from here on."""
        with self._lock:
            if self._finished:
                return
            self._finished = True
            events = self.analyser.rules.finish(now, reason)
            events += close_faults(self.name, self.state.faults, now, reason)
            self.state = CameraState(self.name)
            self._publish(self, events)

    def _count(self, arrived: float, now: float) -> None:
        self.frames_analysed += 1
        self.delay = now - arrived
        self._recent.append(arrived)
        if (span := arrived - self._recent[0]) > 0:
            self.rate = (len(self._recent) - 1) / span

    def _announce(self, events: list[Event], analysis: Analysis | None = None) -> None:
        faults = self._health.faults | self._faults.standing
        healthy = self._health.ready and not faults
        changed = analysis or events or healthy != self.state.healthy
        if changed and not self._finished:
            self.state = CameraState(self.name, analysis or self.state.analysis, faults, healthy)
            self._publish(self, events)
