"""Criteria: each scores every channel of some groups, and the lowest go first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from pitwatch.workshop.nets.graph import Graph
from pitwatch.workshop.nets.groups import Group, lone_groups, prunable_groups
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.network import Network
from pitwatch.workshop.pruning import learnt
from pitwatch.workshop.pruning.learnt import Study
from pitwatch.workshop.pruning.target import Target, Widths
from pitwatch.workshop.pruning.widths import Scores, below_the_mean, by_threshold, evenly


@dataclass(frozen=True)
class Criterion:
    score: Callable[[Model, Sequence[Group], Study], Scores]
    groups: Callable[[Graph], list[Group]] = prunable_groups
    widths: Callable[[Graph, Scores, Target], Widths] = evenly
    # Training that the detector itself needs before it can be scored.
    prepare: Callable[[Model, Study], Model] = lambda model, _: model
    repeats: bool = False  # prunes and recovers again, until the target is met


def l1_norms(network: Network, group: Group) -> Tensor:
    """Of the filters that make each channel (Li et al., 2017; CM-YOLOv8's equation 3)."""
    filters = [network.unit(name).filters.flatten(1) for name in group.convs]
    return torch.cat(filters, dim=1).abs().sum(1)


def relative_to_bundle(norms: Tensor, bundle: int) -> Tensor:
    """Each norm over the mean of its `bundle` neighbours, which is equation 4's threshold."""
    return torch.cat([part / part.mean().clamp(min=1e-30) for part in torch.split(norms, bundle)])


def _l1(model: Model, groups: Sequence[Group], study: Study) -> Scores:
    return {group: l1_norms(model.network, group) for group in groups}


def _grouped_l1(model: Model, groups: Sequence[Group], study: Study) -> Scores:
    norms = _l1(model, groups, study)
    return {group: relative_to_bundle(one, study.bundle) for group, one in norms.items()}


def _norm_scale(model: Model, groups: Sequence[Group], study: Study) -> Scores:
    weights = model.network.state_dict()
    return {group: weights[f"units.{group.convs[0]}.norm.weight"].abs() for group in groups}


def _random(model: Model, groups: Sequence[Group], study: Study) -> Scores:
    generator = torch.Generator().manual_seed(study.recipe.seed)
    return {group: torch.rand(group.width, generator=generator) for group in groups}


CRITERIA = {
    **{
        block: Criterion(partial(learnt.mean_gates, block), lone_groups, by_threshold)
        for block in ("dcam", "se", "bam", "cbam")
    },
    "bn-scale": Criterion(_norm_scale, lone_groups, by_threshold, learnt.with_sparse_norms),
    "group-l1": Criterion(_grouped_l1, widths=below_the_mean, repeats=True),
    "l1": Criterion(_l1),
    "taylor": Criterion(learnt.taylor),
    "random": Criterion(_random),
}
