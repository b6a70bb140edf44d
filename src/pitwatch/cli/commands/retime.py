from typing import Annotated

import typer

from pitwatch.cli.monitor_options import RunningSite


def command(site: RunningSite, camera: Annotated[str, typer.Argument(metavar="CAMERA")]) -> None:
    """Clear a camera's `late` fault, once you have seen for yourself that its picture is live."""
    from pitwatch.monitor.runtime.control_socket import ask_monitor, local_user

    ask_monitor(site, "accept_timing", camera=camera, by=local_user())
    print(f"{camera} now counts as on time. Its machines stay stopped until they are reset.")
