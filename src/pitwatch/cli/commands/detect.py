import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, TextIO

import typer

from pitwatch.cli import options
from pitwatch.cli.lighting_options import LightingOption, parse_lighting
from pitwatch.errors import InputError


def command(
    source: Annotated[Path, typer.Argument(help="An image, a video, or a folder of them.")],
    model: options.ModelOption = options.BUILTIN,
    conf: options.ConfOption = None,
    classes: options.ClassesOption = None,
    size: options.SizeOption = None,
    lighting: LightingOption = None,
    device: options.DeviceOption = "cpu",
    jsonl: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a JSON line a frame; - for stdout.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the pictures with their boxes here.")
    ] = None,
) -> None:
    """Find things in an image, a video or a folder."""
    from pitwatch.api import open_detector
    from pitwatch.detecting import detect
    from pitwatch.files import atomic_path

    if jsonl and jsonl.resolve() in (source.resolve(), model.resolve()):
        raise InputError(f"--jsonl {jsonl} would overwrite an input. Name another file.")
    chosen, setting = options.parse_classes(classes), parse_lighting(lighting)
    detector = open_detector(model, options.parse_size(size), conf, chosen, device=device)
    with ExitStack() as stack:
        lines: TextIO | None = None
        if jsonl == Path("-"):
            lines = sys.stdout
        elif jsonl:
            lines = stack.enter_context(stack.enter_context(atomic_path(jsonl)).open("w"))
        tally = detect(source, detector, lines, save, setting)
    found = ", ".join(f"{count:,} {name}" for name, count in tally.found.most_common())
    frames = "1 frame" if tally.frames == 1 else f"{tally.frames:,} frames"
    print(f"In {frames}: {found or 'nothing'}.", file=sys.stderr if lines is sys.stdout else None)
    if tally.unreadable:
        raise InputError(
            f"{len(tally.unreadable)} of the images could not be read, such as "
            f"{tally.unreadable[0]}. The results for the others are complete."
        )
