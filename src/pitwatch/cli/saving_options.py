"""The switches for the work that the monitor saves itself, the same on `watch` and `audit`."""

from typing import Annotated

import typer

NoCropOption = Annotated[
    bool, typer.Option("--no-crop", help="Look at the whole frame, not only round the zones.")
]
NoSkipOption = Annotated[
    bool, typer.Option("--no-skip", help="Run the network even when nothing has changed.")
]


def switched_off(no_crop: bool, no_skip: bool) -> dict[str, bool]:
    """As a camera's keys."""
    return {key: False for key, off in (("crop", no_crop), ("skip_still", no_skip)) if off}
