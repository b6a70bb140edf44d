from typing import Annotated

import typer

from pitwatch.cli import options, training_options


def command(
    model: options.ModelArgument,
    data: options.DataOption,
    output: training_options.CheckpointOption,
    criterion: Annotated[
        str,
        typer.Option(help="dcam, se, bam, cbam, bn-scale, group-l1, l1, taylor or random."),
    ] = "taylor",
    ratio: training_options.RatioOption = None,
    flops: training_options.FlopsOption = None,
    epochs: Annotated[int, typer.Option(min=0, help="Of recovery; 0 skips it.")] = 10,
    score_epochs: training_options.ScoreEpochsOption = 3,
    papers_gates: training_options.PapersGatesOption = False,
    past_limit: training_options.PastLimitOption = False,
    group: training_options.GroupOption = 2,
    separable: Annotated[
        bool, typer.Option("--separable", help="Make the layers that are cut depthwise separable.")
    ] = False,
    classes: options.ClassesOption = None,
    alias: options.AliasOption = None,
    size: options.SizeOption = None,
    batch: training_options.BatchOption = None,
    rate: training_options.RateOption = None,
    seed: training_options.SeedOption = 0,
) -> None:
    """Cut channels out of a model, and train it to recover."""
    from pitwatch.workshop.pruning import RECOVERY, Plan, prune

    recovery = training_options.overridden(
        RECOVERY, epochs=epochs, size=options.parse_size(size), batch=batch, rate=rate, seed=seed
    )
    plan = Plan(
        criterion=criterion,
        ratio=ratio,
        flops=flops,
        recovery=recovery,
        papers_gates=papers_gates,
        separable=separable,
        past_limit=past_limit,
    )
    plan = training_options.overridden(plan, score_epochs=score_epochs, group=group)
    chosen, aliases = options.parse_classes(classes), options.parse_aliases(alias)
    if rows := prune(model, data, output, plan, classes=chosen, aliases=aliases):
        training_options.print_before_and_after(rows)
        print(f"\nWrote {output}. Its channels are drawn in {output.with_suffix('.run')}.")
