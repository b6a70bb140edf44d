"""The one module that runs any graph."""

import copy
from collections.abc import Callable
from functools import partial, reduce
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from pitwatch.workshop.nets.graph import (
    INPUT,
    Activation,
    Add,
    Concat,
    Conv,
    Graph,
    MaxPool,
    Node,
    Upsample,
)
from pitwatch.workshop.nets.heads import Prediction, decode

_ACTIVATIONS: dict[Activation, Callable[[], nn.Module]] = {
    "silu": nn.SiLU,
    "leaky": partial(nn.LeakyReLU, 0.1, inplace=True),
    "relu": partial(nn.ReLU, inplace=True),
    "none": nn.Identity,
}
_NORM_MOMENTUM = 0.05


class ConvUnit(nn.Module):
    def __init__(self, node: Conv, input_channels: int, norm_epsilon: float) -> None:
        super().__init__()
        padding = node.kernel // 2
        self.conv = nn.Conv2d(
            input_channels, node.channels, node.kernel, node.stride, padding, bias=not node.norm
        )
        self.norm = (
            nn.BatchNorm2d(node.channels, norm_epsilon, _NORM_MOMENTUM) if node.norm else None
        )
        self.activation = _ACTIVATIONS[node.activation]()

    def forward(self, features: Tensor) -> Tensor:
        features = self.conv(features)
        return cast(Tensor, self.activation(self.norm(features) if self.norm else features))

    def fold_norm(self) -> None:
        if self.norm:
            self.conv, self.norm = fuse_conv_bn_eval(self.conv, self.norm), None


class Network(nn.Module):
    """Takes RGB images from 0 to 1, with sides that are multiples of the graph's stride."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph = graph
        self.units = nn.ModuleDict(
            {
                name: ConvUnit(conv, graph.input_channels(conv), graph.norm_epsilon)
                for name, conv in graph.convs.items()
            }
        )
        self.eval()

    def unit(self, name: str) -> ConvUnit:
        return cast(ConvUnit, self.units[name])

    def forward(self, images: Tensor) -> Prediction:
        features = {INPUT: images}
        for node in self.graph.nodes:
            features[node.name] = self._run(node, [features[name] for name in node.inputs])
        return decode(self.graph, features)

    def _run(self, node: Node, inputs: list[Tensor]) -> Tensor:
        match node:
            case Conv():
                return cast(Tensor, self.units[node.name](inputs[0]))
            case Add():
                return reduce(torch.add, inputs)
            case Concat():
                return torch.cat(inputs, dim=1)
            case Upsample():
                return cast(Tensor, F.interpolate(inputs[0], scale_factor=2.0))
            case MaxPool():
                return _max_pool(inputs[0], node.kernel, node.stride)

    def folded(self) -> "Network":
        """A copy for inference only, with each BatchNorm folded into its convolution."""
        network = copy.deepcopy(self).eval()
        for name in network.units:
            network.unit(name).fold_norm()
        return network.requires_grad_(False)


def _max_pool(features: Tensor, kernel: int, stride: int) -> Tensor:
    if kernel % 2 == 0 and stride == 1:
        # Darknet keeps the size by padding an even window on the right and below.
        return F.max_pool2d(features, kernel, 1, kernel // 2)[..., 1:, 1:]
    return F.max_pool2d(features, kernel, stride, (kernel - 1) // 2)
