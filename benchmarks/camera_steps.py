"""The cameras benchmark's small levers, each beside the plain way, and the network's share."""

import os
import statistics
import tempfile
import time
from itertools import islice
from unittest import mock

import cv2
import openvino as ov

from benchmarks.camera_quality import WHOLE
from pitwatch.api import open_detector
from pitwatch.boxes import Size
from pitwatch.images import resize
from pitwatch.inference import openvino_graph
from pitwatch.inference.openvino_engine import open_onnx_bytes
from pitwatch.monitor.runtime.replay import replay
from pitwatch.monitor.site import site_for_source
from pitwatch.video.files import read_frames

_FRAMES = 60


def cpu_ms(items, *ways):
    """The median CPU time of each way, taken in turns."""
    times = [[] for _ in ways]
    for item in items:
        for way, taken in zip(ways, times, strict=True):
            started = time.process_time()
            way(item)
            taken.append(1000 * (time.process_time() - started))
    return [statistics.median(taken) for taken in times]


def small_levers(model, size, videos):
    """Rows of a lever, and the milliseconds with it and without."""
    cv2.setNumThreads(1)
    detector = open_detector(model, size=size, threads=1)
    for video in videos:
        frames = list(islice(read_frames(video), _FRAMES))
        scaled = detector.letterbox(frames[0].size).scaled
        ways = (lambda f, s=scaled: f.pixels(s), lambda f, s=scaled: resize(f.pixels(), s))
        yield f"Scaling once from YUV, {frames[0].size}", *cpu_ms(frames, *ways)

        letterbox, square = detector.letterbox(frames[0].size), Size(size, size)
        images = [(letterbox.apply(frame), frame.pixels(square)) for frame in frames]
        for shape in letterbox.padded, square:
            detector.engine.prepare(shape)
        run = detector.engine.candidates
        ways = (lambda pair, r=run: r(pair[0], 0.25), lambda pair, r=run: r(pair[1], 0.25))
        yield f"A rectangular input, {frames[0].size}", *cpu_ms(images, *ways)
    yield from _engine_levers(model, detector, [pair[0] for pair in images], letterbox.padded)
    yield "Opening a model, from the cache", *_opening(model, letterbox.padded)


def _engine_levers(model, detector, images, size):
    dense = open_onnx_bytes(model.read_bytes(), model, 1)[0]
    with mock.patch.object(openvino_graph, "_without_bin_decoding", lambda graph: graph):
        dense.prepare(size)
    graph = ov.Core().read_model(model)
    graph.reshape([1, 3, size.height, size.width])
    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    plain = ov.Core().compile_model(graph, "CPU", settings).create_infer_request()
    ours, undecoded, outside = cpu_ms(
        images,
        lambda image: detector.engine.candidates(image, detector.conf),
        lambda image: dense.candidates(image, detector.conf),
        lambda image: plain.infer(cv2.dnn.blobFromImage(image, 1 / 255, swapRB=True), True),
    )
    yield "Thresholding before box decoding", ours, undecoded
    yield "Pre-processing inside the engine", undecoded, outside


def _opening(model, size):
    def start(_):
        open_detector(model).engine.prepare(size)

    with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, XDG_CACHE_HOME=empty):
        cold, cached = cpu_ms([None], start, start)
    return cached, cold


def network_share(model, size, video):
    """Of the CPU time outside decoding, with the whole of every frame looked at, in a replay."""
    detector = open_detector(model, size=size, classes=["person"], threads=1)
    frames = list(islice(read_frames(video), 2 * _FRAMES))
    site = site_for_source(str(video), model, [WHOLE], skip_still=False)
    # From the start of OpenVINO's own work to its end; its Python wrapping counts against it.
    request, marks = ov.InferRequest.__mro__[1], []
    start, wait = request.start_async, request.wait

    def timed_start(*arguments):
        marks.append(-time.process_time())
        start(*arguments)

    def timed_wait(own):
        wait(own)
        marks.append(time.process_time())

    detector.warm_up(frames[0].size)
    with (
        mock.patch.multiple(request, start_async=timed_start, wait=timed_wait),
        mock.patch(
            "pitwatch.monitor.runtime.replay.ordered_map", lambda f, items, _: map(f, items)
        ),
    ):
        started = time.process_time()
        list(replay(site, "camera", detector, frames))
    return sum(marks) / (time.process_time() - started)
