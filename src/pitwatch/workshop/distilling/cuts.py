"""Which channels go next: those that matter least for the time that they cost."""

import numpy as np
import torch
from torch import Tensor

from pitwatch.workshop.distilling.cost import Doubles, Work
from pitwatch.workshop.nets.graph import Graph
from pitwatch.workshop.nets.groups import Group, prunable_groups
from pitwatch.workshop.nets.network import Network
from pitwatch.workshop.pruning.cutting import cut, lost_with
from pitwatch.workshop.pruning.widths import MULTIPLE, Scores, narrowest

_LARGEST_BLOCK = 2  # convolutions
# AVX-512 writes 16 channels at a time, and the box that runs the model may have it.
_WIDE, _WIDE_MULTIPLE = 32, 16


class Importance:
    """The squared gradient of a gate on each channel (Molchanov et al., 2019), summed over steps.

    A gate's gradient follows from those of the weights that scale the channel, so it is free.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        device = next(network.parameters()).device
        groups = prunable_groups(network.graph)
        self._sums = {group: torch.zeros(group.width, device=device) for group in groups}

    @torch.no_grad()
    def note_gradients(self) -> None:
        for group, total in self._sums.items():
            units = map(self._network.unit, group.convs)
            weights = [one for unit in units for one in (unit.norm or unit.conv).parameters()]
            parts = [
                (one * one.grad).reshape(group.width, -1) for one in weights if one.grad is not None
            ]
            total += torch.cat(parts, dim=1).sum(1).square().nan_to_num(0, 0)  # fp16 may overflow

    @property
    def scores(self) -> Scores:
        return {group: total.cpu() for group, total in self._sums.items()}


def cheapest_cut(
    graph: Graph, scores: Scores, prices: Doubles, saving: float, drop_blocks: bool
) -> tuple[dict[Group, Tensor], float]:
    """The channels to keep, and what that saves: `saving` or just over, unless too few remain."""
    work = Work(graph)
    columns = {group: [work.names.index(name) for name in group.convs] for group in scores}
    ranked = {group: one.sort(descending=True) for group, one in scores.items()}
    widths, saved = work.widths, 0.0
    droppable = {group for group in scores if drop_blocks and _is_a_block(graph, group)}

    def cost(of: Doubles) -> Doubles:
        return np.asarray(work.at(of).sum(axis=-2) @ prices)

    while saved < saving:
        now = {group: int(widths[own[0]]) for group, own in columns.items()}
        steps = [
            (group, _narrower(width))
            for group, width in now.items()
            if _narrower(width) or (width and group in droppable)
        ]
        if not steps:
            break
        options = np.tile(widths, (len(steps), 1))
        for option, (group, width) in zip(options, steps, strict=True):
            option[columns[group]] = width
        savings = np.maximum(cost(widths) - cost(options), 1e-12)
        losses = [
            float(ranked[group].values[width : now[group]].sum()) * _caution(group, width)
            for group, width in steps
        ]
        best = int(np.argmin(losses / savings))
        widths, saved = options[best], saved + savings[best]
        if not steps[best][1]:
            droppable.clear()  # two blocks may be each other's only way round
    kept = {group: ranked[group].indices[: int(widths[own[0]])] for group, own in columns.items()}
    return {group: one for group, one in kept.items() if len(one) < group.width}, saved


def narrowest_network(network: Network) -> Network:
    """Of no use, but as fast as cutting can make it."""
    widths = narrowest(prunable_groups(network.graph))
    return cut(network, {group: torch.arange(width) for group, width in widths.items()})


def _caution(group: Group, width: int) -> float:
    """Scores are for one channel at a time, and understate the loss of many together."""
    return (group.width / max(width, MULTIPLE / 2)) ** 2


def _narrower(width: int) -> int:
    multiple = _WIDE_MULTIPLE if width > _WIDE else MULTIPLE
    return max(0, width - 1) // multiple * multiple


def _is_a_block(graph: Graph, group: Group) -> bool:
    """A short side branch that is already as narrow as it can be."""
    if group.width > MULTIPLE or len(group.convs) > 1:
        return False
    lost = lost_with(graph, group)
    return len(lost) <= _LARGEST_BLOCK and not lost.intersection(graph.outputs)
