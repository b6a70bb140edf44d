"""The site's cameras and their threads: starting, changing and stopping them."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import partial
from itertools import takewhile
from pathlib import Path

import av
import cv2

from pitwatch.monitor.rules import Signals
from pitwatch.monitor.runtime.analyser import Analyser
from pitwatch.monitor.runtime.camera_watch import CameraWatch, Publish
from pitwatch.monitor.runtime.capture import Capture
from pitwatch.monitor.runtime.loading import sees_alike
from pitwatch.monitor.runtime.replay import play
from pitwatch.monitor.runtime.scheduler import Scheduler
from pitwatch.monitor.runtime.state import Clock, Setup
from pitwatch.monitor.runtime.state_folder import LateMarks, Views
from pitwatch.monitor.site import Camera
from pitwatch.progress import track
from pitwatch.video.files import read_frames

TICK = 0.05  # seconds between looks at cameras that send nothing
STUCK_AFTER = 10.0  # seconds in one detection or between ticks, after which only a restart helps
SAVE_VIEWS_EVERY = 0.5
STOP_WITHIN = 5.0  # a thread that waits on a hung camera or engine is left to end by itself

log = logging.getLogger(__name__)

type OnPacket = Callable[[str, av.Packet[av.VideoStream], float], None]


class Cameras:
    """`start`, `change` and `stop` are for one thread at a time; the rest is for any."""

    def __init__(
        self,
        setup: Setup,
        clock: Clock,
        publish: Publish,
        signals: Callable[[], Signals],
        on_packet: OnPacket,
        on_new_view: Callable[[str], None],
    ) -> None:
        self.watches: Mapping[str, CameraWatch] = {}  # replaced, and never changed in place
        self.captures: Mapping[str, Capture] = {}
        self.ended = threading.Event()  # every source was a file, and has ended or failed
        self.error: Exception | None = None
        self._setup = setup
        self._clock = clock
        self._publish = publish
        self._signals = signals
        self._on_packet = on_packet
        self._on_new_view = on_new_view
        self._views = Views(setup.site.state)
        self._late = LateMarks(setup.site.state)
        # More than the engine runs at once, so that it need not idle while frames are prepared.
        self._scheduler = Scheduler(2 * setup.detector.workers - 1, clock)
        self._ticked_at = clock()
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=target, name=name, daemon=True)
            for name, target in (("tick", self._tick), ("views", self._keep_views))
        ]
        self._player = threading.Thread(target=self._play_files, name="files", daemon=True)

    @property
    def alive(self) -> bool:
        """Whether the threads are turning, whatever the cameras show."""
        return max(self._clock() - self._ticked_at, self._scheduler.longest_call()) < STUCK_AFTER

    def start(self) -> None:
        cv2.setNumThreads(1)  # the cameras fill the cores; its idle threads would only spin
        self._scheduler.start()
        for name, camera in self._setup.site.cameras.items():
            self._add(name, camera)
        for thread in (*self._threads, self._player):
            thread.start()

    def prepare(self, setup: Setup) -> dict[str, Analyser]:
        """The slow part of a change, which may raise: new analysers, tried on real frames."""
        analysers = {}
        for name, camera in setup.site.cameras.items():
            watch = self.watches.get(name)
            if not watch or not watch.is_live:
                continue
            if sees_alike(self._setup, setup) and _analysis(camera) == _analysis(watch.camera):
                continue
            analysers[name] = Analyser(name, camera, setup.detector)
            if watch.newest_frame:
                analysers[name].warm_up(watch.newest_frame)
        return analysers

    def change(self, setup: Setup, analysers: Mapping[str, Analyser]) -> None:
        """Cameras that the change does not touch carry on undisturbed."""
        self._setup = setup
        for name, watch in self.watches.items():
            camera = setup.site.cameras.get(name)
            if not camera or _picture(camera) != _picture(watch.camera):
                self._remove(name)
            elif watch.is_live:
                analyser = analysers.get(name, watch.analyser)
                analyser.detector = setup.detector
                watch.reconfigure(camera, analyser, self._clock())
        for name, camera in setup.site.cameras.items():
            if name not in self.watches:
                self._add(name, camera)

    def stop(self) -> None:
        self._stopping.set()
        self._scheduler.stop()
        for capture in self.captures.values():
            capture.stop()
        for watch in self._live():
            watch.finish(self._clock())
        readers = [thread for capture in self.captures.values() for thread in capture.threads]
        _join([*self._threads, *self._scheduler.threads, *readers], STOP_WITHIN)
        _join([self._player], STUCK_AFTER)

    def _live(self) -> list[CameraWatch]:
        return [watch for watch in self.watches.values() if watch.is_live]

    def _add(self, name: str, camera: Camera) -> None:
        live = not camera.is_file
        view = self._views.load(name) if live else None
        if live and view is None and camera.health.fixed_view:
            self._on_new_view(name)
        signals = self._signals if live else dict  # today's signals say nothing of a recording
        was_late = live and camera.guards_machine and self._late.load(name)
        watch = CameraWatch(
            name, camera, self._setup.detector, self._publish, signals, view, live, was_late
        )
        self.watches = {**self.watches, name: watch}
        if live:
            capture = Capture(watch, self._scheduler, self._clock, partial(self._on_packet, name))
            self.captures = {**self.captures, name: capture}
            capture.start()

    def _remove(self, name: str) -> None:
        if name in self.captures:
            self.captures[name].stop()
            self.watches[name].finish(self._clock(), "the site file changed")
        self.captures = {key: value for key, value in self.captures.items() if key != name}
        self.watches = {key: value for key, value in self.watches.items() if key != name}

    def _tick(self) -> None:
        while not self._stopping.wait(TICK):
            for watch in self._live():
                watch.tick(self._clock())
            self._ticked_at = self._clock()

    def _keep_views(self) -> None:
        """On a thread of its own, as a disk can stall."""
        stopping = False
        while not stopping:
            stopping = self._stopping.wait(SAVE_VIEWS_EVERY)
            for watch in self._live():
                self._views.save(watch.name, watch.view)
                self._late.save(watch.name, watch.may_be_late)

    def _play_files(self) -> None:
        """One after another. Beside live cameras they take one worker's share of the engine."""
        for watch in self.watches.values():
            if watch.is_live or self._stopping.is_set():
                continue
            try:
                self._play(watch)
            except Exception as error:
                if not self.captures:
                    self.error = error
                    break
                log.warning("Camera %s ended early: %s", watch.name, error)
        if not self.captures:
            self.ended.set()

    def _play(self, watch: CameraWatch) -> None:
        workers = 1 if self.captures else self._setup.detector.workers
        frames = read_frames(Path(watch.camera.source), partial(self._on_packet, watch.name))
        wanted = takewhile(lambda _: not self._stopping.is_set(), frames)
        with closing(play(watch, wanted, workers)) as analyses:
            for _ in track(analyses, f"Frames of {watch.name}"):
                pass


def _picture(camera: Camera) -> tuple[object, ...]:
    return camera.source, camera.transport, camera.decoder, camera.health


def _analysis(camera: Camera) -> tuple[object, ...]:
    return camera.zones, camera.fps, camera.crop, camera.skip_still, camera.lighting


def _join(threads: Iterable[threading.Thread], timeout: float) -> None:
    end = time.monotonic() + timeout
    for thread in threads:
        if thread.is_alive():
            thread.join(max(0.0, end - time.monotonic()))
