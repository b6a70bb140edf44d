"""How long from sending the first frame with a person in a zone to the event, and to the stop?

    python -m benchmarks.alarm_latency --model MODEL.onnx [--size 480x384] [--entries 300]

Four RTSP cameras send PETS 2009 at 704x576 and 10 frames a second, each guarding a machine of its
own on a Modbus server. An entry is a cut from footage in which the zone is empty to footage in
which, by the labels, someone is wholly inside it. The whole monitor runs, with its store and clips.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from math import inf
from pathlib import Path

import numpy as np

from benchmarks.common import PITWATCH, print_markdown, shared_folder
from pitwatch.boxes import Size
from pitwatch.monitor.interlock.guards import CLEAR_FOR
from pitwatch.monitor.plant.simulator import SimulatedPlc
from pitwatch.monitor.runtime.control_socket import ask_monitor
from pitwatch.monitor.site.machines import Endpoint, Machine
from pitwatch.video.files import read_frames
from tests.support import pets
from tests.support.clips import encode_clip
from tests.support.rtsp import LOOPBACK, RtspServer, wait_for
from tests.support.watching import write_site

CAMERAS = 4
SIZE = Size(704, 576)
EMPTY_FRAMES = 500  # nobody is on the lawn until frame 520
KEYFRAME_EVERY = 10
MISSED_AFTER = 2.0
GIVE_UP_AFTER = 60.0
TARGET = 0.3


def encode_footage(shared):
    """A clip of the empty lawn, and one with someone wholly on it in every frame."""
    labels = pets.read_boxes(shared)
    corners = np.array([point.split(",") for point in pets.LAWN.split()], float) * pets.SIZE
    within = (labels.boxes[:, :2] >= corners.min(0)) & (labels.boxes[:, 2:] <= corners.max(0))
    entered = sorted(set(labels.frames[within.all(axis=1)].tolist()))
    entered = entered[: len(entered) // KEYFRAME_EVERY * KEYFRAME_EVERY]

    def clip(wanted):
        frames = read_frames(shared / "data/video/pets.avi")
        images = (frame.pixels(SIZE) for frame in frames if frame.index in wanted)
        return encode_clip(images, keyframe_every=KEYFRAME_EVERY, crf=23)

    with ThreadPoolExecutor() as pool:
        return tuple(pool.map(clip, [range(EMPTY_FRAMES), entered]))


class Post:
    """One camera and the machine that it guards, which share a name."""

    def __init__(self, name, server, machine, footage, events):
        self.name, self.machine = name, machine
        self.empty, self.entered = footage
        self._events = events
        self._random = random.Random(name)
        time.sleep(self._random.uniform(0, 0.1))  # cameras are not in step
        self.camera = server.camera(name, self.empty)

    def heard_at(self, since, **wanted):
        wanted = (wanted | {"camera": self.name}).items()
        found = (at for at, event in self._events[since:] if wanted <= event.items())
        return next(found, None)

    def walk(self):
        def cross():
            for clip in (self.entered, self.empty):  # briefly, or it would count as a loop
                self.camera.play(clip)
                time.sleep(2)

        self._repeat(cross, lambda: self.heard_at(0, rule="walk_test"), "walk test")

    def get_permit(self):
        def reset():
            self.machine.press_reset(0.1)
            time.sleep(0.25)

        time.sleep(CLEAR_FOR)
        self._repeat(reset, lambda: self.machine.permit, "permit")
        time.sleep(self._random.uniform(0, 0.2))  # out of step with the scheduler

    def enter(self):
        """Seconds to the event and to the stop, or None if the machine had stopped already."""
        self.get_permit()
        since = len(self._events)
        self.camera.play(self.entered)
        sent = wait_for(lambda: self.camera.switched_at)
        was_stopped = not self.machine.permit and self.machine.permit_fell_at < sent
        event = None
        while (event is None or self.machine.permit) and time.monotonic() < sent + MISSED_AFTER:
            time.sleep(0.1)
            event = self.heard_at(since, rule="intrusion", state="raised")
        stop = inf if self.machine.permit else self.machine.permit_fell_at
        self.camera.play(self.empty)
        return None if was_stopped else ((event or inf) - sent, stop - sent)

    def _repeat(self, action, is_done, what):
        end = time.monotonic() + GIVE_UP_AFTER
        while not is_done():
            if time.monotonic() > end:
                latest = (str(event) for _, event in self._events[-20:])
                sys.exit("\n".join([*latest, f"{self.name} gets no {what}."]))
            action()

    def measure(self, count):
        self.walk()
        delays = []
        while len(delays) < count:
            delays += filter(None, [self.enter()])
        return delays


def start_monitor(site, events, stack):
    """Each line that it prints is added to `events`, with the time at which it was read."""
    log = stack.enter_context(site.with_suffix(".log").open("w"))
    process = subprocess.Popen([*PITWATCH, "watch", site], stdout=subprocess.PIPE, stderr=log)
    stack.callback(process.wait)
    stack.callback(process.terminate)

    def read():
        for line in process.stdout:
            events.append((time.monotonic(), json.loads(line)))

    threading.Thread(target=read, daemon=True).start()

    def is_healthy():
        time.sleep(0.5)
        assert process.poll() is None, Path(log.name).read_text()
        return "Watching" in Path(log.name).read_text() and ask_monitor(site, "status")["healthy"]

    wait_for(is_healthy, 120, "the monitor to start")


def start_site(folder, model, size, footage, events, stack):
    names = [f"belt{number}" for number in range(CAMERAS)]
    keys = ("permit_coil", "heartbeat_register", "reset_input")
    wiring = {name: dict.fromkeys(keys, address) for address, name in enumerate(names)}
    machines = {name: Machine(modbus=LOOPBACK, **wiring[name]) for name in names}
    plc = stack.enter_context(SimulatedPlc(machines, Endpoint(LOOPBACK, 0)))
    server = stack.enter_context(RtspServer(folder))
    posts = [Post(name, server, plc.machines[name], footage, events) for name in names]
    lawn = {"rule": "intrusion", "points": pets.LAWN}
    site = write_site(
        folder,
        model.resolve(),
        {
            name: {"source": server.url(name), "zones": {"lawn": lawn | {"stops": name}}}
            for name in names
        },
        machines={name: {"modbus": str(plc.endpoint)} | wiring[name] for name in names},
        **({"size": size} if size else {}),
    )
    start_monitor(site, events, stack)
    return site, posts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--size", help="the network's input, in place of the model's own")
    parser.add_argument("--entries", type=int, default=300)
    arguments = parser.parse_args()
    footage, events = encode_footage(shared_folder()), []
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        model, size = arguments.model, arguments.size
        site, posts = start_site(Path(folder), model, size, footage, events, stack)
        with ThreadPoolExecutor(CAMERAS) as pool:
            each = -(-arguments.entries // CAMERAS)
            delays = np.vstack(list(pool.map(lambda post: post.measure(each), posts)))
        cameras = ask_monitor(site, "status")["cameras"].values()
    figures = 1000 * np.percentile(delays, [50, 95, 99, 100], axis=0, method="inverted_cdf").T
    print_markdown(
        ["To", "Median", "95th percentile", "99th percentile", "Worst"],
        [
            [name, *(f"{figure:.0f} ms" for figure in row)]
            for name, row in zip(["The event", "The permit falling"], figures, strict=True)
        ],
    )
    analysed, received = (
        sum(camera[count] for camera in cameras) for count in ("frames_analysed", "frames_received")
    )
    raised = Counter(event["rule"] for _, event in events if event["state"] == "raised")
    print(f"{len(delays)} entries; {np.isinf(delays).any(axis=1).sum()} missed; ", end="")
    print(f"{analysed / received:.0%} of frames analysed. Raised: {dict(raised)}.")
    return 0 if figures[:, 2].max() <= 1000 * TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
