from pathlib import Path
from typing import Annotated

import typer

from pitwatch.cli import options
from pitwatch.errors import InputError


def command(
    model: options.ModelArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The .onnx file to write.")],
    size: options.SizeOption = None,
    classes: options.ClassesOption = None,
    int8: Annotated[bool, typer.Option("--int8", help="Quantise, calibrating on --data.")] = False,
    data: Annotated[
        list[Path] | None,
        typer.Option(metavar="DATA", help="A labelled set, images or a video. Repeatable."),
    ] = None,
) -> None:
    """Write a model as the ONNX file that the edge box runs."""
    if int8 and not data:
        raise InputError("--int8 needs --data: pictures like those that the model will see.")
    if data and not int8:
        raise InputError("--data only calibrates INT8. Add --int8, or leave --data out.")
    from pitwatch.workshop.export import export

    info = export(
        model, output, options.parse_size(size), options.parse_classes(classes), data or ()
    )
    megabytes = output.stat().st_size / 1e6
    print(f"Wrote {output}: {info.precision}, {megabytes:.1f} MB, for {info.size} by default.")
