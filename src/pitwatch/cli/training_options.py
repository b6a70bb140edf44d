"""Options of the commands that train."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pitwatch.cli.options import print_json, print_table

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from pitwatch.workshop.pruning.report import Measured


CheckpointOption = Annotated[
    Path, typer.Option("--output", "-o", help="The .safetensors file to write.")
]
BatchOption = Annotated[
    int | None, typer.Option(min=2, max=4096, help="Images in a step, over all processes.")
]
RateOption = Annotated[float | None, typer.Option(min=1e-9, max=10, help="The learning rate.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32, help="The same seed repeats a run.")]
RatioOption = Annotated[float | None, typer.Option(help="The share of scored channels to cut.")]
FlopsOption = Annotated[float | None, typer.Option(help="The share of FLOPs to keep.")]
ScoreEpochsOption = Annotated[
    int | None, typer.Option(min=1, help="Of training attention blocks or sparse norms.")
]
PapersGatesOption = Annotated[
    bool,
    typer.Option(
        "--papers-gates", help="Train attention by CAP-YOLO's schedule, which needs many epochs."
    ),
]
PastLimitOption = Annotated[
    bool,
    typer.Option(
        "--past-limit", help="Let one threshold pass P_limit. Each layer keeps 8 channels."
    ),
]
GroupOption = Annotated[
    int | None,
    typer.Option(min=2, max=16, help="Channels that grouped L1 compares: 2 or 4 in the paper."),
]


def print_before_and_after(rows: Sequence[Measured], as_json: bool = False) -> None:
    if as_json:
        print_json(
            {name: row.to_json() for name, row in zip(("before", "after"), rows, strict=True)}
        )
        return
    header = ("", "Precision", "Parameters", "GFLOPs", "Latency, ms", "mAP50", "mAP50-95")
    cells = (
        f"{name} {row.info.precision} {row.info.parameters:,} {row.info.gflops:.2f} "
        f"{row.latency_ms:.1f} {row.map50:.3f} {row.map50_95:.3f}".split()
        for name, row in zip(("Before", "After"), rows, strict=True)
    )
    print_table(header, cells)


def overridden[Settings: DataclassInstance](settings: Settings, **given: Any) -> Settings:
    """`settings`, with the options that the user gave."""
    return replace(settings, **{name: value for name, value in given.items() if value is not None})
