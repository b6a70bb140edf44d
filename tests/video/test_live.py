import os
import socket
import subprocess
import traceback
from contextlib import closing, suppress
from itertools import islice, pairwise

import pytest

from pitwatch.video import live
from pitwatch.video.framing import FRAMES_TO_LEARN
from pitwatch.video.live import CameraError, LiveCamera, probe
from pitwatch.video.sources import parse_source
from tests.support.clips import scene_clip
from tests.support.encoding import Encoding
from tests.support.gpu import needs_gpu
from tests.support.rtsp import LOOPBACK, MjpegCamera, RtspServer, free_port, wait_for

# MediaMTX cannot check a password with a colon, so the MJPEG camera's has that.
LOGIN = ("admin", "S3cret@/#%41 +")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with RtspServer(tmp_path_factory.mktemp("rtsp"), LOGIN, udp=True) as server:
        yield server


def clip(codec="h264", **more):
    return scene_clip(codec=codec, seconds=2, **more)


@pytest.mark.parametrize(
    ("codec", "transport"), [("h264", "tcp"), ("hevc", "tcp"), ("h264", "udp")]
)
def test_rtsp_starts_at_a_keyframe_and_keeps_the_cameras_time(server, codec, transport):
    url = server.camera(codec + transport, clip(codec)).url
    packets = []
    camera = LiveCamera(
        parse_source(url), transport, on_packet=lambda p, _: packets.append(bytes(p))
    )
    with closing(camera.read()) as stream:
        frames = [frame for frame, _ in islice(stream, 5)]
    assert (camera.codec, frames[0].is_keyframe, frames[0].size) == (codec, True, (160, 120))
    assert [frame.index for frame in frames] == [0, 1, 2, 3, 4]
    steps = [after.time - before.time for before, after in pairwise(frames[1:])]
    assert steps == pytest.approx([0.1] * 3, abs=0.002)
    assert len(packets) >= 4


@needs_gpu
@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_the_gpu_decodes_the_same_pictures_as_the_cpu(server, codec):
    source = parse_source(server.camera(f"gpu-{codec}", clip(codec, size=(320, 240))).url)

    def pictures(decoder, count):
        with closing(LiveCamera(source, decoder=decoder).read()) as stream:
            return [frame.pixels().astype(int) for frame, _ in islice(stream, count)]

    whole_clip = pictures("cpu", 20)
    for picture in pictures("cuda", 5):
        assert min(abs(picture - other).mean() for other in whole_clip) < 1.5  # of rounding


@pytest.mark.parametrize("encoder", ["libx264 -bf 2 -slices 3", "mpeg4 -q:v 2"])
def test_b_frames_slices_and_an_older_codec_from_another_sender(server, encoder):
    name = encoder.split()[0]
    sender = (
        f"ffmpeg -v quiet -re -f lavfi -i testsrc2=320x240:r=50 -g 10 -c:v {encoder} "
        f"-f rtsp -rtsp_transport tcp rtsp://{LOOPBACK}:{server.port}/{name}"
    )
    camera = LiveCamera(parse_source(server.url(name)))

    def times():
        with suppress(CameraError), closing(camera.read()) as frames:
            return [frame.time for frame, _ in islice(frames, 2 * FRAMES_TO_LEARN)]

    with subprocess.Popen(sender.split(), stdin=subprocess.DEVNULL) as process:
        try:
            steps = [after - before for before, after in pairwise(wait_for(times)[1:])]
        finally:
            process.kill()
    assert (steps, camera.damaged) == (pytest.approx([0.02] * len(steps), abs=0.002), 0)


def test_mjpeg_with_every_awkward_symbol_ignores_a_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower() == "no_proxy"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("http_proxy", f"http://{LOOPBACK}:{free_port()}")
    with MjpegCamera(clip("mjpeg"), ("admin", "@:/#%")) as camera:
        seen = probe(parse_source(camera.url), watch_for=0.3)
    assert (seen.codec, seen.frame.size) == ("mjpeg", (160, 120))


def test_a_password_that_was_escaped_by_hand_works_too():
    with MjpegCamera(clip("mjpeg"), ("admin", "a@b")) as camera:
        assert probe(parse_source(camera.url.replace("a@b", "a%40b")), watch_for=0).codec == "mjpeg"


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        (lambda url: url.replace("%41", "x"), "login was refused"),
        (lambda url: url, "no stream at this path"),
        (lambda url: f"{url.rpartition(':')[0]}:{free_port()}/", "connection was refused"),
    ],
)
def test_a_failure_says_why_and_leaves_the_password_nowhere(server, mistake, reason, capfd):
    with pytest.raises(CameraError, match=reason) as failure:
        probe(parse_source(mistake(server.url("nothing"))))
    assert failure.value.__context__ is None
    assert "S3cret" not in "".join(
        [*traceback.format_exception(failure.value), *capfd.readouterr()]
    )


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_frames_are_exact_and_none_waits_for_the_next_until_a_hang_times_out(
    server, monkeypatch, codec
):
    monkeypatch.setattr(live, "READ_TIMEOUT", 2.0)
    sent = clip(codec, rate=25, size=(192, 144))
    sender, pictures = server.camera(f"hung{codec}", sent), []

    def read_until_it_fails():
        for frame, _ in LiveCamera(parse_source(sender.url)).read():
            pictures.append(frame.luma().tobytes())
            if frame.index == FRAMES_TO_LEARN + 5:
                sender.hang()

    with pytest.raises(CameraError, match="nothing came in time"):
        read_until_it_fails()
    expected = [frame.luma().tobytes() for frame in Encoding(codec).decode(sent.packets)]
    numbers = [expected.index(picture) for picture in pictures]
    assert {(after - before) % len(expected) for before, after in pairwise(numbers)} == {1}
    assert numbers[-1] == sent.packets.index(sender.last_sent)


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_camera_that_connects_and_says_nothing_is_called_silent(scheme, monkeypatch):
    monkeypatch.setattr(live, "OPEN_TIMEOUT", 0.3)
    with socket.create_server((LOOPBACK, 0)) as listener:
        source = parse_source(f"{scheme}://{LOOPBACK}:{listener.getsockname()[1]}/tail")
        with pytest.raises(CameraError, match="nothing came in time"):
            probe(source)


def test_damaged_frames_are_left_out(server, monkeypatch):
    sender = server.camera("damaged", clip())
    camera = LiveCamera(parse_source(sender.url))
    frames = camera.read()
    next(frames)
    sender.damage()
    monkeypatch.setattr(live, "PICTURE_TIMEOUT", 0.6)
    with pytest.raises(CameraError, match="no picture that can be decoded"):
        list(frames)
    assert camera.damaged > 0


def test_digest_login_over_tls_needs_a_trusted_certificate(tmp_path, monkeypatch):
    make_certificate = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=camera "
        f"-addext subjectAltName=IP:{LOOPBACK} -keyout server.key -out server.crt"
    )
    subprocess.run(make_certificate.split(), cwd=tmp_path, check=True, capture_output=True)
    address = f"{LOOPBACK}:{free_port()}"
    settings = {
        "rtspAuthMethods": ["digest"],
        "authInternalUsers": [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "admin", "pass": "a@b#c+d", "permissions": [{"action": "read"}]},
        ],
        "rtspEncryption": "optional",
        "rtspsAddress": address,
    }
    source = parse_source(f"rtsps://admin:a@b#c+d@{address}/tail")
    with RtspServer(tmp_path, **settings) as server:
        server.camera("tail", clip())
        with pytest.raises(CameraError, match="SSL_CERT_FILE"):
            probe(source)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "server.crt"))
        assert probe(source, watch_for=0).codec == "h264"


def test_a_missing_usb_camera_is_named():
    with pytest.raises(CameraError, match="/dev/video999: there is no such device"):
        probe(parse_source("999"))
