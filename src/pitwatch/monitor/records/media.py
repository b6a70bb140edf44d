"""The thread that draws snapshots and writes clips."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue

import av
import cv2

from pitwatch.boxes import Detections
from pitwatch.errors import InputError
from pitwatch.files import write_bytes
from pitwatch.images import Image, Picture
from pitwatch.monitor.records.clips import Clip, Reel
from pitwatch.monitor.records.faults import StorageFaults

MAX_WAITING_BYTES = 256 * 2**20
SNAPSHOT_QUALITY, CLEAN_QUALITY = 80, 92  # the clean frame is for training
TICK = 0.5  # seconds
PROBE_EVERY = 5.0

_SOURCE = "snapshots and clips"

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Evidence:
    frame: Picture
    detections: Detections
    classes: Sequence[str]
    draw: Callable[[], Image]  # called later, on the thread that writes


def encode_jpeg(image: Image, quality: int) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


class Media:
    """Work that it has no memory or disk for is dropped and counted. No method waits."""

    def __init__(self, folder: Path, clock: Callable[[], float], faults: StorageFaults) -> None:
        self.written = self.dropped = 0
        self._folder, self._clock, self._faults = folder, clock, faults
        self._reels: dict[str, Reel] = {}
        self._jobs: SimpleQueue[tuple[Callable[[], None], int] | None] = SimpleQueue()
        self._waiting_bytes = 0
        self._lock = threading.Lock()
        self._probed_at = 0.0
        self._complaints: set[str] = set()
        self._stream_error: Exception | None = None
        self._latest: tuple[tuple[Picture, Detections], tuple[bytes, bytes]] | None = None
        self._thread = threading.Thread(target=self._run, name="media", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self, timeout: float) -> None:
        """Wait for what is queued, unless `timeout` passes with none of it written."""
        self.keep_cameras(())
        self._jobs.put(None)
        written = -1
        while self._thread.is_alive() and self.written > written:
            written = self.written
            self._thread.join(timeout)

    def keep_cameras(self, cameras: Collection[str]) -> None:
        old = self._reels
        self._reels = {name: old.get(name) or Reel(self._clock, self._add_clip) for name in cameras}
        for name in old.keys() - set(cameras):
            old[name].end()

    def add_packet(
        self, camera: str, packet: av.Packet[av.VideoStream], arrived: float, keep: float
    ) -> None:
        try:
            if reel := self._reels.get(camera):
                reel.add(packet, arrived, keep)
        except Exception as error:  # a stream that cannot be copied must still be watched
            self._stream_error = error  # told later, as even a log can block

    def cut_clip(
        self, camera: str, stem: Path, at: float, before: float, after: float
    ) -> tuple[Path, float] | None:
        reel = self._reels.get(camera)
        return reel.cut(stem, at, before, after) if reel else None

    def take_snapshot(self, stem: Path, evidence: Evidence) -> tuple[Path, Path] | None:
        """The files that will hold it with its overlays, and without."""
        drawn, clean = stem.with_suffix(".jpg"), stem.with_suffix(".clean.jpg")

        def write() -> None:
            for path, jpeg in zip((clean, drawn), self._jpegs(evidence), strict=True):
                write_bytes(path, jpeg)

        width, height = evidence.frame.size
        return (drawn, clean) if self._submit(write, 2 * width * height) else None

    def _jpegs(self, evidence: Evidence) -> tuple[bytes, bytes]:
        """One frame can raise a hundred zones, and is drawn once for them all."""
        if not self._latest or self._latest[0] != (evidence.frame, evidence.detections):
            clean = encode_jpeg(evidence.frame.pixels(), CLEAN_QUALITY)
            drawn = encode_jpeg(evidence.draw(), SNAPSHOT_QUALITY)
            self._latest = (evidence.frame, evidence.detections), (clean, drawn)
        return self._latest[1]

    def _add_clip(self, clip: Clip) -> None:
        self._submit(clip.write, clip.size)

    def _submit(self, job: Callable[[], None], size: int) -> bool:
        with self._lock:
            if self._waiting_bytes + size > MAX_WAITING_BYTES:
                self.dropped += 1
                return False
            self._waiting_bytes += size
        self._jobs.put((job, size))
        return True

    def _run(self) -> None:
        while True:
            for reel in self._reels.values():
                reel.tick()
            if self._stream_error:
                self._complain(self._stream_error)
            try:
                item = self._jobs.get(timeout=TICK)
            except Empty:
                self._latest = None
                self._probe()
                continue
            if item is None:
                return
            job, size = item
            # What room is left is for the events themselves.
            went_well = not self._faults.has("space") and self._attempt(job)
            del item, job
            with self._lock:
                self._waiting_bytes -= size
                self.written += went_well
                self.dropped += not went_well

    def _attempt(self, job: Callable[[], None]) -> bool:
        try:
            job()
        except (OSError, InputError) as error:
            self._faults.failed(_SOURCE, error)
            return False
        except Exception as error:
            self._complain(error)
            return False
        self._faults.set(_SOURCE, None)
        return True

    def _probe(self) -> None:
        """So that the fault clears without waiting for the next event."""
        if self._faults.has(_SOURCE) and time.monotonic() - self._probed_at > PROBE_EVERY:
            self._probed_at, probe = time.monotonic(), self._folder / "media" / ".probe"
            self._attempt(lambda: write_bytes(probe, b"pitwatch"))

    def _complain(self, error: Exception) -> None:
        if (kind := type(error).__name__) not in self._complaints:
            self._complaints.add(kind)
            log.warning("A snapshot or clip could not be made: %r. Watching goes on.", error)
