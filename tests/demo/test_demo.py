import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from pitwatch import Detector
from pitwatch.demo.camera import RtspCamera
from pitwatch.demo.perspective import SIZE
from pitwatch.demo.roadway import Roadway
from pitwatch.demo.stage import picture
from pitwatch.demo.story import INTRUSION
from pitwatch.video.files import read_frames
from pitwatch.video.live import LiveCamera
from pitwatch.video.sources import parse_source
from tests.support.tracing import run_traced


def test_the_drawn_camera_is_read_by_the_real_decoder():
    drawn = Roadway().empty(0)
    with RtspCamera(SIZE) as camera, ThreadPoolExecutor(1) as pool:
        reader, started = LiveCamera(parse_source(camera.url)), time.monotonic()
        first = pool.submit(next, reader.read())
        while not first.done():
            camera.send(drawn, time.monotonic() - started)
            time.sleep(0.02)
    assert (reader.codec, reader.damaged) == ("h264", 0)
    assert np.abs(first.result()[0].pixels().astype(int) - drawn).mean() < 5


def test_the_story_stops_the_belt_leaves_a_video_and_stays_on_loopback(tmp_path):
    ran = run_traced(tmp_path, "-m", "pitwatch", "demo")
    story = ["walk_test", "conveyor  reset", "warning  intrusion RAISED", "belt  intrusion RAISED"]
    story += ["no_helmet RAISED", "covered RAISED"]
    assert re.search(".*".join(story), ran.out, re.DOTALL), ran.out
    assert ran.out.count("no_helmet RAISED") == 1
    assert re.search("is drawn.*is running.*has STOPPED.*pitwatch detect", ran.err, re.DOTALL)
    assert ran.addresses == {"127.0.0.1"}
    (video,) = (tmp_path / "work").iterdir()
    assert (video.name, next(read_frames(video)).size) == ("pitwatch-demo.mp4", SIZE)


def test_the_builtin_model_finds_the_drawn_miner_and_his_helmet():
    detector, roadway = Detector(), Roadway()
    for at in range(4, 10):
        found = detector(picture(roadway, INTRUSION, at, 0, at))
        assert {detector.classes[one] for one in found.class_ids} == {"helmet", "person"}
    assert not len(detector(picture(roadway, INTRUSION, 0, 0, 0)))


def test_a_taken_port_is_explained(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = cli("demo", "--model", "any.onnx", "--serve", "--port", taken.getsockname()[1])
    assert refused.status == 2
    assert "already in use" in refused.err
