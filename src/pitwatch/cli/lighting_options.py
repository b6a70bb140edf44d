"""`--lighting`, which means the same on every command that has it."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pitwatch.inference.lighting.enhancement import Setting

LightingOption = Annotated[
    str | None,
    typer.Option(
        "--lighting",
        metavar="auto|off|CLIP,GRID",
        help="Enhance pictures first [default: auto for a model with a lighting head, else off].",
    ),
]


def parse_lighting(text: str | None) -> Setting | None:
    from pitwatch.inference.lighting.enhancement import parse_setting

    return None if text is None else parse_setting(text)
