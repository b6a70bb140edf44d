import logging
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from pitwatch.errors import InputError

DEFAULT_PORT = 5020

log = logging.getLogger(__name__)


def command(
    site: Annotated[
        Path | None,
        typer.Argument(
            metavar="[SITE.yaml]",
            help="Simulate this site's machines [default: one, with every address 0].",
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help=f"With no site file [default: {DEFAULT_PORT}]."),
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(help="Listen here, where anyone on that network can work the coils."),
    ] = None,
    warning: Annotated[
        float, typer.Option(min=0, max=600, help="Seconds of warning before a machine starts.")
    ] = 5.0,
) -> None:
    """Simulate a PLC and its watchdog on loopback, for a drill with no hardware."""
    from pitwatch.monitor.plant import drill
    from pitwatch.monitor.site import load_site

    if site and port:
        raise InputError(f"The ports are those in {site}. Leave out --port, or the site file.")
    if site is None:
        wiring = drill.least_machines(port or DEFAULT_PORT)
    elif not (wiring := load_site(site, passwords=False).machines):
        raise InputError(f"{site} has no machines. Add one, or leave out the site file.")
    with drill.simulate(wiring, host, warning) as machines, suppress(KeyboardInterrupt):
        for name, machine in wiring.items():
            log.info("%s is at %s", name, machine.modbus._replace(host=host or machine.modbus.host))
        drill.work_from_terminal(machines)
