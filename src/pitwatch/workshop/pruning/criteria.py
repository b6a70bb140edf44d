"""Criteria: each gives every channel of a group a score, and the lowest go first."""

from collections.abc import Callable

import torch
from torch import Tensor

from pitwatch.workshop.nets.network import Network
from pitwatch.workshop.pruning.groups import Group

Criterion = Callable[[Network, Group], Tensor]


def l1(network: Network, group: Group) -> Tensor:
    """The L1 norm of the filters that make each channel (Li et al., 2017)."""
    filters = [network.unit(name).conv.weight.detach().flatten(1) for name in group.convs]
    return torch.cat(filters, dim=1).abs().sum(1)


def random(network: Network, group: Group) -> Tensor:
    """What any criterion must beat."""
    return torch.rand(group.width)


CRITERIA: dict[str, Criterion] = {"l1": l1, "random": random}
