"""Everything that decides a training run, and the named presets."""

import math
from dataclasses import dataclass, field
from typing import Literal

from pitwatch.boxes import Size

BoxLoss = Literal["ciou", "wise-iou"]


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """Each is a chance for an image, unless it says otherwise."""

    mosaic: float = 0.5
    flip: float = 0.5
    zoom: float = 0.5  # the scale is from 1 - zoom to 1 + zoom, and what sticks out is cropped
    close_up: float = 0.0  # zoom in on one object instead, as if it had come up to the camera
    colour: float = 1.0
    noise: float = 0.05
    mine: float = 0.04  # for each of darkness, glare, haze, blur and infrared


@dataclass(frozen=True, kw_only=True)
class Recipe:
    epochs: int = 100
    size: Size | None = None  # None: the model's own
    batch: int = 16  # over all processes
    seed: int = 0
    optimiser: Literal["adamw", "sgd"] = "adamw"
    rate: float = 1e-3
    momentum: float = 0.9
    weight_decay: float = 0.05
    decay: Literal["linear", "halving"] = "linear"
    box_loss: BoxLoss = "ciou"
    augmentation: Augmentation = field(default_factory=Augmentation)
    calm_epochs: int = 10  # the last ones have no mosaic; at most 30% of a run
    patience: int = 30  # epochs at full size with no better validation, before stopping
    grow: bool = True  # start on smaller images, which cost less
    # With a trained model: keep its first layers, the dearest to train and the least particular.
    freeze: bool = False
    backbone_rate: float = 0.3  # with a trained model, its backbone's share of `rate`
    attention_only: bool = False  # the detector, BatchNorm's statistics included, stays as it is
    sparsity: float = 0.0  # an L1 penalty: on the gates if `attention_only`, else on norm scales
    validate: bool = True  # if not, the last epoch is kept

    def rate_share(self, step: int, steps_per_epoch: int) -> float:
        """The share of `rate` that a step, counted from 0, uses."""
        steps = self.epochs * steps_per_epoch
        warm_up = min(1.0, (step + 1) / max(1, min(3 * steps_per_epoch, steps // 10, 1000)))
        done = step / steps
        if self.decay == "halving":
            # CAP-YOLO halves every 1,000 steps from 30,000 to 50,000: here, in those proportions.
            return warm_up * 0.5 ** max(0, (50 * step) // steps - 29)
        return warm_up * (1 - 0.99 * done)

    @property
    def first_full_size_epoch(self) -> int:
        return math.floor(0.7 * self.epochs) if self.grow else 0

    def size_at(self, epoch: int, full: Size, stride: int) -> Size:
        share = 1.0
        if epoch < self.first_full_size_epoch:
            share = 0.5 + 0.5 * epoch / self.first_full_size_epoch
        # With fewer than two cells a side, BatchNorm has too little to average at the coarsest.
        width, height = (max(2, round(side * share / stride)) for side in full.rounded_up(stride))
        return Size(width * stride, height * stride)

    def has_mosaic(self, epoch: int) -> bool:
        return epoch < self.epochs - min(self.calm_epochs, round(0.3 * self.epochs))


PRESETS = {
    "default": Recipe(),
    # Section 4.1.3 of the paper.
    "cap-yolo": Recipe(
        size=Size(416, 416),
        optimiser="sgd",
        rate=1e-3,
        momentum=0.9,
        weight_decay=0.05,
        decay="halving",
        augmentation=Augmentation(mosaic=0, zoom=0.3, colour=0, noise=0.5, mine=0),
        grow=False,
        backbone_rate=1,
    ),
    # Table 2 of the paper.
    "cm-yolov8": Recipe(
        epochs=300,
        size=Size(640, 640),
        batch=4,
        optimiser="sgd",
        rate=1e-2,
        momentum=0.937,
        weight_decay=5e-4,
        box_loss="wise-iou",
        augmentation=Augmentation(mosaic=1, noise=0, mine=0),
        grow=False,
        backbone_rate=1,
    ),
}
