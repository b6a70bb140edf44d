"""The one module that runs any graph."""

import copy
from collections.abc import Callable
from functools import partial, reduce
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from pitwatch.workshop.nets.attention import BLOCKS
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
        window = (node.kernel, node.stride, node.kernel // 2)
        self.depthwise = None
        if node.separable:
            self.depthwise = nn.Conv2d(
                input_channels, input_channels, *window, groups=input_channels, bias=False
            )
            window = (1, 1, 0)
        self.conv = nn.Conv2d(input_channels, node.channels, *window, bias=not node.norm)
        self.norm = (
            nn.BatchNorm2d(node.channels, norm_epsilon, _NORM_MOMENTUM) if node.norm else None
        )
        self.activation = _ACTIVATIONS[node.activation]()
        self.attention = BLOCKS[node.attention](node.channels) if node.attention else None

    def forward(self, features: Tensor) -> Tensor:
        for step in (self.depthwise, self.conv, self.norm, self.activation, self.attention):
            features = step(features) if step else features
        return features

    @property
    def filters(self) -> Tensor:
        """(outputs, inputs, kernel, kernel), also for a separable convolution."""
        weight = self.conv.weight.detach()
        return weight * self.depthwise.weight.detach().transpose(0, 1) if self.depthwise else weight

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
        return decode(self.graph, self.features(images))

    def features(self, images: Tensor, last: str | None = None) -> dict[str, Tensor]:
        """The output of every node, by its name; or only as far as the node `last`."""
        features = {INPUT: images}
        for node in self.graph.nodes:
            features[node.name] = self._run(node, [features[name] for name in node.inputs])
            if node.name == last:
                break
        return features

    def _run(self, node: Node, inputs: list[Tensor]) -> Tensor:
        match node:
            case Conv():
                return cast(Tensor, self.units[node.name](inputs[0]))
            case Add():
                total = reduce(torch.add, inputs)
                return total.relu() if node.activation == "relu" else total
            case Concat():
                return torch.cat(inputs, dim=1)
            case Upsample():
                return F.interpolate(inputs[0], scale_factor=2.0)
            case MaxPool():
                return _max_pool(inputs[0], node.kernel, node.stride)

    def folded(self) -> Network:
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
