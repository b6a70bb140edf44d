"""Clips, cut from the packets that a camera sent, with nothing encoded again."""

import io
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import av
from av.container import OutputContainer

from pitwatch.files import atomic_path

MAX_KEPT_BYTES = 32 * 2**20  # of a camera's recent past
MAX_CLIP_BYTES = 96 * 2**20
LATE_EVENTS = 2.0  # seconds by which an event may trail its frame's packet
SILENCE = 3.0  # seconds with no packet, after which a clip ends early
STALE_AFTER = 30.0  # seconds, after which a lost camera's packets say nothing of an event

_TICKS = 90_000  # a second
_FOR_BROWSERS = frozenset({"h264", "hevc", "av1", "vp9"})


class Packet(NamedTuple):
    data: bytes
    is_keyframe: bool
    shown_at: float | None  # by the stream's own timestamps
    arrived: float


class Codec:
    """A stream's parameters, copied so that they outlive its connection."""

    def __init__(self, stream: av.VideoStream) -> None:
        self.size = _size_of(stream)
        self.suffix = (
            ".mp4" if stream.codec_context.codec.canonical_name in _FOR_BROWSERS else ".mkv"
        )
        self._holder = av.open(io.BytesIO(), "w", format="matroska")  # never written to
        self._template = self._holder.add_stream_from_template(stream, opaque=True)

    def add_stream_to(self, container: OutputContainer) -> av.VideoStream:
        stream = container.add_stream_from_template(self._template, opaque=True)
        # A live stream is often opened before its size is known.
        stream.codec_context.width, stream.codec_context.height = self.size
        stream.time_base = Fraction(1, _TICKS)
        return stream


@dataclass
class Clip:
    path: Path
    codec: Codec
    packets: list[Packet]
    ends: float
    shared_until: float  # an event up to this time joins the clip, and lengthens it
    size: int

    def write(self) -> None:
        shown = _ticks_shown(self.packets)
        in_order = sorted(shown)
        reordering = max(due - at for due, at in zip(in_order, shown, strict=True))
        period = max(1, (in_order[-1] - in_order[0]) // max(1, len(shown) - 1))
        options = {"movflags": "+faststart"} if self.codec.suffix == ".mp4" else {}
        with (
            atomic_path(self.path) as scratch,
            av.open(f"file:{scratch}", "w", container_options=options) as container,
        ):
            stream = self.codec.add_stream_to(container)
            for kept, at, due in zip(self.packets, shown, in_order, strict=True):
                packet = av.Packet(kept.data)
                packet.stream, packet.time_base = stream, Fraction(1, _TICKS)
                packet.pts, packet.dts, packet.duration = at, due - reordering, period
                packet.is_keyframe = kept.is_keyframe
                container.mux(packet)


class Reel:
    """One camera's recent packets, and the clips that still gather them. Nothing here waits."""

    def __init__(self, clock: Callable[[], float], finished: Callable[[Clip], None]) -> None:
        self._clock, self._finished = clock, finished
        self._stream: av.VideoStream | None = None
        self._codec: Codec | None = None
        self._groups: deque[list[Packet]] = deque()  # each from a keyframe to the next
        self._size = 0
        self._open: list[Clip] = []
        self._heard_at = clock()
        self._lock = threading.Lock()

    def add(self, packet: av.Packet[av.VideoStream], arrived: float, keep: float) -> None:
        """From the camera's thread, while its connection is open. `keep` is in seconds."""
        stream, codec = packet.stream, self._codec
        if stream is not self._stream or (stream and codec and codec.size != _size_of(stream)):
            self._begin(stream)
        stamp = None if packet.pts is None else float(packet.pts * packet.time_base)
        kept = Packet(bytes(packet), packet.is_keyframe, stamp, arrived)
        with self._lock:
            self._heard_at = self._clock()
            self._remember(kept, keep + LATE_EVENTS)
            for clip in self._open:
                clip.packets.append(kept)
                clip.size += len(kept.data)
            self._finish(lambda clip: arrived >= clip.ends or clip.size > MAX_CLIP_BYTES)

    def cut(self, stem: Path, at: float, before: float, after: float) -> tuple[Path, float] | None:
        """The file that will hold the moment `at`, and how many seconds into it that is."""
        with self._lock:
            if not self._codec or not self._groups:
                return None
            newest = self._groups[-1][-1].arrived
            if at - newest > STALE_AFTER:
                return None
            seen = min(at, newest)  # for a camera that has gone, its last moments
            clip = self._open[-1] if self._open else None
            if clip and clip.packets[0].arrived <= seen <= clip.shared_until:
                clip.ends = max(clip.ends, at + after)
            else:
                earlier = sum(group[0].arrived <= seen - before for group in self._groups)
                groups = list(self._groups)[max(0, earlier - 1) :]
                packets = [packet for group in groups for packet in group]
                path = stem.with_suffix(self._codec.suffix)
                clip = Clip(path, self._codec, packets, at + after, at + after, self._size)
                self._open.append(clip)
            return clip.path, round(max(0.0, seen - clip.packets[0].arrived), 3)

    def tick(self) -> None:
        with self._lock:
            self._finish(lambda _: self._clock() - self._heard_at > SILENCE)

    def end(self) -> None:
        with self._lock:
            self._finish(lambda _: True)

    def _begin(self, stream: av.VideoStream | None) -> None:
        """No clip spans two connections, or a change of size."""
        with self._lock:
            self._finish(lambda _: True)
            self._stream, self._codec, self._size = stream, None, 0
            self._groups.clear()
        if stream and stream.codec_context.name != "rawvideo":
            self._codec = Codec(stream)

    def _remember(self, packet: Packet, seconds: float) -> None:
        groups = self._groups
        if packet.is_keyframe and self._codec:
            groups.append([])
        if groups:
            groups[-1].append(packet)
            self._size += len(packet.data)
        while self._size > MAX_KEPT_BYTES or (
            len(groups) > 1 and groups[1][0].arrived <= packet.arrived - seconds
        ):
            self._size -= sum(len(old.data) for old in groups.popleft())

    def _finish(self, is_done: Callable[[Clip], bool]) -> None:
        still_open = []
        for clip in self._open:
            if is_done(clip):
                self._finished(clip)
            else:
                still_open.append(clip)
        self._open = still_open


def _size_of(stream: av.VideoStream) -> tuple[int, int]:
    return stream.codec_context.width, stream.codec_context.height


def _ticks_shown(packets: Sequence[Packet]) -> list[int]:
    """By the stream's timestamps where they are sound, and otherwise by arrival.

    MJPEG over HTTP has none, and is given 25 a second whatever its rate; a camera's may jump.
    """
    least_step = _TICKS // 500  # Matroska counts in milliseconds
    arrivals = [round((packet.arrived - packets[0].arrived) * _TICKS) for packet in packets]
    stamps = [round(one.shown_at * _TICKS) for one in packets if one.shown_at is not None]
    if len(set(stamps)) == len(packets):
        first = min(stamps)
        if abs(max(stamps) - first - arrivals[-1]) <= 0.2 * arrivals[-1] + _TICKS / 2:
            return [stamp - first for stamp in stamps]
    return list(accumulate(arrivals, lambda last, at: max(at, last + least_step)))
