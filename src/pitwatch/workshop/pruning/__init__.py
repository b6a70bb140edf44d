"""Channel pruning: groups from the graph, a criterion, a real cut, and recovery."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from pitwatch.datasets import load_dataset
from pitwatch.errors import InputError, suggest
from pitwatch.evaluation.detections import Evaluation
from pitwatch.workshop.nets.loading import load_model
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.rewrites import with_classes
from pitwatch.workshop.pruning.criteria import CRITERIA
from pitwatch.workshop.pruning.cutting import cut
from pitwatch.workshop.pruning.widths import widths_for_flops, widths_for_ratio
from pitwatch.workshop.training import training_data
from pitwatch.workshop.training.loop import fit
from pitwatch.workshop.training.recipe import Recipe
from pitwatch.workshop.training.run import require_checkpoint_name
from pitwatch.workshop.training.validation import validate

# A cut disturbs every layer, so all of them learn, at the full rate.
RECOVERY = Recipe(epochs=10, freeze=False, backbone_rate=1)


@dataclass(frozen=True)
class Pruned:
    before: Model
    after: Model
    score_before: Evaluation
    score_after: Evaluation


def prune(
    source: Path,
    data: Sequence[Path],
    result: Path,
    recovery: Recipe = RECOVERY,
    *,
    criterion: str = "l1",
    ratio: float | None = None,
    flops: float | None = None,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
) -> Pruned | None:
    """Cut the `ratio` share of channels, or keep the `flops` share of FLOPs; then recover."""
    require_checkpoint_name(result)
    if criterion not in CRITERIA:
        raise InputError(f"There is no criterion '{criterion}'. {suggest(criterion, CRITERIA)}")
    target = flops if ratio is None else ratio
    if target is None or None not in (ratio, flops) or not 0 < target < 1:
        raise InputError(
            "Give one of --ratio (the share of channels to cut) and --flops (the share of FLOPs "
            "to keep), between 0 and 1."
        )
    torch.manual_seed(recovery.seed)
    model = load_model(source)
    model.info.class_ids(classes or ())
    dataset = training_data(data, classes or _shared_classes(model, data, aliases), aliases)
    model = with_classes(model, dataset.classes).changed(size=recovery.size or model.info.size)

    network = model.network
    widths = (widths_for_flops if ratio is None else widths_for_ratio)(network.graph, target)
    kept = {
        group: CRITERIA[criterion](network, group).topk(width).indices
        for group, width in widths.items()
    }
    smaller = model.changed(cut(network, kept))
    share = smaller.info.gflops / model.info.gflops
    step = f"Pruned by {criterion} to {share:.0%} of its FLOPs, then {recovery.epochs} epochs"
    recovered = fit(smaller, dataset, recovery, result, step)
    if recovered is None:
        return None
    before, after = (validate(one, dataset.val, dataset.classes) for one in (model, recovered))
    return Pruned(model, recovered, before, after)


def _shared_classes(
    model: Model, data: Sequence[Path], aliases: Mapping[str, str] | None
) -> list[str]:
    """Recovery would wipe out a class that the data does not show, so none is dropped unasked."""
    labelled = {name.casefold() for name in load_dataset(data, None, aliases).classes}
    names = model.info.classes
    shared = [name for name in names if name.casefold() in labelled]
    if len(shared) < len(names):
        missing = next(name for name in names if name not in shared)
        remedy = f"--classes {','.join(shared)}" if shared else "--alias OLD=NEW"
        raise InputError(
            f"The data does not label {len(names) - len(shared)} of the model's classes, such as "
            f"'{missing}', so pruning would lose them. Add data that does, or give {remedy}."
        )
    return shared
