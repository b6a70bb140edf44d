from typing import Annotated

import typer

from pitwatch.cli import options
from pitwatch.cli.training_options import (
    BatchOption,
    CheckpointOption,
    RateOption,
    SeedOption,
    overridden,
)


def command(
    model: options.ModelArgument,
    data: options.DataOption,
    output: CheckpointOption,
    criterion: Annotated[str, typer.Option(help="How channels are ranked: l1 or random.")] = "l1",
    ratio: Annotated[float | None, typer.Option(help="The share of channels to cut.")] = None,
    flops: Annotated[float | None, typer.Option(help="The share of FLOPs to keep.")] = None,
    epochs: Annotated[int, typer.Option(min=0, help="Of recovery; 0 skips it.")] = 10,
    classes: options.ClassesOption = None,
    alias: options.AliasOption = None,
    size: options.SizeOption = None,
    batch: BatchOption = None,
    rate: RateOption = None,
    seed: SeedOption = 0,
) -> None:
    """Cut channels out of a model, and train it to recover."""
    from pitwatch.workshop.pruning import RECOVERY, prune

    recovery = overridden(
        RECOVERY, epochs=epochs, size=options.parse_size(size), batch=batch, rate=rate, seed=seed
    )
    pruned = prune(
        model,
        data,
        output,
        recovery,
        criterion=criterion,
        ratio=ratio,
        flops=flops,
        classes=options.parse_classes(classes),
        aliases=options.parse_aliases(alias),
    )
    if pruned is None:
        return
    options.print_table(
        ("", "Parameters", "GFLOPs", "mAP50", "mAP50-95"),
        (
            (name, f"{info.parameters:,}", f"{info.gflops:.2f}", *(f"{m:.3f}" for m in scores))
            for name, info, *scores in (
                (
                    "Before",
                    pruned.before.info,
                    pruned.score_before.map50,
                    pruned.score_before.map50_95,
                ),
                ("After", pruned.after.info, pruned.score_after.map50, pruned.score_after.map50_95),
            )
        ),
    )
    print(f"Wrote {output}.")
