from typing import Annotated

import typer


def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="BROKER|FILE.yaml",
            help="A broker such as 192.0.2.30:1883, or a hub file or site file with `mqtt:` in it.",
        ),
    ],
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The page's port [default: 8490].")
    ] = None,
) -> None:
    """Show every box on an MQTT broker in one read-only page."""
    from pitwatch.web.hub.run import hub
    from pitwatch.web.hub.settings import read_settings

    settings = read_settings(source)
    web = settings.web.model_copy(update={"port": port or settings.web.port})
    hub(settings.model_copy(update={"web": web}))
