"""Overlap between paired boxes, and the two losses built on it."""

import math

import torch
from torch import Tensor, nn

_TINY = 1e-7


def paired_iou(first: Tensor, second: Tensor) -> Tensor:
    """Of boxes in the last dimension; the others broadcast."""
    overlap = torch.minimum(first[..., 2:], second[..., 2:]) - torch.maximum(
        first[..., :2], second[..., :2]
    )
    shared = _area(overlap.clamp(min=0))
    return shared / (_area(sides(first)) + _area(sides(second)) - shared + _TINY)


def sides(boxes: Tensor) -> Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def middles(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def _area(width_and_height: Tensor) -> Tensor:
    return width_and_height[..., 0] * width_and_height[..., 1]


def _distance_and_diagonal(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Squared: between the boxes' middles, and across the least box that holds both."""
    hull = torch.maximum(first[:, 2:], second[:, 2:]) - torch.minimum(first[:, :2], second[:, :2])
    return (middles(first) - middles(second)).square().sum(1), hull.square().sum(1) + _TINY


class CompleteIou(nn.Module):
    """Zheng et al., 2020."""

    def forward(self, predicted: Tensor, wanted: Tensor) -> Tensor:
        miss = 1 - paired_iou(predicted, wanted)
        distance, diagonal = _distance_and_diagonal(predicted, wanted)
        angles = [torch.atan2(*(sides(boxes) + _TINY).unbind(1)) for boxes in (predicted, wanted)]
        shape = 4 / math.pi**2 * (angles[0] - angles[1]).square()
        return miss + distance / diagonal + shape * (shape / (miss + shape + _TINY)).detach()


class WiseIou(nn.Module):
    """Version 3 (Tong et al., 2023): most weight on ordinary boxes, little on the extremes."""

    ALPHA, DELTA = 1.9, 3.0  # CM-YOLOv8's
    MOMENTUM = 0.01
    mean_miss: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean_miss", torch.tensor(1.0))

    def forward(self, predicted: Tensor, wanted: Tensor) -> Tensor:
        miss = 1 - paired_iou(predicted, wanted)
        if len(miss):
            self.mean_miss.lerp_(miss.detach().mean(), self.MOMENTUM)
        distance, diagonal = _distance_and_diagonal(predicted, wanted)
        outlierness = miss.detach() / self.mean_miss
        focus = outlierness / (self.DELTA * self.ALPHA ** (outlierness - self.DELTA))
        return focus * torch.exp(distance / diagonal.detach()) * miss
