"""From a trained model to a deployable one, by one paper's steps in that paper's order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pitwatch.workshop.export import checkpoint_beside, export
from pitwatch.workshop.lighting import with_lighting_head
from pitwatch.workshop.nets.checkpoint import save_checkpoint
from pitwatch.workshop.pruning import Plan, model_and_data, prune_model
from pitwatch.workshop.pruning.report import Measured, measured
from pitwatch.workshop.training import with_anchors_from
from pitwatch.workshop.training.hardware import training_hardware
from pitwatch.workshop.training.loop import fit_stage
from pitwatch.workshop.training.recipe import PRESETS

Paper = Literal["cap-yolo", "cm-yolov8"]


def papers_plan(paper: Paper, group: int = 2) -> Plan:
    """At the model's own size, and to the depth of the paper's first row."""
    recovery = replace(PRESETS[paper], size=None, epochs=10)
    if paper == "cap-yolo":
        return Plan(criterion="dcam", ratio=0.4, recovery=recovery)
    flops = (43.7 if group < 4 else 23.1) / 78.9
    return Plan(criterion="group-l1", flops=flops, recovery=recovery, group=group, separable=True)


def compress_as_paper(
    source: Path,
    data: Sequence[Path],
    result: Path,
    paper: Paper,
    plan: Plan,
    *,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    lighting: bool = False,
) -> list[Measured] | None:
    """Write INT8 to `result`, and the pruned checkpoint beside it. Measure before and after."""
    checkpoint = checkpoint_beside(result, source)
    parent, dataset = model_and_data(source, data, plan, classes, aliases)
    plan.target_for(parent)
    model = parent
    with training_hardware():
        if paper == "cm-yolov8":
            model = with_anchors_from(model, dataset, "fit", plan.recovery.seed)
            model = fit_stage(model, dataset, plan.recovery, checkpoint, "Trained with anchors")
        pruned = prune_model(model, dataset, checkpoint, plan)
    if not pruned:
        return None
    if (lighting or paper == "cap-yolo") and not pruned.lighting:
        lit = with_lighting_head(pruned, dataset)
        # The last step names the run, which is how the same command knows its own result.
        save_checkpoint(pruned.with_lighting(lit.lighting), checkpoint)
    export(checkpoint, result, calibration=data)
    return measured([parent, result], dataset)
