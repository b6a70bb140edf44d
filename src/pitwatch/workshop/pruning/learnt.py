"""Scores that come from the data: attention's gates, sparse BatchNorm scales, and gradients."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor

from pitwatch.datasets import Dataset
from pitwatch.progress import track
from pitwatch.workshop.nets.attention import listen_to_gates
from pitwatch.workshop.nets.graph import Block
from pitwatch.workshop.nets.groups import Group
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.rewrites import with_attention
from pitwatch.workshop.pruning.widths import Scores
from pitwatch.workshop.training.batches import Batches, Targets
from pitwatch.workshop.training.hardware import Hardware
from pitwatch.workshop.training.learner import loss_for
from pitwatch.workshop.training.loop import fit_stage
from pitwatch.workshop.training.recipe import PRESETS, Augmentation, Recipe

PAPERS_GATES = replace(PRESETS["cap-yolo"], size=None, attention_only=True, validate=False)
# The paper's schedule is for 50,000 steps. In a few hundred, its gates rank worse than chance.
QUICK_GATES = replace(PAPERS_GATES, optimiser="adamw", rate=0.03, decay="linear", sparsity=0.05)
# CBAM reads each channel's greatest value, unnormalised. Any faster, all its gates shut for good.
_CBAM_RATE = 0.003
NORM_SPARSITY = 0.01
_TAYLOR_BATCHES = 16
_UNCHANGED = Augmentation(mosaic=0, flip=0, zoom=0, colour=0, noise=0, mine=0)


@dataclass(frozen=True)
class Study:
    """What a criterion may use besides the model."""

    dataset: Dataset
    recipe: Recipe  # of the recovery
    hardware: Hardware
    result: Path  # what it trains is kept in this file's run folder
    epochs: int  # for a criterion that trains
    bundle: int  # CM-YOLOv8's "group"
    gates: Recipe = QUICK_GATES

    def batches(self, model: Model, most: int | None = None) -> Iterator[tuple[Tensor, Targets]]:
        """The training images as they are."""
        recipe = replace(self.recipe, augmentation=_UNCHANGED)
        alone = replace(self.hardware, rank=0, processes=1)
        batches = Batches(self.dataset.train, recipe, alone)
        count = min(most or batches.per_epoch, batches.per_epoch)
        size = model.info.size.rounded_up(model.info.stride)
        return track(islice(batches.of_epoch(0, size), count), "Scoring channels", count)


def trained_gates(block: Block, model: Model, groups: Sequence[Group], study: Study) -> Model:
    """The detector, exactly as it was, with a trained `block` after each group."""
    seed, batch = study.recipe.seed, study.recipe.batch
    torch.manual_seed(seed)
    gated = with_attention(model, block, [group.convs[0] for group in groups])
    recipe = replace(study.gates, epochs=study.epochs, seed=seed, batch=batch)
    if block == "cbam":
        recipe = replace(recipe, rate=min(recipe.rate, _CBAM_RATE))
    return fit_stage(gated, study.dataset, recipe, study.result, f"Trained {block} blocks")


@torch.no_grad()
def gates_over(gated: Model, study: Study) -> dict[str, Tensor]:
    """CAP-YOLO's importance (equation 9): each gate's mean over the training images."""
    network = copy.deepcopy(gated.network).to(study.hardware.device).eval()
    heard, count = listen_to_gates(network), len(study.dataset.train)
    sums: dict[str, Tensor] = {}
    left = count
    for images, _ in study.batches(gated):
        network(images[:left])  # the last batch is filled with repeats
        left -= len(images)
        sums = {name: gates.sum(0).cpu() + sums.get(name, 0) for name, gates in heard.items()}
    return {name: total / count for name, total in sums.items()}


def mean_gates(block: Block, model: Model, groups: Sequence[Group], study: Study) -> Scores:
    means = gates_over(trained_gates(block, model, groups, study), study)
    return {group: means[group.convs[0]] for group in groups}


def with_sparse_norms(model: Model, study: Study) -> Model:
    """Network slimming (Liu et al., 2017), as SlimYOLOv3 uses it."""
    recipe = replace(
        study.recipe, epochs=study.epochs, sparsity=NORM_SPARSITY, grow=False, validate=False
    )
    return fit_stage(model, study.dataset, recipe, study.result, "Trained for sparse norms")


def taylor(model: Model, groups: Sequence[Group], study: Study) -> Scores:
    """How far each image's loss would move, to first order, without the channel.

    Molchanov et al., 2019: the squared gradient of a gate of 1 on the channel.
    """
    device = study.hardware.device
    network = copy.deepcopy(model.network).to(device).eval().requires_grad_(False)
    loss = loss_for(network.graph, study.recipe).to(device)
    gates: dict[Group, Tensor] = {}
    for group in groups:
        for name in group.convs:
            network.unit(name).register_forward_hook(lambda _, __, out, g=group: out * gates[g])
    scores = {group: torch.zeros(group.width) for group in groups}
    for images, targets in study.batches(model, _TAYLOR_BATCHES):
        for group in groups:
            gates[group] = images.new_ones(len(images), group.width, 1, 1, requires_grad=True)
        total = torch.stack(list(loss(network(images), targets).values())).sum()
        gradients = torch.autograd.grad(total, list(gates.values()), materialize_grads=True)
        for group, gradient in zip(groups, gradients, strict=True):
            scores[group] += gradient.flatten(1).square().sum(0).cpu()
    return scores
