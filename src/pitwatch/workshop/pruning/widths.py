"""How many channels each group keeps, for a target."""

import math
from bisect import bisect_left
from collections.abc import Callable

from pitwatch.errors import InputError
from pitwatch.workshop.nets.graph import INPUT, Graph
from pitwatch.workshop.pruning.cutting import narrowed
from pitwatch.workshop.pruning.groups import Group, channel_groups

# Engines work on blocks of channels, so a width between multiples costs as much as the next one.
MULTIPLE = 8

Widths = dict[Group, int]


def widths_for_flops(graph: Graph, share_kept: float) -> Widths:
    def flops(widths: Widths) -> float:
        return narrowed(graph, widths).flops_per_pixel / graph.flops_per_pixel

    widths = _least_cut(graph, lambda widths: flops(widths) <= share_kept)
    if (least := flops(widths)) > share_kept:
        raise InputError(
            f"This model cannot keep only {share_kept:g} of its FLOPs. "
            f"The least is --flops {math.ceil(1000 * least) / 1000:g}."
        )
    return widths


def widths_for_ratio(graph: Graph, share_cut: float) -> Widths:
    def ratio(widths: Widths) -> float:
        return 1 - sum(widths.values()) / max(1, sum(group.width for group in widths))

    widths = _least_cut(graph, lambda widths: ratio(widths) >= share_cut)
    if (most := ratio(widths)) < share_cut:
        raise InputError(
            f"This model cannot lose {share_cut:g} of its channels. "
            f"The most is --ratio {math.floor(1000 * most) / 1000:g}."
        )
    return widths


def _least_cut(graph: Graph, is_enough: Callable[[Widths], bool]) -> Widths:
    """Every group loses about the same share, since scores do not compare between layers.

    The stem is left whole: it is cheap, and everything else is built on it. If no cut is
    enough, this gives the deepest.
    """
    groups = [
        group
        for group in channel_groups(graph)
        if all(INPUT not in graph.convs[name].inputs for name in group.convs)
    ]
    # One step takes one group down one multiple; steps come in order of the share that they keep.
    steps = sorted(
        ((group, width) for group in groups for width in range(MULTIPLE, group.width, MULTIPLE)),
        key=lambda step: -step[1] / step[0].width,
    )

    def after(count: int) -> Widths:
        return {group: group.width for group in groups} | dict(steps[:count])

    return after(bisect_left(range(len(steps)), True, key=lambda count: is_enough(after(count))))
