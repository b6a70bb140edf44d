"""Live runs for the cameras benchmark: a watching process, and the CPU time that it takes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

import psutil

from benchmarks.camera_scenes import RATE, staggered
from benchmarks.common import PEER_ENVIRONMENT, PEER_SCRIPTS, PITWATCH
from pitwatch.errors import InputError
from pitwatch.monitor.plant.simulator import SimulatedPlc
from pitwatch.monitor.runtime.control_socket import ask_monitor
from pitwatch.monitor.site.machines import Endpoint, Machine
from pitwatch.parallel import usable_cores
from tests.support.rtsp import LOOPBACK, RtspServer, free_port, wait_for
from tests.support.watching import write_site

SENDERS = 6  # each at another point of the clip; further cameras share them
_WIRING = {"permit_coil": 0, "heartbeat_register": 0, "reset_input": 0}
# FFmpeg's own reading and decoding, with nothing of pitwatch's round it.
_DECODE_ONLY = """
import av, sys, threading
count = 0
def read(url):
    global count
    container = av.open(url, options={"rtsp_transport": "tcp", "analyzeduration": "1"})
    container.streams.video[0].codec_context.thread_count = 1
    for _ in container.decode(video=0):
        count += 1
for url in sys.argv[1:]:
    threading.Thread(target=read, args=[url], daemon=True).start()
for _ in sys.stdin:
    print(count, flush=True)
"""


@dataclass(frozen=True)
class Run:
    cameras: int
    fps: float  # analysed, for the mean camera
    ms: float  # of CPU time, for an analysed frame
    megabytes: float  # resident, at the end
    looks: Counter = field(default_factory=Counter)
    faults: frozenset = frozenset()  # that stood at the end

    @property
    def carried(self):
        """How many cameras would fill the cores."""
        return usable_cores() * 1000 / (self.ms * RATE)


@contextmanager
def sending(clip):
    """Cameras that send a clip over RTSP."""
    with tempfile.TemporaryDirectory() as folder, RtspServer(Path(folder)) as server:
        cameras = []
        for index, own in enumerate(staggered(clip, SENDERS)):
            cameras.append(server.camera(str(index), own))
            time.sleep(1 / RATE / SENDERS)  # real cameras are not in step
        yield cameras


@contextmanager
def _running(*command, **options):
    environment = os.environ | PEER_ENVIRONMENT
    with subprocess.Popen([*map(str, command)], text=True, env=environment, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def _measure(process, cameras, count_frames, settle, seconds):
    time.sleep(settle)
    watched = psutil.Process(process.pid)

    def now():
        return count_frames(), sum(watched.cpu_times()[:2]), time.monotonic()

    before = now()
    time.sleep(seconds)
    frames, cpu, taken = (new - old for old, new in zip(before, now(), strict=True))
    return cameras, frames / taken / cameras, 1000 * cpu / frames, watched.memory_info().rss / 2**20


def _run_counter(command, senders, seconds):
    urls = [sender.url for sender in senders]
    with _running(*command, *urls, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def count_frames():
            print(file=process.stdin, flush=True)
            return int(next(line for line in process.stdout if line.strip().isdigit()))

        wait_for(lambda: time.sleep(0.2) or count_frames() > RATE, 120, "the first frames")
        return Run(*_measure(process, len(urls), count_frames, 6, seconds))


def run_peer(python, model, size, conf, senders, seconds):
    """On one core, where no pool of threads spins between frames. A box would run one on each."""
    pinned = ("taskset", "-c", max(os.sched_getaffinity(0)), python, PEER_SCRIPTS / "watch.py")
    return _run_counter((*pinned, model, *size, conf), senders, seconds)


def run_decoding(senders, seconds):
    return _run_counter((sys.executable, "-c", _DECODE_ONLY), senders, seconds)


@contextmanager
def site_of(model, size, senders, zones, count=SENDERS, stops=False, **camera_keys):
    """A site file whose cameras each have one of `zones`, with all else at its default."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rule, more = {"rule": "intrusion"}, {"size": str(size), "web": {"port": free_port()}}
        if stops:
            machines = {"belt": Machine(modbus=LOOPBACK, **_WIRING)}
            plc = stack.enter_context(SimulatedPlc(machines, Endpoint(LOOPBACK, 0)))
            more["machines"] = {"belt": {"modbus": f"{LOOPBACK}:{plc.endpoint.port}"} | _WIRING}
            rule["stops"] = "belt"
        cameras = {
            f"camera {index}": {"source": sender.url, "zones": {"zone": rule | {"points": points}}}
            | camera_keys
            for index, sender, points in zip(range(count), cycle(senders), cycle(zones))
        }
        yield write_site(folder, Path(model).resolve(), cameras, **more)


@contextmanager
def watching(site):
    """The whole monitor, with its records and its page. Gives it and a way to ask its cameras."""
    events = site.with_name("events.jsonl")
    command = (*PITWATCH, "watch", site, "--events", events)
    with _running(*command, stderr=subprocess.DEVNULL) as process:

        def cameras():
            assert process.poll() is None, f"run `pitwatch watch` on {site.read_text()} to see why"
            with suppress(InputError):  # not listening yet
                return list(ask_monitor(site.with_suffix(".state"), "status")["cameras"].values())
            return []

        def has_begun():
            time.sleep(0.2)
            return min((camera["frames_analysed"] for camera in cameras()), default=0)

        wait_for(has_begun, 120, "every camera's first analysis")
        yield process, cameras


def run_ours(site, settle, seconds):
    with watching(site) as (process, cameras):
        looks = []

        def count_frames():
            looks.append(sum((Counter(camera["looks"]) for camera in cameras()), Counter()))
            return looks[-1].total()

        figures = _measure(process, len(cameras()), count_frames, settle, seconds)
        faults = frozenset(fault for camera in cameras() for fault in camera["faults"])
        return Run(*figures, looks[1] - looks[0], faults)


def run_rush(site, senders, crowded):
    """Every camera fills with people at once.

    Gives each one's seconds to its alarm or a fault, with which it was, and the least rate after.
    """
    with watching(site) as (_, cameras), site.with_name("events.jsonl").open() as lines:
        time.sleep(6)
        lines.read()
        before = {f"camera {index}": camera for index, camera in enumerate(cameras())}
        count, first = (
            len(before),
            {n: (0, c["faults"][0]) for n, c in before.items() if c["faults"]},
        )
        for sender in senders:
            sender.play(crowded)
        started = min(wait_for(lambda one=one: one.switched_at) for one in senders)
        while len(first) < count and (taken := time.monotonic() - started) < 5:
            for event in map(json.loads, lines.readlines()):
                if event["state"] == "raised" and event["camera"]:
                    first.setdefault(event["camera"], (taken, event["rule"]))
            time.sleep(0.005)
        time.sleep(3)
        return list(first.values()), min(camera["fps"] for camera in cameras())
