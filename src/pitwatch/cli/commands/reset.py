import logging
from typing import Annotated

import typer

from pitwatch.cli.monitor_options import USUAL_SITE, RunningSite
from pitwatch.errors import InputError, PitwatchError

log = logging.getLogger(__name__)


def command(
    site: RunningSite = USUAL_SITE,
    machine: Annotated[
        str | None, typer.Argument(metavar="[MACHINE]", help="[default: the one that is stopped]")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Reset every stopped machine.")] = False,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="For the record [default: your login].")
    ] = None,
) -> None:
    """Give a stopped machine its permit back. Look at its zones first. This starts nothing."""
    from pitwatch.monitor.runtime.control_socket import ask_monitor, local_user

    if machine is not None and every:
        raise InputError("Name a machine or give --all, not both.")
    machines = ask_monitor(site, "status")["machines"]
    if not machines:
        raise InputError(f"{site} has no machines, so there is nothing to reset.")
    stopped = [name for name, state in machines.items() if not state["permit"]]
    if machine is None and len(stopped) > 1 and not every:
        raise InputError(f"Several machines are stopped: {', '.join(stopped)}. Name one, or --all.")
    if machine is None and not stopped:
        print("No machine is stopped.")
    refused = False
    for name in stopped if machine is None else [machine]:
        try:
            ask_monitor(site, "reset", machine=name, by=local_user() if by is None else by)
        except InputError:
            raise
        except PitwatchError as error:
            log.error("%s", error)
            refused = True
        else:
            print(f"{name} has its permit. Start it at its own controls.")
    if refused:
        raise typer.Exit(PitwatchError.exit_status)
