"""What a network costs this machine's engine in INT8: timed whole, and layer by layer."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import openvino as ov
from numpy.typing import NDArray
from scipy.optimize import nnls

from pitwatch.images import Image
from pitwatch.inference import Detector
from pitwatch.inference.openvino_engine import open_onnx_bytes
from pitwatch.inference.timing import processor_latencies
from pitwatch.workshop.export.int8 import quantise
from pitwatch.workshop.export.onnx_model import to_onnx
from pitwatch.workshop.nets.graph import INPUT, Graph
from pitwatch.workshop.nets.groups import channel_sources
from pitwatch.workshop.nets.model import Model

Doubles = NDArray[np.float64]

_SECONDS_TIMED = 0.4
_PROFILES = 7


class Work:
    """Each convolution's work for each input pixel, at any widths. Quicker than a new graph."""

    def __init__(self, graph: Graph) -> None:
        self.names = [INPUT, *graph.convs]
        self.widths = np.array([graph.shapes[name].channels for name in self.names], float)
        sources, convs = channel_sources(graph), graph.convs.values()
        self._reads = np.array(
            [[sources[conv.inputs[0]].count(name) for conv in convs] for name in self.names]
        )
        self._cells = np.array([graph.shapes[conv.name].stride ** -2.0 for conv in convs])
        self._windows = np.array([1 if conv.separable else conv.kernel**2 for conv in convs])

    def at(self, widths: Doubles) -> Doubles:
        """(..., convolutions, 4): multiply-adds, values written, values read, and one call."""
        inputs, outputs = widths @ self._reads, widths[..., 1:]
        written, read = outputs * self._cells, inputs * self._cells * self._windows
        work = np.stack([read * outputs, written, read, np.ones_like(read)], axis=-1)
        return np.asarray(work * (inputs * outputs > 0)[..., None])


@dataclass(frozen=True)
class Cost:
    """A model's time as a share of a reference's, which was timed in turn with it."""

    share: float
    prices: Doubles  # of each kind of `Work`, in the same unit


class Stopwatch:
    def __init__(self, reference: Detector) -> None:
        self._reference = reference

    def __call__(self, model: Model, by_layer: bool = True) -> Cost:
        """Speed depends on the graph and not on the weights, so one picture calibrates it."""
        side = 2 * model.info.stride
        noise: Image = np.random.default_rng(0).integers(256, size=(side, side, 3), dtype=np.uint8)
        contents = quantise(to_onnx(model), [noise]).SerializeToString()
        # Half-trained weights may find thousands of boxes in noise, which is not the cost sought.
        detector = Detector(*open_onnx_bytes(contents, Path("a candidate"), 1), conf=1)
        reference_ms, own_ms = processor_latencies([self._reference, detector], _SECONDS_TIMED)
        layers = _profile(contents, model)
        return Cost(own_ms / reference_ms, _prices(model, layers, by_layer) / reference_ms)


def _profile(contents: bytes, model: Model) -> dict[str, float]:
    """Milliseconds by the engine's own counters, for each convolution that has one."""
    core, size = ov.Core(), model.info.size.rounded_up(model.info.stride)
    network = core.read_model(contents)
    network.reshape([1, 3, size.height, size.width])
    settings = {"PERF_COUNT": True, "INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    image = np.zeros((1, 3, size.height, size.width), np.float32)
    means = []
    for _ in range(_PROFILES):
        request.infer(image)
        means.append(dict.fromkeys(model.network.graph.convs, 0.0))
        for node in request.profiling_info:
            for name in means[-1].keys() & set(node.node_name.split("/")):
                means[-1][name] += 1000 * node.real_time.total_seconds()
    # The counters are running means. The least single run is the one that nothing interrupted.
    totals = np.array([list(one.values()) for one in means]) * np.arange(1, _PROFILES + 1)[:, None]
    return dict(zip(means[0], np.median(np.diff(totals, axis=0), axis=0).tolist(), strict=True))


def _prices(model: Model, layers: Mapping[str, float], by_layer: bool) -> Doubles:
    graph = model.network.graph
    work = Work(graph)
    # Three input channels suit no engine, and that layer is never cut.
    usual = [INPUT not in conv.inputs and layers[name] > 0 for name, conv in graph.convs.items()]
    kinds, times = work.at(work.widths)[usual], np.array(list(layers.values()))[usual]
    if not by_layer:
        return np.array([times.sum() / kinds[:, 0].sum(), 0, 0, 0])
    scale = kinds.mean(axis=0)
    return np.asarray(nnls(kinds / scale, times)[0] / scale)
