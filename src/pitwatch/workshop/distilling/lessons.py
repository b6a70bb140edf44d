"""Endless supplies of pictures: each with the teacher's answers, or with its labels."""

import math
import sys
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

import torch
from torch import Tensor

from pitwatch.datasets import Sample
from pitwatch.errors import InputError
from pitwatch.workshop.distilling.loss import centred_rows, compared_features
from pitwatch.workshop.distilling.method import Method
from pitwatch.workshop.nets.heads import Prediction, decode
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.training.batches import Batches, Targets
from pitwatch.workshop.training.hardware import Hardware
from pitwatch.workshop.training.recipe import Augmentation, Recipe

_BATCH = {"cpu": 8, "cuda": 32}  # pictures over _USUAL_PIXELS come in smaller batches
_USUAL_PIXELS, _LEAST_BATCH = 320**2, 2
_ECHO_DELAY = 12  # batches; sooner, and momentum would only count the same one twice
# Labels from a fixed camera would teach that nobody is larger than in its footage.
_WITH_CLOSE_UPS = Augmentation(close_up=0.15)


@dataclass(frozen=True)
class Lesson:
    images: Tensor
    answers: Prediction | Targets
    features: dict[str, Tensor] = field(default_factory=dict)  # as centred rows


def require_same_places(student: Model, teacher: Model) -> None:
    """Answers are compared place by place, so both must lay them out alike."""
    side = max(student.info.stride, teacher.info.stride)
    with torch.no_grad():
        own, other = (one.network(torch.zeros(1, 3, side, side)) for one in (student, teacher))
    if own.raw_boxes.shape != other.raw_boxes.shape or not torch.equal(own.units, other.units):
        raise InputError(
            "The teacher's head differs from the model's, in family, levels or anchors. "
            "Give a larger model of the same kind, such as yolov8m for yolov8n."
        )


def lessons(
    teacher: Model,
    student: Model,
    samples: Sequence[Sample],
    method: Method,
    hardware: Hardware,
    seed: int,
) -> Generator[Lesson]:
    """The teacher costs more than a small student, so each lesson is given again a little later."""
    waiting: deque[Lesson] = deque(maxlen=_ECHO_DELAY * (method.echoes - 1) + 1)
    for lesson in _fresh(teacher, student, samples, method, hardware, seed):
        waiting.appendleft(lesson)
        yield from list(waiting)[::_ECHO_DELAY]


def label_lessons(
    student: Model, samples: Sequence[Sample], hardware: Hardware, seed: int
) -> Generator[Lesson]:
    for scenes, targets in _batches(student, samples, _WITH_CLOSE_UPS, hardware, seed):
        yield Lesson(scenes, targets)


def _fresh(
    teacher: Model,
    student: Model,
    samples: Sequence[Sample],
    method: Method,
    hardware: Hardware,
    seed: int,
) -> Iterator[Lesson]:
    network = hardware.copy_of(teacher.network.folded())
    compared = (
        compared_features(student.network.graph, network.graph) if method.feature_gain else []
    )
    generator = torch.Generator().manual_seed(seed)
    for scenes, _ in _batches(student, samples, Augmentation(), hardware, seed):
        images = _blended(scenes, method.blended, generator)
        with torch.no_grad():
            with hardware.autocast():
                features = network.features(images)
            rows = {name: centred_rows(features[name]) for name in compared}
            lesson = Lesson(images, decode(network.graph, features), rows)
        yield lesson


def _batches(
    student: Model, samples: Sequence[Sample], chances: Augmentation, hardware: Hardware, seed: int
) -> Iterator[tuple[Tensor, Targets]]:
    size = student.info.size.rounded_up(student.info.stride)
    batch = round(_BATCH[hardware.device.type] * min(1, _USUAL_PIXELS / math.prod(size)))
    batch = max(batch, _LEAST_BATCH)
    recipe = Recipe(batch=batch, seed=seed, epochs=sys.maxsize, augmentation=chances)
    batches = Batches(samples, recipe, hardware)
    for epoch in count():
        yield from batches.of_epoch(epoch, size)


def _blended(images: Tensor, share: float, generator: torch.Generator) -> Tensor:
    """A few hundred pictures are soon learnt by heart; their blends are not."""
    chance, depth = torch.rand(2, len(images), 1, 1, 1, generator=generator).to(images.device)
    blends = images.lerp(images.roll(1, 0), (chance < share) * depth / 2)
    return blends.contiguous(memory_format=torch.channels_last)
