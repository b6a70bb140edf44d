from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pitwatch.cli import options, training_options
from pitwatch.cli.training_options import overridden
from pitwatch.errors import InputError

if TYPE_CHECKING:
    from pitwatch.workshop.compress import Outcome
    from pitwatch.workshop.pruning import Plan


def command(
    model: options.ModelArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The .onnx file to write.")],
    data: Annotated[
        list[Path] | None,
        typer.Option("--data", metavar="DATA", help="A labelled set. Repeat it to join sets."),
    ] = None,
    speedup: Annotated[
        float | None,
        typer.Option(help="Times the speed of the uncut model in INT8 [default: the most found]."),
    ] = None,
    max_drop: Annotated[
        float | None, typer.Option(help="Points of mAP50 that may be lost [default: 1].")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="The time limit [default: 30].")] = None,
    footage: Annotated[
        list[Path] | None,
        typer.Option(help="Unlabelled: a video, or a folder of videos or images. Repeatable."),
    ] = None,
    teacher: Annotated[
        Path | None, typer.Option(help="A larger model to learn from [default: MODEL].")
    ] = None,
    unbounded: Annotated[
        str | None, typer.Option(metavar="A,B", help="Classes that --max-drop does not judge.")
    ] = None,
    lighting: Annotated[bool, typer.Option("--lighting", help="Add AEPSM's head.")] = False,
    classes: options.ClassesOption = None,
    alias: options.AliasOption = None,
    size: options.SizeOption = None,
    seed: training_options.SeedOption = 0,
    as_json: options.JsonOption = False,
    recipe: Annotated[
        Literal["default", "cap-yolo", "cm-yolov8"],
        typer.Option(help="The options below are for the papers' recipes."),
    ] = "default",
    ratio: training_options.RatioOption = None,
    flops: training_options.FlopsOption = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Of each training.")] = None,
    score_epochs: training_options.ScoreEpochsOption = None,
    papers_gates: training_options.PapersGatesOption = False,
    past_limit: training_options.PastLimitOption = False,
    group: training_options.GroupOption = None,
    batch: training_options.BatchOption = None,
    rate: training_options.RateOption = None,
) -> None:
    """Make a trained model several times as fast, within a loss that you set."""
    chosen, aliases = options.parse_classes(classes), options.parse_aliases(alias)
    target = {"speedup": speedup, "max_drop": max_drop, "minutes": minutes}
    depth = {"ratio": ratio, "flops": flops}
    scoring = {"score_epochs": score_epochs, "papers_gates": papers_gates or None, "group": group}
    scoring["past_limit"] = past_limit or None
    training = {"epochs": epochs, "batch": batch, "rate": rate}
    if recipe == "default":
        _refuse(depth | scoring | training, "is for --recipe cap-yolo or cm-yolov8")
        from pitwatch.workshop.compress import Goal, MissedTargetError, compress

        free = tuple(options.parse_classes(unbounded) or ())
        goal = Goal(unbounded=free, size=options.parse_size(size), lighting=lighting, seed=seed)
        sources: dict[str, Any] = {"footage": footage or (), "teacher": teacher, "aliases": aliases}
        try:
            outcome = compress(
                model, data or (), output, overridden(goal, **target), classes=chosen, **sources
            )
        except MissedTargetError as missed:
            _show(missed.outcome, as_json)
            raise
        _show(outcome, as_json)
        if not as_json:
            print(f"Wrote {output}, its checkpoint, and {output.with_suffix('.report.html')}.")
        return

    others = {"footage": footage, "teacher": teacher, "unbounded": unbounded}
    _refuse(target | others, "is for the default recipe; a paper's takes --ratio or --flops")
    if not data:
        raise InputError(f"--recipe {recipe} trains on labels. Give them with --data.")
    from pitwatch.workshop.compress.papers import compress_as_paper, papers_plan

    plan = _changed(papers_plan(recipe, group or 2), depth, scoring)
    recovery = overridden(plan.recovery, size=options.parse_size(size), seed=seed, **training)
    plan = overridden(plan, recovery=recovery)
    if rows := compress_as_paper(
        model, data, output, recipe, plan, classes=chosen, aliases=aliases, lighting=lighting
    ):
        training_options.print_before_and_after(rows, as_json)
        if not as_json:
            print(f"\nWrote {output} in INT8, and its checkpoint.")


def _refuse(given: dict[str, Any], why: str) -> None:
    for name, value in given.items():
        if value is not None:
            raise InputError(f"--{name.replace('_', '-')} {why}.")


def _changed(plan: Plan, depth: dict[str, Any], scoring: dict[str, Any]) -> Plan:
    from dataclasses import replace

    is_given = any(share is not None for share in depth.values())
    return overridden(replace(plan, **depth) if is_given else plan, **scoring)


def _show(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        options.print_json(outcome.to_json())
        return
    options.print_table(
        ("" if outcome.is_labelled else "Agreement", "Boxes", "Before", "After", "May lose"),
        (
            (one.name, one.boxes, f"{one.before:.1f}", f"{one.after:.1f}", _limit(one.allowed))
            for one in outcome.changes
        ),
    )
    print(f"\n{outcome.summary}")


def _limit(allowed: float | None) -> str:
    return "" if allowed is None else f"{allowed:g}"
