import logging
import shlex
from pathlib import Path
from typing import Annotated

import typer

from pitwatch.builtin import BUILTIN
from pitwatch.cli import options
from pitwatch.errors import InputError

DEFAULT_VIDEO = Path("pitwatch-demo.mp4")

log = logging.getLogger(__name__)


def command(
    model: options.ModelOption = BUILTIN,
    serve: Annotated[
        bool, typer.Option("--serve", help="Open the control room, and go on until Ctrl-C.")
    ] = False,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="With --serve [default: 8470].")
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(help=f"The annotated video [default: {DEFAULT_VIDEO}; none with --serve]."),
    ] = None,
) -> None:
    """Watch a drawn roadway with the real monitor and a simulated PLC."""
    from pitwatch.api import open_detector
    from pitwatch.demo import run_demo
    from pitwatch.monitor.runtime.event_log import readable_line
    from pitwatch.monitor.site.web import Web

    if port and not serve:
        raise InputError("--port goes with --serve.")
    save = save or (None if serve else DEFAULT_VIDEO)
    run_demo(
        model,
        open_detector,
        web=Web(port=port) if serve else None,
        save=save,
        listeners=[lambda event: print(readable_line(event), flush=True)],
    )
    if save:
        log.info("The annotated video is %s.", save)
    again = "" if model == BUILTIN else f" --model {shlex.quote(str(model))}"
    log.info("Next: pitwatch detect photo.jpg%s --save found", again)
    if not serve:
        log.info("Or see the control room: pitwatch demo%s --serve", again)
