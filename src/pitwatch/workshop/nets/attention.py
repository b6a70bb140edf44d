"""CAP-YOLO's attention block, DCAM, and the four that the paper compares it with.

Each is scaled to start as the identity: a trained detector with every layer halved by a sigmoid
finds nothing, and gives no useful gradient.
"""

import math
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pitwatch.workshop.nets.graph import Block

_REDUCTION = 16  # of the bottlenecks in SE, BAM and CBAM


class ChannelGate(nn.Sigmoid):
    """Gives (batch, channels, 1, 1): a block's opinion of each channel. SGE has none."""


def _silent(layer: nn.Conv2d | nn.GroupNorm) -> nn.Module:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def _hidden(channels: int) -> int:
    return max(4, channels // _REDUCTION)


def _bottleneck(channels: int) -> nn.Module:
    hidden = _hidden(channels)
    return nn.Sequential(
        nn.Conv2d(channels, hidden, 1), nn.ReLU(), _silent(nn.Conv2d(hidden, channels, 1))
    )


def _mean(features: Tensor) -> Tensor:
    return features.mean((2, 3), keepdim=True)


def _most(features: Tensor) -> Tensor:
    return features.amax((2, 3), keepdim=True)


class Dcam(nn.Module):
    """Equations 1 to 7. Convolutions are depthwise, so channels meet only in GroupNorm."""

    def __init__(self, channels: int) -> None:
        super().__init__()

        def conv(kernel: int) -> nn.Conv2d:
            return nn.Conv2d(channels, channels, kernel, padding=kernel // 2, groups=channels)

        def norm() -> nn.GroupNorm:
            return nn.GroupNorm(math.gcd(4, channels), channels)

        self.conv1, self.conv2, self.conv3, self.conv4, self.conv5 = map(conv, (3, 1, 1, 3, 1))
        self.mixed_norm, self.most_norm, self.mean_norm = norm(), norm(), norm()
        self.last_norm = _silent(norm())
        self.gate = ChannelGate()

    def forward(self, features: Tensor) -> Tensor:
        first = self.conv1(features)
        # Rounding up keeps the last row of a map with an odd side.
        most, mean = (pool(first, 2, ceil_mode=True) for pool in (F.max_pool2d, F.avg_pool2d))
        third = self.conv4(self.mixed_norm(self.conv2(most) + self.conv3(mean)))
        fourth = self.most_norm(_most(third)) + self.mean_norm(_mean(third))
        return cast(Tensor, features * (2 * self.gate(self.last_norm(self.conv5(fourth)))))


class Se(nn.Module):
    """Squeeze and excitation (Hu et al., 2018)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.excite, self.gate = _bottleneck(channels), ChannelGate()

    def forward(self, features: Tensor) -> Tensor:
        return cast(Tensor, features * (2 * self.gate(self.excite(_mean(features)))))


class Bam(nn.Module):
    """Park et al., 2018: a channel branch and a dilated spatial branch, added."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = _hidden(channels)
        self.by_channel, self.gate = _bottleneck(channels), ChannelGate()
        self.by_place = nn.Sequential(
            *(nn.Conv2d(channels, hidden, 1), nn.ReLU()),
            *(nn.Conv2d(hidden, hidden, 3, padding=4, dilation=4), nn.ReLU()),
            *(nn.Conv2d(hidden, hidden, 3, padding=4, dilation=4), nn.ReLU()),
            _silent(nn.Conv2d(hidden, 1, 1)),
        )

    def forward(self, features: Tensor) -> Tensor:
        by_channel = self.by_channel(_mean(features))
        self.gate(by_channel)  # only for those who listen to it: the branches share one sigmoid
        return features * (1 + torch.sigmoid(by_channel + self.by_place(features))) / 1.5


class Cbam(nn.Module):
    """Woo et al., 2018, in CAP-YOLO's order: places first, then channels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.by_place = _silent(nn.Conv2d(2, 1, 7, padding=3))
        self.by_channel, self.gate = _bottleneck(channels), ChannelGate()

    def forward(self, features: Tensor) -> Tensor:
        summary = torch.cat([features.mean(1, keepdim=True), features.amax(1, keepdim=True)], 1)
        features = features * (2 * torch.sigmoid(self.by_place(summary)))
        logits = self.by_channel(_mean(features)) + self.by_channel(_most(features))
        return cast(Tensor, features * (2 * self.gate(logits)))


class Sge(nn.Module):
    """Spatial group-wise enhance (Li et al., 2019): favours places like their group's mean."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        groups = math.gcd(8, channels)
        self._grouped = (groups, channels // groups)
        self.norm = _silent(nn.GroupNorm(groups, groups))

    def forward(self, features: Tensor) -> Tensor:
        batch, channels, height, width = features.shape
        grouped = features.reshape(batch, *self._grouped, height, width)
        likeness = (grouped * grouped.mean((3, 4), keepdim=True)).sum(2)
        gates = 2 * torch.sigmoid(self.norm(likeness))
        return (grouped * gates[:, :, None]).reshape(batch, channels, height, width)


BLOCKS: dict[Block, type[nn.Module]] = {
    "dcam": Dcam,
    "se": Se,
    "bam": Bam,
    "cbam": Cbam,
    "sge": Sge,
}


def listen_to_gates(network: nn.Module) -> dict[str, Tensor]:
    """A dict that each forward pass fills with (batch, channels) gates, by convolution."""
    heard: dict[str, Tensor] = {}
    for path, module in network.named_modules():
        if isinstance(module, ChannelGate):
            name = path.split(".")[1]
            module.register_forward_hook(
                lambda _, __, gates, name=name: heard.__setitem__(name, gates.flatten(1).float())
            )
    return heard
