"""A camera on loopback that speaks just enough RTSP (RFC 2326) and RTP (RFC 6184) for FFmpeg.

No file may guard a machine, and browsers play only H.264 clips, so the demo needs a real stream.
"""

import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import suppress
from email.parser import BytesHeaderParser
from fractions import Fraction
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Self

import av

from pitwatch.boxes import Size
from pitwatch.images import Image

RATE = 10  # frames a second

_PAYLOAD_TYPE, _CLOCK, _MAX_PAYLOAD, _FRAGMENT = 96, 90_000, 1400, 28
_SDP = (
    "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=demo\r\nt=0 0\r\n"
    f"m=video 0 RTP/AVP {_PAYLOAD_TYPE}\r\na=rtpmap:{_PAYLOAD_TYPE} H264/{_CLOCK}\r\n"
    f"a=fmtp:{_PAYLOAD_TYPE} packetization-mode=1\r\n"
)
_ANSWERS = {
    b"DESCRIBE": f"Content-Type: application/sdp\r\nContent-Length: {len(_SDP)}\r\n\r\n{_SDP}",
    b"SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
}


class RtspCamera(ThreadingTCPServer):
    """Use it in a `with` block, and `send` it each picture."""

    daemon_threads = True

    def __init__(self, size: Size) -> None:
        super().__init__(("127.0.0.1", 0), _Viewer)
        self.url = f"rtsp://127.0.0.1:{self.server_address[1]}/roadway"
        self.viewers: set[socket.socket] = set()
        self._sequence = 0
        self._encoder = encoder = av.CodecContext.create("libx264", "w")
        encoder.width, encoder.height, encoder.pix_fmt = *size, "yuv420p"
        encoder.time_base, encoder.framerate = Fraction(1, _CLOCK), Fraction(RATE)
        encoder.gop_size, encoder.thread_count = RATE, 1
        encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "23"}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.1], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def send(self, image: Image, time: float) -> None:
        frame = av.VideoFrame.from_ndarray(image, "bgr24").reformat(format="yuv420p", threads=1)
        frame.pts = stamp = round(time * _CLOCK)
        for packet in self._encoder.encode(frame):
            data = b"".join(self._packets(bytes(packet), stamp))
            for viewer in self.viewers.copy():
                try:
                    viewer.sendall(data)
                except OSError:
                    self.viewers.discard(viewer)

    def _packets(self, picture: bytes, stamp: int) -> Iterator[bytes]:
        units = [unit.rstrip(b"\0") for unit in picture.split(b"\0\0\1")[1:]]
        payloads = [payload for unit in units for payload in _fragments(unit)]
        for number, payload in enumerate(payloads, 1):
            self._sequence = (self._sequence + 1) % 2**16
            kind = _PAYLOAD_TYPE | 0x80 * (number == len(payloads))
            header = struct.pack("!BBHII", 0x80, kind, self._sequence, stamp % 2**32, 1)
            yield struct.pack("!cBH", b"$", 0, len(header) + len(payload)) + header + payload


def _fragments(unit: bytes) -> Iterator[bytes]:
    if len(unit) <= _MAX_PAYLOAD:
        yield unit
        return
    for start in range(1, len(unit), _MAX_PAYLOAD):
        end = start + _MAX_PAYLOAD
        flags = 0x80 * (start == 1) | 0x40 * (end >= len(unit))
        yield bytes([unit[0] & 0xE0 | _FRAGMENT, flags | unit[0] & 0x1F]) + unit[start:end]


class _Viewer(StreamRequestHandler):
    server: RtspCamera
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(OSError):
            while method := self.rfile.readline(1000).partition(b" ")[0]:
                lines = b"".join(iter(lambda: self.rfile.readline(1000).lstrip(), b""))
                number = BytesHeaderParser().parsebytes(lines)["CSeq"]
                rest = _ANSWERS.get(method, "\r\n")
                self.wfile.write(f"RTSP/1.0 200 OK\r\nCSeq: {number}\r\n{rest}".encode())
                if method == b"PLAY":
                    self._play()
                    return

    def _play(self) -> None:
        """Keep-alives need no answer."""
        self.server.viewers.add(self.connection)
        try:
            while self.connection.recv(4096):
                pass
        finally:
            self.server.viewers.discard(self.connection)
