"""Timing detectors on this machine."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from pitwatch.images import Image
from pitwatch.inference.detector import Detector

_ROUNDS = 5


@dataclass(frozen=True)
class Speed:
    latency_ms: float  # the median for one picture at a time, on one worker
    frames_per_second: float  # with every worker busy


def measure(detectors: Sequence[Detector], seconds_each: float) -> list[Speed]:
    """The detectors take turns, so that a change in the machine's load falls on all alike."""
    pictures = [_picture(detector) for detector in detectors]
    latencies: list[list[float]] = [[] for _ in detectors]
    rates: list[list[float]] = [[] for _ in detectors]
    for _ in range(_ROUNDS):
        for index, (detector, picture) in enumerate(zip(detectors, pictures, strict=True)):
            times = _one_by_one(detector, picture, seconds_each / _ROUNDS / 2)
            latencies[index] += times
            count = max(4, len(times)) * detector.workers
            started = time.perf_counter()
            for _ in detector.stream(repeat(picture, count)):
                pass
            rates[index].append(count / (time.perf_counter() - started))
    return [
        Speed(1000 * statistics.median(times), statistics.median(rate))
        for times, rate in zip(latencies, rates, strict=True)
    ]


def processor_latencies(detectors: Sequence[Detector], seconds_each: float) -> list[float]:
    """Milliseconds of this process's CPU time, which other programs on the machine hardly move."""
    pictures = [_picture(detector) for detector in detectors]
    times: list[list[float]] = [[] for _ in detectors]
    for _ in range(_ROUNDS):
        for own, detector, picture in zip(times, detectors, pictures, strict=True):
            own += _one_by_one(detector, picture, seconds_each / _ROUNDS, time.process_time)
    return [1000 * statistics.median(own) for own in times]


def _picture(detector: Detector) -> Image:
    width, height = detector.size
    picture = np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)
    detector.warm_up(detector.size)
    detector(picture)
    return picture


def _one_by_one(
    detector: Detector,
    picture: Image,
    seconds: float,
    clock: Callable[[], float] = time.perf_counter,
) -> list[float]:
    times: list[float] = []
    deadline = clock() + seconds
    while not times or clock() < deadline:
        started = clock()
        detector(picture)
        times.append(clock() - started)
    return times
