from pathlib import Path
from typing import Annotated, Literal

import typer

from pitwatch.cli import options, training_options
from pitwatch.cli.training_options import overridden


def command(
    model: options.ModelArgument,
    data: options.DataOption,
    output: Annotated[Path, typer.Option("--output", "-o", help="The .onnx file to write.")],
    recipe: Annotated[Literal["cap-yolo", "cm-yolov8"], typer.Option(help="Whose steps.")],
    ratio: training_options.RatioOption = None,
    flops: training_options.FlopsOption = None,
    epochs: Annotated[int, typer.Option(min=1, help="Of each training.")] = 10,
    score_epochs: training_options.ScoreEpochsOption = 3,
    papers_gates: training_options.PapersGatesOption = False,
    group: training_options.GroupOption = 2,
    classes: options.ClassesOption = None,
    alias: options.AliasOption = None,
    size: options.SizeOption = None,
    batch: training_options.BatchOption = None,
    rate: training_options.RateOption = None,
    seed: training_options.SeedOption = 0,
) -> None:
    """Prune, recover and quantise a trained model, as one of the papers does."""
    from dataclasses import replace

    from pitwatch.workshop.compress import compress, papers_plan

    plan = papers_plan(recipe, group)
    if ratio is not None or flops is not None:
        plan = replace(plan, ratio=ratio, flops=flops)
    given = {"epochs": epochs, "batch": batch, "rate": rate, "seed": seed}
    recovery = overridden(plan.recovery, size=options.parse_size(size), **given)
    plan = replace(plan, recovery=recovery, score_epochs=score_epochs, papers_gates=papers_gates)
    chosen, aliases = options.parse_classes(classes), options.parse_aliases(alias)
    if rows := compress(model, data, output, recipe, plan, classes=chosen, aliases=aliases):
        training_options.print_before_and_after(rows)
        print(f"\nWrote {output} in INT8, and its checkpoint {output.with_suffix('.safetensors')}.")
