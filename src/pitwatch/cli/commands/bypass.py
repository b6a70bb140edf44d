import logging
from typing import Annotated

import typer

from pitwatch.cli.monitor_options import RunningSite
from pitwatch.errors import InputError

log = logging.getLogger(__name__)


def command(
    site: RunningSite,
    camera: Annotated[str, typer.Argument(metavar="CAMERA")],
    by: Annotated[str, typer.Option(metavar="NAME", help="Who answers for it.")],
    zone: Annotated[
        str | None, typer.Argument(metavar="[ZONE]", help="[default: the whole camera]")
    ] = None,
    reason: Annotated[str | None, typer.Option(help="Why, for the record.")] = None,
    minutes: Annotated[float, typer.Option(help="At most 480, one shift.")] = 30,
    end: Annotated[bool, typer.Option("--end", help="End the bypass now.")] = False,
) -> None:
    """Let machines run for a time without one camera or zone. It then guards nobody."""
    from pitwatch.monitor.interlock.places import Place
    from pitwatch.monitor.runtime.control_socket import ask_monitor

    if not end and reason is None:
        raise InputError('A bypass needs a reason, as in --reason "cleaning the lens".')
    if end:
        ask_monitor(site, "end_bypass", camera=camera, zone=zone, by=by)
        print(f"The bypass of {Place(camera, zone)} has ended.")
        return
    lampless = ask_monitor(
        site, "bypass", camera=camera, zone=zone, seconds=minutes * 60, by=by, reason=reason
    )
    print(
        f"For {minutes:g} min, {Place(camera, zone)} guards nobody. "
        "A stopped machine still needs a reset."
    )
    for machine in lampless:
        log.warning("%s has no bypass_coil, so no lamp shows this. Tell its crew.", machine)
