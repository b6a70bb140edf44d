"""Batches that depend only on the seed and the step, so that a run repeats and resumes exactly."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched

import numpy as np
import torch
from torch import Tensor

from pitwatch.boxes import Size
from pitwatch.datasets import Sample
from pitwatch.parallel import ordered_map
from pitwatch.workshop.training.hardware import Hardware, as_input
from pitwatch.workshop.training.recipe import Recipe
from pitwatch.workshop.training.scenes import Regions, Scene, make_scene


@dataclass(frozen=True)
class Targets:
    """Rows are padded to the batch's longest with empty boxes of no class."""

    boxes: Tensor  # (batch, objects, 4)
    classes: Tensor  # (batch, objects, classes), 0 or 1
    unknown_boxes: Tensor  # (batch, regions, 4)
    unknown_classes: Tensor  # (batch, regions, classes)

    def known_at(self, points: Tensor) -> Tensor:
        """(batch, points, classes): 1 where having no label means that the class is absent."""
        inside = contains(self.unknown_boxes, points).transpose(1, 2).float()
        return (inside @ self.unknown_classes == 0).float()


def contains(boxes: Tensor, points: Tensor) -> Tensor:
    """(batch, boxes, points): whether each point is inside each box."""
    x, y = points.unbind(1)
    left, top, right, bottom = boxes[..., None].unbind(2)
    return (x > left) & (x < right) & (y > top) & (y < bottom)


class Batches:
    """This process's share of each batch."""

    def __init__(self, samples: Sequence[Sample], recipe: Recipe, hardware: Hardware) -> None:
        self._samples, self._recipe, self._hardware = samples, recipe, hardware
        self._share = math.ceil(min(recipe.batch, len(samples)) / hardware.processes)
        self._batch = self._share * hardware.processes
        self.per_epoch = math.ceil(len(samples) / self._batch)

    def of_epoch(self, epoch: int, size: Size, skip: int = 0) -> Iterator[tuple[Tensor, Targets]]:
        recipe, hardware = self._recipe, self._hardware
        chances = recipe.augmentation
        if not recipe.has_mosaic(epoch):
            chances = replace(chances, mosaic=0)
        order = np.random.default_rng([recipe.seed, epoch]).permutation(len(self._samples))

        def scene(slot: int) -> Scene:
            rng = np.random.default_rng([recipe.seed, epoch, slot + 1])
            # The last batch is filled from the epoch's start.
            return make_scene(self._samples, int(order[slot % len(order)]), size, chances, rng)

        first, end = skip * self._batch + hardware.rank, self.per_epoch * self._batch
        scenes = ordered_map(scene, range(first, end, hardware.processes), hardware.loaders)
        for batch in batched(scenes, self._share, strict=True):
            yield collate(batch, hardware.device)


def collate(scenes: Sequence[Scene], device: torch.device) -> tuple[Tensor, Targets]:
    images = as_input(np.stack([scene.image for scene in scenes]), device)
    objects = _padded([scene.objects for scene in scenes], device)
    unknown = _padded([scene.unknown for scene in scenes], device)
    return images, Targets(*objects, *unknown)


def _padded(parts: Sequence[Regions], device: torch.device) -> tuple[Tensor, Tensor]:
    longest = max(1, *(len(part.boxes) for part in parts))
    boxes = np.zeros((len(parts), longest, 4), np.float32)
    classes = np.zeros((len(parts), longest, parts[0].classes.shape[1]), np.float32)
    for row, part in enumerate(parts):
        boxes[row, : len(part.boxes)] = part.boxes
        classes[row, : len(part.boxes)] = part.classes
    return torch.from_numpy(boxes).to(device), torch.from_numpy(classes).to(device)
