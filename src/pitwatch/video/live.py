"""Reading a live camera with the least delay, and never for longer than a timeout."""

import errno
import ssl
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import cast

import av
from av.codec.hwaccel import HWAccel, HWDevice
from av.container import Flags, InputContainer

from pitwatch.errors import InputError, PitwatchError
from pitwatch.images import MAX_PIXELS
from pitwatch.video.files import PacketListener, frame_rate, read_frames
from pitwatch.video.frame import Frame
from pitwatch.video.framing import CODECS, FrameAssembler
from pitwatch.video.sources import Decoder, Kind, Source, Transport

type VideoPacket = av.Packet[av.VideoStream]

OPEN_TIMEOUT = 5.0
READ_TIMEOUT = 3.0
PICTURE_TIMEOUT = 20.0  # with packets but no good picture: longer than cameras wait for a keyframe

_FORMATS: dict[Kind, str] = {"rtsp": "rtsp", "http": "mpjpeg", "usb": "v4l2"}
_OPTIONS: dict[Kind, dict[str, str]] = {
    "rtsp": {
        "allowed_media_types": "video",
        "max_delay": "100000",  # to reorder UDP, in µs
        "fflags": "+noparse+nofillin",  # `framing` is a frame quicker
    },
    "http": {"http_proxy": "none"},  # or FFmpeg hands the password to a proxy in the environment
    "usb": {},
}
# By default FFmpeg studies five seconds of video before it gives any.
_SHORT_PROBE = {"analyzeduration": "1", "probesize": "32", "fpsprobesize": "0"}

_SILENT = "nothing came in time. Check its address, power and cable"
_REASONS: dict[type[av.FFmpegError], str] = {
    av.HTTPUnauthorizedError: "the login was refused. Check the user name and password",
    av.HTTPForbiddenError: "this user may not see the stream. Check the camera's accounts",
    av.HTTPNotFoundError: "there is no stream at this path. Check the camera's manual",
    av.error.ConnectionRefusedError: "the connection was refused. Check the address and port",
    av.error.TimeoutError: _SILENT,
    av.EOFError: "the stream ended",
    av.InvalidDataError: "what it sends is not RTSP or MJPEG video. Check the port and path",
}
_DEVICE_REASONS: dict[type[av.FFmpegError], str] = {
    av.error.FileNotFoundError: "there is no such device. Check its cable and its name",
    av.error.PermissionError: "permission denied. Add this user to the group 'video'",
}
_UNTRUSTED = (
    "the secure connection failed. If the camera signs its own certificate, "
    "name a file that holds it in the environment variable SSL_CERT_FILE"
)


class CameraError(PitwatchError):
    """A camera cannot be read. The message never holds a password."""


class LiveCamera:
    """Connects to one camera, as often as asked. Frames are numbered on across connections."""

    def __init__(
        self,
        source: Source,
        transport: Transport = "tcp",
        clock: Callable[[], float] = time.monotonic,
        on_packet: PacketListener | None = None,
        decoder: Decoder = "cpu",
    ) -> None:
        self.source = source
        self.codec: str | None = None
        self.damaged = 0  # frames left out, in all
        self._transport = transport
        self._decoder = decoder
        self._clock = clock
        self._on_packet = on_packet
        self._addresses = list(source.addresses)
        self._next_index = 0

    def read(self, wanted: Callable[[], bool] = lambda: True) -> Generator[tuple[Frame, float]]:
        """Each good frame of one connection, with the time at which its data arrived.

        It ends when `wanted` turns false, and otherwise in a `CameraError`.
        """
        started, container = time.monotonic(), None
        try:
            with self._connect() as container:
                yield from self._frames(container, wanted)
            return
        except av.FFmpegError as error:
            # FFmpeg names a silence after whichever step it broke into.
            silent = container is None and time.monotonic() - started >= OPEN_TIMEOUT
            reason = _SILENT if silent else self._reason(error)
        raise self._error(reason)  # out here, so that PyAV's error is not even its context

    def _reason(self, error: av.FFmpegError) -> str:
        if self.source.uses_tls and error.errno == errno.EIO:
            return _UNTRUSTED
        reasons = _DEVICE_REASONS if self.source.kind == "usb" else _REASONS
        known = (text for kind, text in reasons.items() if isinstance(error, kind))
        # Only `strerror`: the rest of PyAV's message quotes the address, password and all.
        return next(known, str(error.strerror))

    def _error(self, reason: str) -> CameraError:
        return CameraError(f"Cannot read {self.source}: {reason}.")

    def _connect(self) -> InputContainer:
        for _ in self._addresses[1:]:
            try:
                return self._open(self._addresses[0])
            except av.HTTPUnauthorizedError:
                # The reading that works stays first, as cameras lock out after a few refusals.
                self._addresses.append(self._addresses.pop(0))
        return self._open(self._addresses[0])

    def _open(self, address: str) -> InputContainer:
        kind = self.source.kind
        options = _SHORT_PROBE | _OPTIONS[kind]
        if kind == "rtsp":
            options["rtsp_transport"] = self._transport
        if self.source.uses_tls:
            paths = ssl.get_default_verify_paths()
            options |= {"tls_verify": "1", "ca_file": paths.cafile or paths.openssl_cafile}
        return av.open(
            address,
            "r",
            format=_FORMATS[kind],
            container_options=options,
            timeout=(OPEN_TIMEOUT, READ_TIMEOUT),
            hwaccel=self._hardware(),
        )

    def _hardware(self) -> HWAccel | None:
        """With no falling back to the CPU, which a box that is sized for it could not carry."""
        if self._decoder == "cpu":
            return None
        try:
            HWDevice(self._decoder)  # opening a stream would fail too, but not say why
            return HWAccel(self._decoder, allow_software_fallback=False)
        except av.FFmpegError, ValueError:
            pass
        raise self._error(
            f"the decoder {self._decoder} does not work on this box. Check its driver, or remove "
            "the key 'decoder'"
        )

    def _frames(
        self, container: InputContainer, wanted: Callable[[], bool]
    ) -> Iterator[tuple[Frame, float]]:
        stream = self._video_stream(container)
        timeline = _Timeline(stream, stamped=self.source.kind != "http")
        whole_packets = self._packet_maker(container, stream)
        last_picture, started = self._clock(), False
        for piece in container.demux(stream):
            arrived = self._clock()
            if not wanted():
                return
            if arrived - last_picture > PICTURE_TIMEOUT:
                raise self._error("it sends no picture that can be decoded")
            for packet in whole_packets(piece) if piece.size else ():
                # Before a keyframe, H.265 decodes to grey with no error.
                started = started or packet.is_keyframe
                if not started:
                    continue
                for decoded in self._decode(packet):
                    last_picture, filmed = arrived, timeline.place(decoded, arrived)
                    yield Frame(decoded, self._next_index, filmed), arrived
                    self._next_index += 1
                if self._on_packet:
                    self._on_packet(packet, arrived)
        raise self._error("the stream ended")

    def _packet_maker(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Callable[[VideoPacket], Iterable[VideoPacket]]:
        """A function from what the demuxer gives to packets of one frame each."""
        if self.source.kind != "rtsp" or self.codec not in CODECS:
            container.flags &= ~(Flags.no_parse | Flags.no_fillin).value
            return lambda packet: [packet]
        assembler = FrameAssembler(self.codec)

        def assemble(piece: VideoPacket) -> Iterator[VideoPacket]:
            for frame in assembler.add(bytes(piece), piece.pts):
                packet = cast(VideoPacket, av.Packet(b"".join(frame.pieces)))
                packet.stream, packet.time_base = stream, piece.time_base
                packet.pts, packet.is_keyframe = frame.pts, frame.is_keyframe
                yield packet

        return assemble

    def _video_stream(self, container: InputContainer) -> av.VideoStream:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise self._error("it has no video that can be decoded. Set it to H.264 or H.265")
        stream = container.streams.video[0]
        decoder = stream.codec_context
        decoder.thread_count = 1  # each further thread would hold one frame back
        decoder.options = {"max_pixels": str(MAX_PIXELS)}
        self.codec = decoder.name
        return stream

    def _decode(self, packet: VideoPacket) -> list[av.VideoFrame]:
        """A damaged frame is patched from earlier ones, which could hide a person: leave it out."""
        try:
            frames = packet.decode()
        except av.FFmpegError:
            self.damaged += 1
            return []
        good = [frame for frame in frames if not frame.is_corrupt]
        self.damaged += len(frames) - len(good)
        return good


class _Timeline:
    """A stream's own timestamps, from the arrival of the first. MJPEG over HTTP has none."""

    def __init__(self, stream: av.VideoStream, stamped: bool) -> None:
        self._tick = float(stream.time_base) if stamped and stream.time_base else None
        self._offset: float | None = None

    def place(self, decoded: av.VideoFrame, arrived: float) -> float:
        if self._tick is None or decoded.pts is None:
            return arrived
        if self._offset is None:
            self._offset = arrived - decoded.pts * self._tick
        return self._offset + decoded.pts * self._tick


@dataclass(frozen=True)
class Probe:
    frame: Frame
    codec: str | None  # of a live camera
    rate: float | None  # frames a second
    seconds: float  # until the first frame


def probe(
    source: Source, transport: Transport = "tcp", watch_for: float = 1.0, decoder: Decoder = "cpu"
) -> Probe:
    """Try a source. A live one is watched for a moment, as cameras misstate their rate."""
    started = time.monotonic()
    if not source.is_live:
        first, *more = islice(read_frames(source.path), 2)
        if not more:
            raise InputError(
                f"{source} is one picture, not a video. `pitwatch detect` reads those."
            )
        return Probe(first, None, frame_rate(source.path), time.monotonic() - started)
    camera = LiveCamera(source, transport, decoder=decoder)
    with closing(camera.read()) as frames:
        first, first_arrived = next(frames)
        last = next(frame for frame, arrived in frames if arrived - first_arrived >= watch_for)
    span = last.time - first.time
    rate = (last.index - first.index) / span if span > 0 else None
    return Probe(last, camera.codec, rate, first_arrived - started)
