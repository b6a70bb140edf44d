"""Scoring a network that is in memory, through the same detector and evaluator as any model."""

from collections.abc import Sequence

import torch

from pitwatch.boxes import Floats, Size
from pitwatch.datasets import Sample
from pitwatch.evaluation.detections import Evaluation, evaluate
from pitwatch.images import Image
from pitwatch.inference import Detector
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.network import Network
from pitwatch.workshop.training.hardware import as_input


class TorchEngine:
    workers = 1  # PyTorch spreads each call over the cores

    def __init__(self, network: Network) -> None:
        self._network = network.folded()
        self._device = next(network.parameters()).device

    def prepare(self, size: Size) -> None:
        """PyTorch compiles nothing."""

    def __call__(self, image: Image) -> tuple[Floats, Floats]:
        with torch.inference_mode():
            prediction = self._network(as_input(image[None], self._device))
            return prediction.boxes[0].cpu().numpy(), prediction.scores[0].cpu().numpy()


def validate(model: Model, samples: Sequence[Sample], classes: Sequence[str]) -> Evaluation:
    return evaluate(Detector(TorchEngine(model.network), model.info), samples, classes)
