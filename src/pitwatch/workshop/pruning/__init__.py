"""Channel pruning: a criterion's scores, a real cut, and recovery."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pitwatch.datasets import Dataset, load_dataset
from pitwatch.errors import InputError, suggest
from pitwatch.workshop.nets import rewrites
from pitwatch.workshop.nets.loading import load_model
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.pruning.criteria import CRITERIA, Criterion
from pitwatch.workshop.pruning.cutting import cut, require_cuttable
from pitwatch.workshop.pruning.learnt import PAPERS_GATES, QUICK_GATES, Study
from pitwatch.workshop.pruning.report import Measured, draw_channels, measured
from pitwatch.workshop.pruning.target import Kind, Target
from pitwatch.workshop.pruning.widths import MULTIPLE, Scores, narrowest
from pitwatch.workshop.training import training_data
from pitwatch.workshop.training.hardware import Hardware, training_hardware
from pitwatch.workshop.training.loop import fit, fit_stage
from pitwatch.workshop.training.recipe import Recipe
from pitwatch.workshop.training.run import already_there, require_checkpoint_name

# A cut disturbs every layer, so all of them learn, at the full rate.
RECOVERY = Recipe(epochs=10, backbone_rate=1)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Give one of `ratio`, the share of channels to cut, and `flops`, the share to keep."""

    criterion: str = "taylor"
    ratio: float | None = None
    flops: float | None = None
    recovery: Recipe = RECOVERY
    score_epochs: int = 3  # for the criteria that train
    papers_gates: bool = False  # train attention by CAP-YOLO's own schedule
    group: int = 2  # for group-l1
    separable: bool = False
    past_limit: bool = False  # for the criteria that cut at one threshold

    def __post_init__(self) -> None:
        if self.criterion not in CRITERIA:
            hint = suggest(self.criterion, CRITERIA)
            raise InputError(f"There is no criterion '{self.criterion}'. {hint}")
        given = [share for share in (self.ratio, self.flops) if share is not None]
        if len(given) != 1 or not 0 < given[0] < 1:
            raise InputError(
                "Give one of --ratio (the share of channels to cut) and --flops (the share of "
                "FLOPs to keep), between 0 and 1."
            )

    def target_for(self, model: Model) -> Target:
        """Refuses what no scores could reach."""
        graph = model.network.graph
        require_cuttable(graph)
        groups = CRITERIA[self.criterion].groups(graph)
        share = self.ratio or self.flops or 0
        kind: Kind = "ratio" if self.ratio else "flops"
        target = Target(kind, share, graph, groups, self.separable, self.past_limit)
        deepest = target.graph_with(graph, narrowest(groups))
        target.require_within(deepest, f"every layer keeps at least {MULTIPLE} channels")
        return target

    def study(self, dataset: Dataset, hardware: Hardware, result: Path) -> Study:
        gates = PAPERS_GATES if self.papers_gates else QUICK_GATES
        return Study(dataset, self.recovery, hardware, result, self.score_epochs, self.group, gates)


def prune(
    source: Path,
    data: Sequence[Path],
    result: Path,
    plan: Plan,
    *,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
) -> list[Measured] | None:
    """Write the pruned model, and measure it before and after. See `fit` for None."""
    require_checkpoint_name(result)
    model, dataset = model_and_data(source, data, plan, classes, aliases)
    pruned = prune_model(model, dataset, result, plan)
    return measured([model, pruned], dataset) if pruned else None


def model_and_data(
    source: Path,
    data: Sequence[Path],
    plan: Plan,
    classes: Sequence[str] | None,
    aliases: Mapping[str, str] | None,
) -> tuple[Model, Dataset]:
    model = load_model(source)
    model.info.class_ids(classes or ())
    dataset = training_data(data, classes or _shared_classes(model, data, aliases), aliases)
    model = rewrites.with_classes(model, dataset.classes)
    return model.changed(size=plan.recovery.size or model.info.size), dataset


def prune_model(model: Model, dataset: Dataset, result: Path, plan: Plan) -> Model | None:
    criterion, target, recovery = CRITERIA[plan.criterion], plan.target_for(model), plan.recovery
    if result.exists() and not result.with_suffix(".run").is_dir():  # known before any scoring
        raise already_there(result)
    with training_hardware() as hardware:
        study = plan.study(dataset, hardware, result)
        model = criterion.prepare(model, study)
        while True:
            scores = criterion.score(model, criterion.groups(model.network.graph), study)
            model = hardware.from_first(cut_once(model, criterion, scores, target))
            share = replace(target, kind="flops").reached_by(model.network.graph)
            step = f"Pruned by {plan.criterion} to {share:.0%} of its FLOPs, then trained"
            step += f" for {recovery.epochs} epochs"
            if not criterion.repeats or target.is_met_by(model.network.graph):
                break
            model = fit_stage(model, dataset, recovery, result, step)
        pruned = fit(model, dataset, recovery, result, step)
    if pruned:
        picture = result.with_suffix(".run") / "channels.png"
        draw_channels(target.original, pruned.network.graph, picture)
    return pruned


def cut_once(model: Model, criterion: Criterion, scores: Scores, target: Target) -> Model:
    graph = model.network.graph
    kept = {
        group: scores[group].topk(width).indices
        for group, width in criterion.widths(graph, scores, target).items()
        if width < group.width
    }
    network = cut(model.network, kept)
    if target.separable:
        network = rewrites.separable(network, [name for group in kept for name in group.convs])
    return model.changed(network)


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
