"""Reading and writing video files."""

import logging
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from itertools import islice
from pathlib import Path
from types import TracebackType
from typing import Self, cast

import av
import cv2
from av.container import InputContainer

from pitwatch.boxes import Size
from pitwatch.errors import InputError
from pitwatch.files import atomic_path, require_file
from pitwatch.images import MAX_PIXELS, Image, resize, size_of, walk_files
from pitwatch.video.frame import Frame

log = logging.getLogger(__name__)

_ENDS = "264 265 asf avi dav flv h264 h265 hevc m2ts m4v mjpeg mkv mov mp4 mpeg mpg mts ts webm wmv"
VIDEO_SUFFIXES = frozenset(f".{kind}" for kind in _ENDS.split())

type PacketListener = Callable[[av.Packet[av.VideoStream], float], None]

_LIMIT = {"max_pixels": str(MAX_PIXELS)}  # for decoders, the one that probes a file too
_TOO_LARGE = f"over the limit of {MAX_PIXELS:,} pixels"
_FALLBACK_RATE = 25.0  # FFmpeg's own, for a bare stream with no timing
_END_TOLERANCE = 0.5  # seconds by which a whole file may fall short of the length that it declares


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def list_videos(folder: Path) -> list[Path]:
    """The videos in `folder` and its visible subfolders, in order of name."""
    files = (parent / name for parent, names in walk_files(folder) for name in names)
    return sorted(filter(is_video, files))


@contextmanager
def _open(path: Path) -> Generator[tuple[InputContainer, av.VideoStream]]:
    require_file(path, "video")
    unreadable = InputError(f"Cannot read {path}: it is not a video, or is damaged or cut short.")
    try:
        # A playlist among the user's files must not make FFmpeg fetch anything.
        container = av.open(str(path.resolve()), options={"protocol_whitelist": "file"} | _LIMIT)
    except av.FFmpegError:
        raise unreadable from None
    with container:
        # FFmpeg would play any text file, as a picture of a terminal.
        if not container.streams.video or container.format.name == "tty":
            raise unreadable
        stream = container.streams.video[0]
        if stream.codec_context is None:
            raise unreadable
        stream.codec_context.options = dict(_LIMIT)
        _check_size(stream, path)
        yield container, stream


def _check_size(stream: av.VideoStream, path: Path) -> None:
    if stream.codec_context.width * stream.codec_context.height > MAX_PIXELS:
        raise InputError(f"{path} has frames {_TOO_LARGE}.")


def _rate(stream: av.VideoStream) -> float:
    return float(stream.guessed_rate or stream.average_rate or _FALLBACK_RATE)


def _declared_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    if container.format.name == "avi" and stream.time_base:
        return float(stream.frames * stream.time_base)  # FFmpeg shortens a cut AVI's duration
    return (container.duration or 0) / av.time_base


def _require_whole(path: Path) -> None:
    """Look at the end first: a file cut short plays well, and would hide whatever came later."""
    with _open(path) as (container, stream):
        declared = _declared_seconds(container, stream)
        if declared <= _END_TOLERANCE:
            return
        end = 0.0
        with suppress(av.FFmpegError):  # not seekable, so it is read from the start
            container.seek(int(declared * av.time_base))
        with suppress(av.FFmpegError):  # it ends here
            for packet in container.demux():
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and packet.time_base:
                    end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
        if end < declared - max(_END_TOLERANCE, 2 / _rate(stream)):
            raise InputError(
                f"The video {path} is cut short: it ends before the {declared:.1f} s that it "
                "declares. Copy it again, or keep what is there with "
                "`ffmpeg -i CUT -c copy WHOLE.mkv`."
            )


def frame_rate(path: Path) -> float:
    with _open(path) as (_, stream):
        return _rate(stream)


def spread_frames(path: Path, most: int) -> Iterator[Frame]:
    """At most `most` frames, evenly spaced. Of a long recording, only keyframes are decoded."""
    _require_whole(path)
    with _open(path) as (container, stream):
        keyframes = [packet.is_keyframe for packet in container.demux(stream) if packet.size]
    is_long = sum(keyframes) >= most / 4 and len(keyframes) > 10 * most
    every = max(1, -(-(sum(keyframes) if is_long else len(keyframes)) // most))
    return islice(read_frames(path, keyframes_only=is_long), 0, every * most, every)


def read_frames(
    path: Path, on_packet: PacketListener | None = None, *, keyframes_only: bool = False
) -> Iterator[Frame]:
    """Every frame, with times that start at 0 and always increase.

    `on_packet` is given each packet once it is decoded, with the time of the latest frame.
    """
    _require_whole(path)
    with _open(path) as (container, stream):
        stream.codec_context.thread_type = "SLICE"
        if keyframes_only:
            stream.codec_context.skip_frame = "NONKEY"
        period = 1 / _rate(stream)
        # AVI stores no presentation times, and FFmpeg's guesses are out of order with B-frames.
        by_decoding_time = container.format.name == "avi"
        index, time, offset = -1, -period, None

        def decoded_packet(packet: av.Packet[av.VideoStream]) -> None:
            if on_packet and packet.size:
                on_packet(packet, max(time, 0.0))

        for index, decoded in enumerate(_decode(container, stream, path, decoded_packet)):
            stamp = decoded.dts if by_decoding_time else decoded.pts
            if stamp is None or not stream.time_base:
                time += period
            else:
                seconds = float(stamp * stream.time_base)
                if offset is None or seconds + offset <= time:  # the start, or joined recordings
                    offset = time + period - seconds
                time = seconds + offset
            yield Frame(decoded, index, round(time, 6))
        if index < 0:
            raise InputError(f"The video {path} has no frame that can be decoded.")


def _decode(
    container: InputContainer,
    stream: av.VideoStream,
    path: Path,
    done_with: Callable[[av.Packet[av.VideoStream]], None],
) -> Iterator[av.VideoFrame]:
    damaged = 0
    try:
        for packet in container.demux(stream):
            try:
                yield from stream.decode(packet)
            except av.InvalidDataError:
                _check_size(stream, path)
                damaged += 1
            done_with(packet)
    except av.FFmpegError as error:
        _check_size(stream, path)
        forgot_size = not stream.codec_context.width  # as some decoders do when they refuse it
        reason = f"a frame is damaged, or {_TOO_LARGE}" if forgot_size else error.strerror
        raise InputError(f"Cannot read {path} to its end: {reason}.") from None
    if damaged:
        log.warning("%d damaged frames of %s could not be decoded.", damaged, path)


class VideoWriter:
    """Writes H.264 that appears at `path` only if the `with` block ends well."""

    _SUFFIXES = (".mp4", ".mkv", ".mov")
    _TICK = Fraction(1, 1000)

    def __init__(self, path: Path, rate: float) -> None:
        if path.suffix.lower() not in self._SUFFIXES:
            raise InputError(f"Cannot write {path}: end its name in {', '.join(self._SUFFIXES)}.")
        self._path = path
        self._rate = Fraction(rate).limit_denominator(1001)
        self._last_tick = -1

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            scratch = stack.enter_context(atomic_path(self._path))
            self._container = stack.enter_context(av.open(str(scratch.resolve()), "w"))
            self._stream = self._container.add_stream(
                "libx264", self._rate, {"preset": "ultrafast", "crf": "23"}
            )
            assert isinstance(self._stream, av.VideoStream)
            self._stream.codec_context.time_base = self._TICK
            stack.callback(self._flush)
            self._stack = stack.pop_all()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._stack.__exit__(kind, error, trace)

    def write(self, image: Image, time: float) -> None:
        """Add a frame. Later frames are scaled to the size of the first."""
        if self._last_tick < 0:
            self._size = Size.rounded_up(size_of(image), 2)  # 4:2:0 needs even sides
            self._stream.codec_context.width, self._stream.codec_context.height = self._size
        # Seven times quicker than the encoder's own conversion.
        planes = cast(Image, cv2.cvtColor(resize(image, self._size), cv2.COLOR_BGR2YUV_I420))
        frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        frame.pts = self._last_tick = max(self._last_tick + 1, round(time / self._TICK))
        frame.time_base = self._TICK
        self._container.mux(self._stream.encode(frame))

    def _flush(self) -> None:
        if self._last_tick >= 0:
            self._container.mux(self._stream.encode(None))
