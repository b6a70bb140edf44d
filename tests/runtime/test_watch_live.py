"""The command on real streams, in a process of its own."""

import os
import signal

import pytest

from pitwatch.video.files import read_frames
from tests.support.blob_model import write_blob_model
from tests.support.clips import scene_clip
from tests.support.rtsp import MjpegCamera, RtspServer, wait_for
from tests.support.watching import INSIDE, WatchProcess, camera_section, write_site

LOGIN = ("admin", "S3cret@/#%")


@pytest.fixture
def model(tmp_path):
    return write_blob_model(tmp_path / "model.onnx")


@pytest.fixture
def server(tmp_path):
    with RtspServer(tmp_path, LOGIN) as server:
        yield server


def test_a_site_of_mixed_cameras_from_start_to_sigterm(tmp_path, model, server, cli):
    h264 = server.camera("h264", scene_clip(INSIDE))
    hevc = server.camera("hevc", scene_clip(INSIDE, codec="hevc", size=(192, 108)))
    with MjpegCamera(scene_clip(INSIDE, codec="mjpeg"), ("admin", "S3cret:")) as mjpeg:
        sources = {
            "h264": h264.url.replace(LOGIN[1], "${PASSWORD}"),
            "hevc": hevc.url,
            "mjpeg": mjpeg.url,
            "refused": h264.url.replace("#", ""),
        }
        cameras = {name: camera_section(source) for name, source in sources.items()}
        site = write_site(tmp_path, model, cameras)
        with WatchProcess(tmp_path, site, env=os.environ | {"PASSWORD": LOGIN[1]}) as watch:
            for name in ("h264", "hevc", "mjpeg"):
                watch.wait_for(camera=name, rule="intrusion", zone="left", state="raised")
            assert "login was refused" in watch.wait_for(camera="refused", rule="offline")["detail"]

            site.write_text(site.read_text().replace("${PASSWORD}", LOGIN[1]))
            second = cli("watch", site)
            assert (second.status, "Another monitor" in second.err) == (2, True)
            watch.process.send_signal(signal.SIGHUP)
            watch.wait_for(rule="reload")
            status = cli("status", site, "--json").out
            assert watch.end(signal.SIGTERM) == 0

    assert len(watch.events(state="raised")) == len(watch.events(state="cleared"))
    written = [path for path in tmp_path.rglob("*") if path.is_file() and path != site]
    assert "127.0.0.1" in status
    assert "S3cret" not in status + second.err
    assert not [path for path in written if b"S3cret" in path.read_bytes()]


def test_one_zone_adds_to_its_events_file_and_ends_on_ctrl_c(tmp_path, model, server):
    camera = server.camera("tail", scene_clip(INSIDE))
    folder = tmp_path / "run"
    folder.mkdir()
    (folder / "events.jsonl").write_text('{"rule": "earlier"}\n')
    arguments = [camera.url, "--model", model, "--zone", "0,0 .5,0 .5,1 0,1"]
    with WatchProcess(folder, *arguments, "--save", folder / "out.mp4") as watch:
        watch.wait_for(rule="intrusion", state="raised")
        camera.play(scene_clip())
        watch.wait_for(rule="intrusion", state="cleared")
        wait_for(lambda: "intrusion cleared" in watch.log_path.read_text())
        assert watch.end(signal.SIGINT) == 0
    assert watch.events()[0] == {"rule": "earlier"}
    assert {path.name for path in folder.iterdir()} == {"events.jsonl", "out.mp4", "watch.log"}
    assert list(read_frames(folder / "out.mp4"))[-1].time > 1
