"""From scores to how many channels each group keeps: evenly, or by either paper's rule."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from pitwatch.errors import InputError
from pitwatch.workshop.nets.graph import Graph
from pitwatch.workshop.nets.groups import Group
from pitwatch.workshop.pruning.target import Target, Widths

# Engines work on blocks of channels, so a width between multiples costs as much as the next one.
MULTIPLE = 8

Scores = dict[Group, Tensor]


def narrowest(groups: Sequence[Group]) -> Widths:
    return {group: min(group.width, MULTIPLE) for group in groups}


def evenly(graph: Graph, scores: Scores, target: Target) -> Widths:
    """Every group loses about the same share, for scores that do not compare between layers."""
    # One step takes one group down one multiple; steps come in order of the share that they keep.
    steps = sorted(
        ((group, width) for group in scores for width in range(MULTIPLE, group.width, MULTIPLE)),
        key=lambda step: -step[1] / step[0].width,
    )
    return _least(graph, target, len(steps), lambda count: dict(steps[:count]))


def ratio_limit(scores: Scores) -> float:
    """CAP-YOLO's P_limit (equation 8): the share of channels below the weakest layer's best."""
    everything = torch.cat(list(scores.values()))
    return int((everything < _weakest_best(scores)).sum()) / len(everything)


def at_the_limit(scores: Scores) -> Widths:
    """The deepest cut that one threshold can make."""
    return _from_threshold(scores, _weakest_best(scores))


def by_threshold(graph: Graph, scores: Scores, target: Target) -> Widths:
    """CAP-YOLO's one threshold for the whole network (equation 10)."""
    ranked, limit = torch.cat(list(scores.values())).sort().values, ratio_limit(scores)

    def cutting(count: int) -> Widths:
        return (
            _from_threshold(scores, ranked[count]) if count < len(ranked) else narrowest([*scores])
        )

    why = (
        f"at a ratio of P_limit = {limit:.3f}, a layer would lose every channel "
        f"(with --past-limit, it keeps its best {MULTIPLE})"
    )
    if target.kind == "ratio":
        if target.value >= limit and not target.past_limit:
            most = max(0, math.ceil(1000 * limit) - 1) / 1000
            raise InputError(
                f"--ratio {target.value:g} is out of reach: {why}. The most is --ratio {most:g}."
            )
        return cutting(int(target.value * len(ranked)))
    if not target.past_limit:
        target.require_within(target.graph_with(graph, at_the_limit(scores)), why)
    return _least(graph, target, len(ranked), cutting)


def below_the_mean(graph: Graph, scores: Scores, target: Target) -> Widths:
    """One pass of CM-YOLOv8, where a score under 1 is below its bundle's mean.

    That halves a layer, so only as many layers as the target needs are touched: first those that
    save the most for the L1 norm that they lose.
    """
    halved = {
        group: min(_rounded(group, int((one >= 1).sum())), (group.width - 1) // MULTIPLE * MULTIPLE)
        for group, one in scores.items()
        if group.width > MULTIPLE
    }

    def loss_for_saving(group: Group) -> float:
        smaller = target.graph_with(graph, {group: halved[group]})
        saved = 2 - smaller.flops_per_pixel / graph.flops_per_pixel
        saved -= smaller.parameters / graph.parameters
        lost = 1 - scores[group].topk(halved[group]).values.sum() / scores[group].sum()
        return float(lost) * len(group.convs) / saved

    order = sorted(halved, key=loss_for_saving)
    return _least(graph, target, len(order), lambda count: {g: halved[g] for g in order[:count]})


def _weakest_best(scores: Scores) -> Tensor:
    return torch.stack([one.max() for one in scores.values()]).min()


def _from_threshold(scores: Scores, threshold: Tensor) -> Widths:
    return {group: _rounded(group, int((one >= threshold).sum())) for group, one in scores.items()}


def _rounded(group: Group, kept: int) -> int:
    if kept == group.width:
        return kept
    return min(group.width, MULTIPLE * max(1, round(kept / MULTIPLE)))


def _least(graph: Graph, target: Target, most: int, cutting: Callable[[int], Widths]) -> Widths:
    """The shallowest of the cuts from 0 to `most` that meets the target, or else the deepest."""

    def is_enough(depth: int) -> bool:
        return target.is_met_by(target.graph_with(graph, cutting(depth)))

    return cutting(bisect_left(range(most), True, key=is_enough))
