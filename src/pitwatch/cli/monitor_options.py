"""Options of the commands that speak to a running monitor."""

from pathlib import Path
from typing import Annotated

import typer

USUAL_SITE = Path("site.yaml")

RunningSite = Annotated[
    Path,
    typer.Argument(metavar="SITE.yaml", help="The monitor's site file, or its state folder."),
]
