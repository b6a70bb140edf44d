"""Options of the commands that train."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from pitwatch.workshop.training.recipe import Recipe

CheckpointOption = Annotated[
    Path, typer.Option("--output", "-o", help="The .safetensors file to write.")
]
BatchOption = Annotated[
    int | None, typer.Option(min=2, max=4096, help="Images in a step, over all processes.")
]
RateOption = Annotated[float | None, typer.Option(min=1e-9, max=10, help="The learning rate.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32, help="The same seed repeats a run.")]


def overridden(recipe: "Recipe", **given: Any) -> "Recipe":
    """`recipe`, with the options that the user gave."""
    return replace(recipe, **{name: value for name, value in given.items() if value is not None})
