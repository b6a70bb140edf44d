from typing import Annotated

import typer

from pitwatch.cli.monitor_options import RunningSite


def command(site: RunningSite, camera: Annotated[str, typer.Argument(metavar="CAMERA")]) -> None:
    """Accept the new view of a camera that was moved on purpose. Its stop zones need a new walk."""
    from pitwatch.monitor.runtime.control_socket import ask_monitor

    ask_monitor(site, "accept_view", camera=camera)
    print(f"{camera} is learning its new view. Check that its zones still fit, then walk them.")
