"""A live camera's thread: it connects, decodes, offers frames, and reconnects for ever."""

import threading
from contextlib import closing

from pitwatch.monitor.runtime.analyser import Analyser
from pitwatch.monitor.runtime.camera_watch import CameraWatch
from pitwatch.monitor.runtime.scheduler import Scheduler
from pitwatch.monitor.runtime.state import Clock
from pitwatch.video.files import PacketListener
from pitwatch.video.frame import Frame
from pitwatch.video.live import CameraError, LiveCamera
from pitwatch.video.sources import parse_source

FIRST_RETRY, LONGEST_RETRY = 0.25, 2.0  # seconds between attempts to connect
RECONNECT_WHEN_LATE_FOR = 3.0  # a backlog in the camera or the network goes with the connection


class Capture:
    def __init__(
        self, watch: CameraWatch, scheduler: Scheduler, clock: Clock, on_packet: PacketListener
    ) -> None:
        source = parse_source(watch.camera.source)
        self.camera = LiveCamera(
            source, watch.camera.transport, clock, on_packet, watch.camera.decoder
        )
        self._reader = threading.Thread(target=self._run, name=f"camera {watch.name}", daemon=True)
        self._watch = watch
        self._scheduler = scheduler
        self._clock = clock
        self._warmer = threading.Thread()
        self._stopping = threading.Event()

    @property
    def threads(self) -> list[threading.Thread]:
        return [self._reader, self._warmer]

    def start(self) -> None:
        self._reader.start()

    def stop(self) -> None:
        """The thread ends at the next packet, or when its wait for one times out."""
        self._stopping.set()

    def _run(self) -> None:
        pause = FIRST_RETRY
        while not self._stopping.is_set():
            received = self._watch.frames_received
            if reason := self._read_connection():
                self._watch.disconnected(reason, self._clock())
            if self._watch.frames_received > received:
                pause = FIRST_RETRY
            self._stopping.wait(pause)
            pause = min(2 * pause, LONGEST_RETRY)
        self._scheduler.forget(self._watch)

    def _read_connection(self) -> str | None:
        """Why the connection was lost, or None if it was given up on purpose."""
        self._watch.reconnected()
        last_on_time = None
        try:
            with closing(self.camera.read(lambda: not self._stopping.is_set())) as frames:
                for frame, arrived in frames:
                    self._offer(frame, arrived)  # first: detection and health then overlap
                    self._watch.received(frame, arrived)
                    if last_on_time is None or not self._may_drop_backlog():
                        last_on_time = arrived
                    elif arrived - last_on_time > RECONNECT_WHEN_LATE_FOR:
                        break
        except CameraError as error:
            return str(error)
        except Exception as error:  # one odd stream must not end this camera for good
            return f"Cannot use {self.camera.source}: {type(error).__name__}."
        return None

    def _may_drop_backlog(self) -> bool:
        """A new connection would also hide a delay upstream, so a guard must catch up instead."""
        return "late" in self._watch.state.faults and not self._watch.camera.guards_machine

    def _offer(self, frame: Frame, arrived: float) -> None:
        analyser = self._watch.analyser
        if not analyser.wants(arrived):
            return
        self._watch.offered(arrived)
        if analyser.warm_for == frame.size:
            self._scheduler.offer(self._watch, analyser, analyser.take(frame, arrived))
        elif not self._warmer.is_alive():
            # Compiling takes seconds. Here it would build a backlog; in the scheduler it would
            # hold up other cameras.
            name = f"warm-up {self._watch.name}"
            self._warmer = threading.Thread(
                None, self._warm_up, name, (analyser, frame), daemon=True
            )
            self._warmer.start()

    def _warm_up(self, analyser: Analyser, frame: Frame) -> None:
        try:
            analyser.warm_up(frame)
        except Exception as error:
            self._watch.failed(error, self._clock())
            self._stopping.wait(LONGEST_RETRY)
