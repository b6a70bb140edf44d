"""`pitwatch watch`."""

import logging
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from pitwatch.cli import options
from pitwatch.cli.lighting_options import LightingOption, parse_lighting
from pitwatch.cli.saving_options import NoCropOption, NoSkipOption, switched_off
from pitwatch.errors import InputError

log = logging.getLogger(__name__)


def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SITE.yaml|SOURCE",
            help="A site file; or a video file, an rtsp:// or http:// address, or /dev/video0.",
        ),
    ],
    model: Annotated[
        Path | None, typer.Option("--model", help="With SOURCE: the model [default: builtin].")
    ] = None,
    zones: Annotated[
        list[str] | None,
        typer.Option(
            "--zone",
            metavar='"X,Y X,Y X,Y"',
            help="With SOURCE: a zone's corners, in fractions of the frame. Repeatable.",
        ),
    ] = None,
    events: Annotated[
        Path | None, typer.Option("--events", help="Write a JSON line for each event here.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option("--save", help="Write an annotated video here, as in out.mp4.")
    ] = None,
    conf: options.ConfOption = None,
    size: options.SizeOption = None,
    classes: options.ClassesOption = None,
    lighting: LightingOption = None,
    no_crop: NoCropOption = False,
    no_skip: NoSkipOption = False,
    device: options.DeviceOption = "cpu",
) -> None:
    """Watch cameras or a video, raise alarms and stop machines."""
    from pitwatch.api import open_detector
    from pitwatch.builtin import BUILTIN, model_file
    from pitwatch.monitor.runtime.event_log import Listener, json_line, readable_line
    from pitwatch.monitor.runtime.run import watch
    from pitwatch.monitor.site import is_site_file, load_site, site_for_source
    from pitwatch.web import serve

    if is_site_file(source):
        given = {"model": model, "zone": zones, "conf": conf, "size": size, "classes": classes}
        given |= {"lighting": lighting, "no-crop": no_crop or None, "no-skip": no_skip or None}
        for option, value in given.items():
            if value is not None:
                raise InputError(f"--{option} does not go with a site file. Set it in {source}.")
        read_site = partial(load_site, Path(source))
    else:
        wanted, input_size = options.parse_classes(classes), options.parse_size(size)
        read_site = partial(
            site_for_source,
            source,
            model_file(model or BUILTIN),
            zones or [],
            classes=wanted,
            size=input_size,
            conf=conf,
            lighting=parse_lighting(lighting),
            **switched_off(no_crop, no_skip),
        )
    listeners: list[Listener] = [lambda event: log.info("%s", readable_line(event))]
    if events is None and not sys.stdout.isatty():
        listeners.append(lambda event: print(json_line(event), end="", flush=True))
    on_device = partial(open_detector, device=device)
    watch(read_site, on_device, events=events, save=save, listeners=listeners, services=[serve])
