"""Does what the walkthrough says, and then runs the manual's Python, in the current folder.

Only the scale is changed: the images are drawn, the network is tiny, and the schedules are short.
"""

import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pitwatch
from pitwatch.cli import main
from pitwatch.demo.camera import RATE, RtspCamera
from pitwatch.images import write_image
from pitwatch.video.files import VideoWriter
from pitwatch.workshop.nets.checkpoint import save_checkpoint
from tests.support.blob_model import write_blob_model
from tests.support.clips import RED, scene_images
from tests.support.manual import PAGES, ROOT, blocks, commands
from tests.support.networks import random_model
from tests.support.roadway import Roadway
from tests.support.rtsp import free_port, wait_for
from tests.support.scenes import write_shapes_dataset

WALKTHROUGH = ROOT / "docs/walkthrough.md"
SIZE = pitwatch.Size(160, 120)
START = ("yolov8n.pt", "start.safetensors")
BRIEF = {
    "train": ["--size", "64", "--epochs", "2"],
    "compress": ["--max-drop", "100", "--speedup", "1", "--minutes", "0.1", "--size", "64"],
}


def run(arguments):
    try:
        main([word.replace(*START) for word in arguments] + BRIEF.get(arguments[0], []))
    except SystemExit as ended:
        return not ended.code


def gather_material():
    with VideoWriter(Path("shift.mp4"), RATE) as video:
        for index, image in enumerate(scene_images((0.2, 0.4, 0.35, 0.9), seconds=3)):
            video.write(image, index / RATE)
    write_image(Path("photo.jpg"), image)
    Path("recordings").mkdir()
    shutil.copy("shift.mp4", "recordings")
    write_shapes_dataset(Path("export"), train=40, val=0)
    save_checkpoint(random_model(), Path(START[1]))
    zones = "{all: {rule: intrusion, points: [[0, 0], [1, 0], [1, 1], [0, 1]]}}"
    replay = f"model: site.onnx\ncameras:\n  a: {{source: shift.mp4, zones: {zones}}}\n"
    Path("replay.yaml").write_text(replay)


@contextmanager
def filming(in_zone):
    def film():
        roadway, started = Roadway(SIZE, 0), time.monotonic()
        while not ended.wait(1 / RATE):
            image = roadway.image(now := time.monotonic() - started)
            if in_zone.is_set():
                image[50:110, 30:55] = RED
            camera.send(image, now)

    ended = threading.Event()
    with RtspCamera(SIZE) as camera:
        threading.Thread(target=film, daemon=True).start()
        yield camera.url
        ended.set()


class Terminal:
    def __init__(self, arguments, stack):
        self.log = Path(f"{arguments[0]}.log")
        log = stack.enter_context(self.log.open("w"))
        command = [sys.executable, "-m", "pitwatch", *arguments]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)
        stack.callback(self.process.wait)
        stack.callback(self.process.terminate)
        stack.callback(lambda: print(self.log.read_text()))

    def shows(self, text):
        return text in self.log.read_text()

    def type(self, line):
        self.process.stdin.write(f"{line}\n".encode())
        self.process.stdin.flush()


def stop_the_belt(check, plc, watch, status, reset, events):
    in_zone = threading.Event()
    with ExitStack() as stack:
        site = blocks(WALKTHROUGH, "yaml")[0].replace("5020", str(free_port()))
        site = site.replace("rtsp://192.0.2.20/stream", stack.enter_context(filming(in_zone)))
        Path("site.yaml").write_text(f"{site}web: {{port: {free_port()}}}\n")
        assert run(check)
        plc, watch = Terminal([*plc, "--warning", "0"], stack), Terminal(watch, stack)
        wait_for(lambda: watch.shows("walk_test_needed"), 90)
        in_zone.set()
        wait_for(lambda: watch.shows("walk_test at"))
        in_zone.clear()
        assert run(status)

        def is_started():
            """As a driver would, again and again: a busy computer can cause stops of its own."""
            if run(reset):
                time.sleep(0.5)
                plc.type("start")
            time.sleep(0.5)
            return plc.shows("RUNNING")

        wait_for(is_started, 90)
        in_zone.set()
        wait_for(lambda: plc.log.read_text().rpartition("RUNNING")[2].count("STOPPED"))
    assert run(events)


if __name__ == "__main__":
    gather_material()
    steps = commands(WALKTHROUGH)
    live = next(index for index, step in enumerate(steps) if step[:2] == ["site", "check"])
    for step in steps[:live]:
        if step[0] == "watch":  # seconds of training have not made a model that finds anyone
            write_blob_model(Path("site.onnx"), ("person", "helmet"))
        assert run(step), step
    stop_the_belt(*steps[live:])

    shutil.copy("site.onnx", "small.onnx")
    for page in PAGES:
        for example in blocks(page, "python"):
            exec(compile(example.replace(*START), page, "exec"), {})
    assert len(pitwatch.Detector("site.onnx", device="onnxruntime")("photo.jpg")) == 1
