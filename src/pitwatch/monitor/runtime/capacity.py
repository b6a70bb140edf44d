"""`bench --site`: how many of a site's cameras this box can carry, with people on all of them."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice, takewhile
from pathlib import Path
from statistics import fmean
from typing import Any

import cv2
import numpy as np

from pitwatch.boxes import Detections, Size
from pitwatch.errors import InputError
from pitwatch.inference import Detector
from pitwatch.monitor.health import CameraHealth
from pitwatch.monitor.runtime.analyser import Analyser, Shot
from pitwatch.monitor.runtime.attention import Look
from pitwatch.monitor.site import Camera, Site
from pitwatch.monitor.site.schema import MAX_CAMERAS
from pitwatch.parallel import ordered_map, usable_cores
from pitwatch.video.files import read_frames
from pitwatch.video.frame import Frame
from pitwatch.video.live import LiveCamera
from pitwatch.video.sources import parse_source

# Of the cores. The rest is for records, the PLC, the control room and uneven arrivals: with a small
# model, frames began to be dropped at 0.7.
USABLE = 0.6
CROWD = 10  # of each class, in every frame

_WATCH_SECONDS = 4.0  # two keyframe intervals
_AT_ONCE = 8
_UNDISTURBED = 0.7
_REMEDIES = {
    "network": "Run `pitwatch compress`, or lower `size` or each camera's `fps`.",
    "decoding": "Use each camera's smaller stream, or lower its bit rate or frame rate.",
    "health": "Lower the frame rate in the cameras themselves.",
    "rules": "Use fewer zones that follow people: lines and helmets.",
}


@dataclass(frozen=True)
class CameraCost:
    size: Size
    fps: float  # analysed
    cores: dict[str, float]  # by stage, with the whole of every frame looked at
    cores_cropped: float  # in all, while everyone near the zones fits in the window round them


@dataclass(frozen=True)
class Capacity:
    cores: int
    costs: dict[str, CameraCost]
    had: float = 1.0  # the share of the cores' time that the network got while it was timed

    @property
    def cameras(self) -> int:
        return self._carried(sum(cost.cores.values()) for cost in self.costs.values())

    @property
    def cameras_cropped(self) -> int:
        return self._carried(cost.cores_cropped for cost in self.costs.values())

    @property
    def shares(self) -> dict[str, float]:
        totals = {stage: sum(c.cores[stage] for c in self.costs.values()) for stage in _REMEDIES}
        return {stage: total / sum(totals.values()) for stage, total in totals.items()}

    @property
    def limit(self) -> str:
        return max(self.shares, key=self.shares.__getitem__)

    def summary(self) -> str:
        lines = [
            f"These {self.cores} cores can carry {self.cameras} such cameras with people on all of "
            f"them, keeping {1 - USABLE:.0%} in hand. The site has {len(self.costs)}"
            + (": that is too many." if self.cameras < len(self.costs) else ".")
        ]
        if self.cameras_cropped > self.cameras:
            lines.append(
                f"While nobody is near the lens, cropping makes it {self.cameras_cropped}."
            )
        if self.cameras > MAX_CAMERAS:
            lines.append(f"One monitor takes at most {MAX_CAMERAS}.")
        if self.had < _UNDISTURBED:
            lines.append(
                f"The network got only {self.had:.0%} of the cores' time. Unless it runs on "
                "another device, other programs took the rest: stop them and time again."
            )
        share = self.shares[self.limit]
        lines.append(f"The limit: {self.limit}, {share:.0%} of the time. {_REMEDIES[self.limit]}")
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        named = ("cameras", "cameras_cropped", "cores", "had", "limit", "shares")
        costs = {name: vars(cost) for name, cost in self.costs.items()}
        return {key: getattr(self, key) for key in named} | {"costs": costs}

    def _carried(self, cores_each: Iterable[float]) -> int:
        return int(USABLE * self.cores / fmean(cores_each))


@dataclass(frozen=True)
class _Sample:
    frame: Frame
    rate: float
    cores: dict[str, float]


class _Stopwatch:
    """Times the network by the clock with every worker busy, since they slow each other."""

    wall = cpu = 0.0  # seconds in all

    def network_cores(
        self, analyser: Analyser, shot: Shot, looks: list[Look], seconds: float
    ) -> float:
        """Core-seconds for a frame."""
        workers = analyser.detector.workers
        done = ordered_map(partial(analyser.look, shot), cycle(looks), workers)
        list(islice(done, 2 * workers))
        count, started, cpu = 0, time.perf_counter(), time.process_time()
        while (taken := time.perf_counter() - started) < seconds or count < 4 * workers:
            next(done)
            count += 1
        self.wall, self.cpu = self.wall + taken, self.cpu + time.process_time() - cpu
        return usable_cores() * taken / count


def measure_capacity(site: Site, detector: Detector, seconds: float = 4.0) -> Capacity:
    """Read each camera for a moment, then spend about `seconds` in all on the network."""
    cv2.setNumThreads(1)  # as in the monitor
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        samples = list(pool.map(_sample, site.cameras, site.cameras.values()))
    seconds_each, watch = seconds / len(samples), _Stopwatch()
    costs = {
        name: _cost(Analyser(name, camera, detector), camera, sample, seconds_each, watch)
        for (name, camera), sample in zip(site.cameras.items(), samples, strict=True)
    }
    return Capacity(usable_cores(), costs, watch.cpu / watch.wall / usable_cores())


def _frames(camera: Camera) -> Iterator[Frame]:
    if camera.is_file:
        yield from read_frames(Path(camera.source))
        return
    live = LiveCamera(parse_source(camera.source), camera.transport, decoder=camera.decoder)
    with closing(live.read()) as frames:
        yield from (frame for frame, _ in frames)


def _sample(name: str, camera: Camera) -> _Sample:
    """What the camera's own thread costs. Connecting is left out."""
    health, frames = CameraHealth(name, camera.health, live=False), _frames(camera)
    first = last = next(frames)
    checking, started, end = 0.0, time.thread_time(), time.monotonic() + 10 * _WATCH_SECONDS
    for last in takewhile(lambda _: time.monotonic() < end, frames):
        before = time.thread_time()
        health.observe(last, last.time)
        checking += time.thread_time() - before
        if last.time - first.time >= _WATCH_SECONDS:
            break
    decoding, span = time.thread_time() - started - checking, last.time - first.time
    if span <= 0:
        raise InputError(f"The camera '{name}' gave too little video to time.")
    rate = (last.index - first.index) / span
    return _Sample(last, rate, {"decoding": decoding / span, "health": checking / span})


def _cost(
    analyser: Analyser, camera: Camera, sample: _Sample, seconds: float, watch: _Stopwatch
) -> CameraCost:
    fps = min(sample.rate, camera.fps or sample.rate)
    analyser.warm_up(sample.frame)
    shots = [analyser.take(sample.frame, index / fps) for index in range(20)]
    whole = cropped = fps * watch.network_cores(analyser, shots[0], ["whole"], seconds)
    if shots[0].attention.window:
        looks: list[Look] = ["whole" if shot.begins_beat else "window" for shot in shots]
        cropped = fps * watch.network_cores(analyser, shots[0], looks, seconds)
    others = sample.cores | {"rules": fps * _rule_seconds(analyser, camera, shots)}
    cores = {"network": whole} | others
    return CameraCost(sample.frame.size, round(fps, 1), cores, cropped + sum(others.values()))


def _rule_seconds(analyser: Analyser, camera: Camera, shots: list[Shot]) -> float:
    class_ids = np.array(analyser.detector.info.class_ids(camera.classes()) * CROWD, np.int64)
    corners = np.random.default_rng(0).uniform(0, 0.8, (len(class_ids), 2))
    boxes = np.hstack([corners, np.add(corners, (0.07, 0.2))], dtype=np.float32)
    crowd = Detections(boxes * shots[0].frame.size.xyxy, np.ones(len(boxes), np.float32), class_ids)
    started = time.thread_time()
    for shot in shots:
        analyser.judge(shot, ("whole", crowd), {})
    return (time.thread_time() - started) / len(shots)
