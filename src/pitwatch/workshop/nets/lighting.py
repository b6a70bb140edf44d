"""AEPSM's head (CAP-YOLO, section 3.4): from the backbone's features to an enhancement."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from pitwatch.errors import InputError
from pitwatch.inference.info import LightingInfo
from pitwatch.workshop.nets.graph import Graph

_LEAST_VARIANCE = 1e-4  # a dead channel has none, and no logarithm


class LightingHead(nn.Module):
    """Gives each candidate a probability. Its weights suit only the network that it was made on."""

    def __init__(self, graph: Graph, info: LightingInfo) -> None:
        super().__init__()
        self.info = info
        channels = sum(graph.shapes[name].channels for name in info.layers)
        self.linear = nn.Linear(2 * channels, len(info.candidates))
        self.requires_grad_(False)

    def forward(self, features: Mapping[str, Tensor]) -> Tensor:
        return torch.softmax(self.linear(pooled(features, self.info.layers)), dim=1)


def pooled(features: Mapping[str, Tensor], layers: Sequence[str]) -> Tensor:
    """(batch, 2 * channels): how strongly each channel responds, and how unevenly."""
    parts = []
    for name in layers:
        mean = features[name].mean((2, 3), keepdim=True)
        variance = (features[name] - mean).square().mean((2, 3))
        parts += [mean.flatten(1), (variance + _LEAST_VARIANCE).log()]
    return torch.cat(parts, dim=1)


def head_from(
    graph: Graph, info: LightingInfo, tensors: Mapping[str, Tensor], path: Path
) -> LightingHead:
    """The head with the weights read from `path`."""
    try:
        head = LightingHead(graph, info)
        head.load_state_dict(dict(tensors))
    except KeyError, RuntimeError:
        raise InputError(f"The lighting head in {path} does not fit its network.") from None
    return head
