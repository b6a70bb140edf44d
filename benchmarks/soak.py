"""Do memory, threads and file handles stay flat while eight cameras die and return at random?

    python -m benchmarks.soak [--minutes 60]

The whole monitor runs, with its store, clips and a simulated PLC. The pictures are small and the
model is tiny, so that a leak for each frame or connection is not lost beside them.
"""

import argparse
import random
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from pitwatch.monitor.plant.drill import least_machines
from pitwatch.monitor.plant.simulator import SimulatedPlc
from pitwatch.monitor.runtime.control_socket import ask_monitor
from pitwatch.monitor.site.machines import Endpoint
from tests.support.blob_model import write_blob_model
from tests.support.clips import scene_clip
from tests.support.rtsp import LOOPBACK, MjpegCamera, RtspServer, free_port, wait_for
from tests.support.watching import INSIDE, WatchProcess, camera_section, write_site

CODECS = ["h264"] * 4 + ["hevc"] * 3 + ["mjpeg"]
RATE = 5
SECONDS_BETWEEN_UPSETS = 3.0  # on average
PERIODS = 6
MAX_GROWTH_MB = 5.0


def clip(codec, person=None):
    return scene_clip(person, codec=codec, rate=RATE)


def upset(camera, codec, choose):
    """Do something to a camera. Returns what, and how to undo it."""
    what = choose.choices(["kill", "hang", "damage", "person"], [6, 1, 1, 2])[0]
    start, undo = {
        "kill": (camera.kill, camera.start),
        "hang": (camera.hang, camera.resume),
        "damage": (camera.damage, lambda: camera.damage(False)),
        "person": (lambda: camera.play(clip(codec, INSIDE)), lambda: camera.play(clip(codec))),
    }[what]
    start()
    return what, undo


def churn(cameras, watch, seconds, choose, counts):
    """Upset cameras for a while, and end with all of them back. Returns the memory samples."""
    upset_until, memory = {}, []
    end = time.monotonic() + seconds
    while (now := time.monotonic()) < end or upset_until:
        for index, (until, undo) in list(upset_until.items()):
            if until <= now:
                undo()
                del upset_until[index]
        index = choose.randrange(len(cameras))
        if now < end and index not in upset_until and choose.random() < 1 / SECONDS_BETWEEN_UPSETS:
            what, undo = upset(cameras[index], CODECS[index], choose)
            upset_until[index] = now + choose.uniform(1, 10), undo
            counts[what] += 1
        memory.append(watch.resources()[0])
        time.sleep(1)
    return memory


def at_rest(site, watch):
    """Threads and files once every camera is back, at their least: clips open files briefly."""

    def all_back():
        time.sleep(0.5)
        cameras = ask_monitor(site, "status")["cameras"].values()
        return all(camera["fps"] and "offline" not in camera["faults"] for camera in cameras)

    wait_for(all_back, 120, "every camera to be analysed again")
    samples = [time.sleep(0.2) or watch.resources() for _ in range(25)]
    return min(sample[1] for sample in samples), min(sample[2] for sample in samples)


def start(folder, stack):
    server = stack.enter_context(RtspServer(folder))
    cameras = [
        stack.enter_context(MjpegCamera(clip(codec)))
        if codec == "mjpeg"
        else server.camera(f"camera{index}", clip(codec))
        for index, codec in enumerate(CODECS)
    ]
    port = free_port()
    machines = least_machines(port)
    stack.enter_context(SimulatedPlc(machines, Endpoint(LOOPBACK, port)))
    site = write_site(
        folder,
        write_blob_model(folder / "model.onnx"),
        {
            f"camera{index}": camera_section(camera.url, "conveyor" if index < 2 else None)
            for index, camera in enumerate(cameras)
        },
        machines={name: one.model_dump(exclude_none=True) for name, one in machines.items()},
        web={"port": free_port()},
    )
    watch = stack.enter_context(WatchProcess(folder, site))
    wait_for(lambda: "Watching" in watch.log_path.read_text(), 120, "the monitor to start")
    return cameras, site, watch


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    choose, counts, rows = random.Random(arguments.seed), Counter(), []
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        cameras, site, watch = start(Path(folder), stack)
        started = time.monotonic()
        print("minute  median MB  threads  files  kills", flush=True)
        for _ in range(PERIODS):
            memory = churn(cameras, watch, 60 * arguments.minutes / PERIODS, choose, counts)
            rows.append((statistics.median(memory), *at_rest(site, watch)))
            minute, kills = (time.monotonic() - started) / 60, counts["kill"]
            print("{:6.1f}  {:9.1f}  {:7}  {:5}  {:5}".format(minute, *rows[-1], kills), flush=True)
        status = watch.end(signal.SIGTERM)
        raised = Counter(event["rule"] for event in watch.events(state="raised"))
    # Buffers fill in the first period, and a count dips if a camera is reconnecting.
    settled = map(max, *rows[:2], strict=True)
    memory, threads, files = (last - first for first, last in zip(settled, rows[-1], strict=True))
    flat = memory <= MAX_GROWTH_MB and threads <= 0 and files <= 0 and status == 0
    print(f"Upsets: {dict(counts)}. Raised: {dict(raised)}. Exit status: {status}.")
    print(
        f"From the first two periods to the last: {memory:+.1f} MB, {threads:+} threads, ", end=""
    )
    print(f"{files:+} files: {'flat' if flat else 'NOT FLAT'}.")
    return 0 if flat else 1


if __name__ == "__main__":
    sys.exit(main())
