"""What a pruning did: size, accuracy and timed latency before and after, and a picture."""

from dataclasses import dataclass
from pathlib import Path

from pitwatch.datasets import Dataset
from pitwatch.drawing.plots import figure, line_colour
from pitwatch.evaluation.detections import evaluate
from pitwatch.inference import Detector, ModelInfo
from pitwatch.inference.openvino_engine import open_onnx
from pitwatch.inference.timing import measure
from pitwatch.workshop.export.onnx_model import engine_of, to_onnx
from pitwatch.workshop.nets.graph import Graph
from pitwatch.workshop.nets.model import Model

_SECONDS_TIMED = 1.0


@dataclass(frozen=True)
class Measured:
    info: ModelInfo
    latency_ms: float  # on one worker
    map50: float
    map50_95: float

    def to_json(self) -> dict[str, float]:
        sizes = {"parameters": self.info.parameters, "gflops": self.info.gflops}
        return {
            **sizes,
            "latency_ms": self.latency_ms,
            "map50": self.map50,
            "map50_95": self.map50_95,
        }


def measured(models: list[Model | Path], dataset: Dataset) -> list[Measured]:
    """Each is a model in memory, which runs in float, or an ONNX file."""
    detectors = [
        Detector(*open_onnx(one))
        if isinstance(one, Path)
        else Detector(engine_of(to_onnx(one)), one.info)
        for one in models
    ]
    speeds = measure(detectors, _SECONDS_TIMED)
    scores = [evaluate(detector, dataset.val, dataset.classes) for detector in detectors]
    return [
        Measured(detector.info, speed.latency_ms, score.map50, score.map50_95)
        for detector, speed, score in zip(detectors, speeds, scores, strict=True)
    ]


def draw_channels(before: Graph, after: Graph, path: Path) -> None:
    names = [name for name in before.convs if name not in before.outputs]
    with figure(path, 2 + 0.15 * len(names), 4.2) as drawing:
        axes = drawing.add_subplot(title="Channels in each convolution, from input to head")
        bars = [
            axes.bar(names, [_width(graph, n) for n in names], color=colour, label=label)
            for graph, colour, label in (
                (before, "#cfd5de", "cut"),
                (after, line_colour(0), "kept"),
            )
        ]
        axes.tick_params("x", labelrotation=90, labelsize=7)
        axes.grid(visible=False, axis="x")
        axes.margins(x=0.005)
        axes.legend(handles=bars)


def _width(graph: Graph, name: str) -> int:
    return graph.convs[name].channels if name in graph.convs else 0
