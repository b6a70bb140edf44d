"""Real cameras on loopback: RTSP through MediaMTX, and MJPEG over HTTP."""

import base64
import hashlib
import json
import random
import shutil
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av

LOOPBACK = "127.0.0.1"
_RTP_TICK = Fraction(1, 90000)


def wait_for(condition, timeout=40.0, what=None):
    """The first true value of `condition()`."""
    end = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < end, f"timed out waiting for {what or condition}"
        time.sleep(0.01)
    return value


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def _address(scheme, login, port, path):
    """As a user would type it: nothing is escaped."""
    return f"{scheme}://{':'.join(login) + '@' if login else ''}{LOOPBACK}:{port}/{path}"


class Camera:
    """Sends a clip in real time, round and round, and misbehaves on request."""

    def __init__(self, clip):
        self.switched_at = None  # time.monotonic() as the first frame of the last `play` left
        self.last_sent = None  # the packet
        self._clip, self._next_clip, self._position = clip, None, 0
        self._hung = self._damaged = False
        self._behind = 0.0
        self._thread, self._killed, self._sending = None, threading.Event(), threading.Event()
        self._random = random.Random(0)

    def start(self):
        self._killed.clear()
        self._sending.clear()
        self._thread = threading.Thread(target=self._run, daemon=True, name="test camera")
        self._thread.start()
        assert self._sending.wait(40), "the test camera did not start"
        return self

    def kill(self):
        self._killed.set()
        self._thread.join()

    def play(self, clip):
        """From the next frame on. It starts at a keyframe, about where the last clip had got to."""
        self.switched_at, self._next_clip = None, clip

    def hang(self):
        """Stay connected, and send nothing."""
        self._hung = True

    def resume(self):
        self._hung = False

    def fall_behind(self, seconds):
        """As an encoder that stalls and never catches up. Its timestamps do not jump."""
        self._behind += seconds

    def damage(self, on=True):
        self._damaged = on

    def _run(self):
        with self._connection() as send:
            self._sending.set()
            self._skip_to_keyframe()
            started = due = time.monotonic()
            while not self._killed.wait(due + self._behind - time.monotonic()):
                if self._hung:
                    self._skip_to_keyframe()
                else:
                    self.last_sent = self._next_packet()
                    send(self.last_sent, due - started)
                due += 1 / self._clip.rate

    def _skip_to_keyframe(self):
        self._position += -self._position % self._clip.keyframe_every

    def _next_packet(self):
        if self._next_clip:
            self._clip, self._next_clip = self._next_clip, None
            self._skip_to_keyframe()
            self.switched_at = time.monotonic()
        data = self._clip.packets[self._position % len(self._clip.packets)]
        self._position += 1
        if self._damaged:
            kept = len(data) // 2
            return data[:kept] + bytes(self._random.choices(range(4, 256), k=kept // 4))
        return data


class RtspCamera(Camera):
    def __init__(self, clip, url, publish_url):
        super().__init__(clip)
        self.url, self._publish_url = url, publish_url

    @contextmanager
    def _connection(self):
        options = {"rtsp_transport": "tcp"}
        with (
            suppress(av.FFmpegError),  # the server went first
            av.open(self._publish_url, "w", "rtsp", options, timeout=20) as output,
        ):
            width, height = self._clip.size
            stream = output.add_mux_stream(self._clip.codec, width=width, height=height)
            output.start_encoding()

            def send(data, seconds):
                packet = av.Packet(data)
                packet.stream, packet.time_base = stream, _RTP_TICK
                packet.pts = packet.dts = round(seconds / _RTP_TICK)
                output.mux(packet)

            yield send


class RtspServer:
    """MediaMTX, with RTSP alone. With a `login`, a (user, password), readers must give it.

    `settings` are MediaMTX's own, and win over these.
    """

    def __init__(self, folder, login=None, udp=False, **settings):
        self._folder, self._login, self._udp, self._more = folder, login, udp, settings
        self.port = free_port()

    def __enter__(self):
        assert shutil.which("mediamtx"), "mediamtx is not on PATH: it comes from conda-forge"
        settings = self._folder / f"mediamtx-{self.port}.yml"
        settings.write_text(json.dumps(self._settings() | self._more))
        with ExitStack() as stack:
            process = subprocess.Popen(["mediamtx", settings], cwd=self._folder)
            stack.callback(process.wait)
            stack.callback(process.kill)
            wait_for(lambda: process.poll() is not None or self._is_listening(), what="MediaMTX")
            assert process.poll() is None, "MediaMTX did not start"
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    def url(self, name):
        return _address("rtsp", self._login, self.port, name)

    def camera(self, name, clip):
        """A camera that is already sending, and that ends with the server."""
        camera = RtspCamera(clip, self.url(name), _address("rtsp", None, self.port, name)).start()
        self._stack.callback(camera.kill)
        return camera

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port)) == 0

    def _settings(self):
        reader = {"user": "any"}
        if self._login:  # hashed, as MediaMTX allows few symbols in a plain password
            digest = base64.b64encode(hashlib.sha256(self._login[1].encode()).digest()).decode()
            reader = {"user": self._login[0], "pass": f"sha256:{digest}"}
        rtp_port = free_port(socket.SOCK_DGRAM) // 2 * 2
        return {
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt", "api", "metrics", "playback"), False),
            "logLevel": "error",
            "readTimeout": "60s",
            "rtspAddress": f"{LOOPBACK}:{self.port}",
            "rtspTransports": ["tcp", "udp"] if self._udp else ["tcp"],
            "rtpAddress": f"{LOOPBACK}:{rtp_port}",
            "rtcpAddress": f"{LOOPBACK}:{rtp_port + 1}",
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                reader | {"permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }


class MjpegCamera(Camera):
    """Serves an mjpeg clip over HTTP. Use it in a `with` block."""

    def __init__(self, clip, login=None):
        super().__init__(clip)
        self._port = free_port()
        self.url = _address("http", login, self._port, "video.mjpg")
        self.token = login and f"Basic {base64.b64encode(':'.join(login).encode()).decode()}"
        self.viewers = []

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.kill()

    @contextmanager
    def _connection(self):
        def send(data, seconds):
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(data)}\r\n\r\n"
            for viewer in list(self.viewers):
                try:
                    viewer.sendall(head.encode() + data + b"\r\n")
                except OSError:
                    self.viewers.remove(viewer)

        with ThreadingHTTPServer((LOOPBACK, self._port), _MjpegHandler) as server:
            server.camera, server.killed = self, self._killed
            threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
            yield send
            server.shutdown()


class _MjpegHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server.camera
        if camera.token and self.headers["Authorization"] != camera.token:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        camera.viewers.append(self.connection)
        self.server.killed.wait()

    def log_message(self, *arguments):
        pass
