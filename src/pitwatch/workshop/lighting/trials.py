"""CLAHE has no gradient, so the frozen detector is simply tried on each image in each way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from pitwatch.boxes import Detections, Floats, Ints, Size
from pitwatch.datasets import Sample
from pitwatch.evaluation.detections import EVALUATION_CONF, Evaluation, score
from pitwatch.evaluation.detections.tables import shared_classes
from pitwatch.images import Image, Still, read_image
from pitwatch.inference import Detector
from pitwatch.inference.letterbox import Letterbox
from pitwatch.inference.lighting.choice import brightness, head_input
from pitwatch.inference.lighting.enhancement import Enhancement
from pitwatch.progress import track
from pitwatch.workshop.nets.graph import Graph
from pitwatch.workshop.nets.heads import Prediction
from pitwatch.workshop.nets.lighting import pooled
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.network import Network
from pitwatch.workshop.nets.rewrites import with_classes
from pitwatch.workshop.training.batches import Targets, collate
from pitwatch.workshop.training.hardware import as_input, training_hardware
from pitwatch.workshop.training.learner import loss_for
from pitwatch.workshop.training.recipe import Recipe
from pitwatch.workshop.training.scenes import Scene, regions_of

# Deeper layers tell what is in a picture more than how it is lit, and cost more to reach.
_STRIDES_READ = (2, 4, 8)
_WHOLE_PICTURE = np.array([0, 0, 1, 1], np.float32)


@dataclass(frozen=True, eq=False)
class Trials:
    candidates: tuple[Enhancement, ...]  # the first is off
    layers: tuple[str, ...]
    features: Floats  # (images, features), of the plain image
    brightness: Floats  # (images,)
    losses: Floats  # (images, candidates)
    evaluations: tuple[Evaluation, ...]  # for each candidate

    def evaluation_of(self, choices: Ints) -> Evaluation:
        """As if each image had been given the candidate that `choices` has for it."""
        found = (each.tables.detections for each in self.evaluations)
        kept = np.concatenate([rows[choices[rows["image"]] == k] for k, rows in enumerate(found)])
        in_order = kept[np.argsort(kept["image"], kind="stable")]
        return Evaluation(replace(self.evaluations[0].tables, detections=in_order))


def layers_to_read(graph: Graph) -> tuple[str, ...]:
    """The backbone's last word at each of its first strides: what it goes on to halve."""
    last: dict[int, str] = {}
    for node in graph.nodes:
        stride = graph.shapes[node.inputs[0]].stride
        if stride in _STRIDES_READ and graph.shapes[node.name].stride > stride:
            last.setdefault(stride, node.inputs[0])
    return tuple(last.values()) or (graph.nodes[0].name,)


class _RememberingEngine:
    """Keeps its last prediction, so that one pass gives both the detections and the loss."""

    workers = 1
    prediction: Prediction

    def __init__(self, network: Network, device: torch.device) -> None:
        self._network, self._device = network, device

    def prepare(self, size: Size) -> None:
        """PyTorch compiles nothing."""

    def __call__(self, image: Image) -> tuple[Floats, Floats]:
        self.prediction = self._network(as_input(image[None], self._device))
        return self.prediction.boxes[0].cpu().numpy(), self.prediction.scores[0].cpu().numpy()


def run_trials(
    model: Model,
    samples: Sequence[Sample],
    classes: Sequence[str],
    candidates: Sequence[Enhancement],
) -> Trials:
    """The samples' class ids index `classes`. Only classes that the model has too are judged."""
    shared = shared_classes(classes, model.info.classes)
    model = with_classes(model.with_lighting(None), shared)
    info, layers = model.info, layers_to_read(model.network.graph)
    loss_of = loss_for(model.network.graph, Recipe())
    features, lights, losses = [], [], []
    found: list[list[tuple[Size, Detections]]] = [[] for _ in candidates]
    with training_hardware() as hardware, torch.no_grad():
        network = hardware.copy_of(model.network.folded())
        engine = _RememberingEngine(network, hardware.device)
        detector = Detector(engine, info, conf=EVALUATION_CONF)
        for sample in track(samples, "Trying each enhancement"):
            picture = Still(read_image(sample.path))
            plain = head_input(picture, info.size, info.stride)
            maps = network.features(as_input(plain[None], hardware.device), layers[-1])
            features.append(pooled(maps, layers)[0].cpu().numpy())
            lights.append(brightness(plain))
            letterbox = detector.letterbox(picture.size)
            targets = _targets(sample, letterbox, list(map(classes.index, shared)), hardware.device)
            for enhancement, results in zip(candidates, found, strict=True):
                results.append((picture.size, detector(enhancement(picture))))
                losses.append(float(sum(loss_of(engine.prediction, targets).values())))
    return Trials(
        tuple(candidates),
        layers,
        np.array(features),
        np.array(lights),
        np.array(losses, np.float32).reshape(-1, len(candidates)),
        tuple(score(samples, classes, results, shared) for results in found),
    )


def _targets(
    sample: Sample, letterbox: Letterbox, columns: list[int], device: torch.device
) -> Targets:
    scale, corner = letterbox.scaled.xyxy, np.array(letterbox.corner * 2, np.float32)
    regions = regions_of(sample, sample.boxes * scale + corner, _WHOLE_PICTURE * scale + corner)
    objects, unknown = (replace(each, classes=each.classes[:, columns]) for each in regions)
    return collate([Scene(np.zeros((1, 1, 3), np.uint8), objects, unknown)], device)[1]
