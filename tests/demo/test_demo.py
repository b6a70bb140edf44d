import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from pitwatch.demo.camera import RtspCamera
from pitwatch.demo.perspective import SIZE
from pitwatch.demo.roadway import Roadway
from pitwatch.video.files import read_frames
from pitwatch.video.live import LiveCamera
from pitwatch.video.sources import parse_source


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


def test_the_story_stops_the_belt_and_leaves_a_video(yolov8n_onnx, tmp_path):
    command = [sys.executable, "-m", "pitwatch", "demo", "--model", yolov8n_onnx]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    story = ["walk_test", "conveyor  reset", "warning  intrusion RAISED", "belt  intrusion RAISED"]
    assert re.search(".*".join([*story, "covered RAISED"]), ran.stdout, re.DOTALL), ran.stdout
    assert re.search("is drawn.*is running.*has STOPPED.*pitwatch detect", ran.stderr, re.DOTALL)
    assert [path.name for path in tmp_path.iterdir()] == ["pitwatch-demo.mp4"]
    assert next(read_frames(tmp_path / "pitwatch-demo.mp4")).size == SIZE


def test_a_taken_port_is_explained(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = cli("demo", "--model", "any.onnx", "--serve", "--port", taken.getsockname()[1])
    assert refused.status == 2
    assert "already in use" in refused.err
