from pathlib import Path
from typing import Annotated, Literal

import typer

from pitwatch.cli import options
from pitwatch.cli.training_options import (
    BatchOption,
    CheckpointOption,
    RateOption,
    SeedOption,
    overridden,
)


def command(
    model: Annotated[
        Path,
        typer.Argument(
            metavar="MODEL",
            help="A .safetensors, .pt, .weights or .cfg file, or a name such as yolov8n or "
            "yolov3-tiny to start from nothing.",
            callback=options.within_limits,
        ),
    ],
    data: options.DataOption,
    output: CheckpointOption,
    classes: options.ClassesOption = None,
    alias: options.AliasOption = None,
    size: options.SizeOption = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, help="[default: 100, or the preset's]")
    ] = None,
    preset: Annotated[
        Literal["default", "cap-yolo", "cm-yolov8"], typer.Option(help="A paper's own schedule.")
    ] = "default",
    batch: BatchOption = None,
    rate: RateOption = None,
    box_loss: Annotated[Literal["ciou", "wise-iou"] | None, typer.Option()] = None,
    anchors: Annotated[
        str | None,
        typer.Option(
            metavar="fit|FILE",
            help="Fit anchors to the data, or take them from `pitwatch anchors`. "
            "YOLOv8 then predicts sizes relative to them.",
        ),
    ] = None,
    stride4: Annotated[
        bool, typer.Option("--stride4", help="Add a finer level to YOLOv8, for small helmets.")
    ] = False,
    attention: Annotated[
        Literal["dcam", "se", "bam", "cbam", "sge"] | None,
        typer.Option(help="Add attention blocks, and leave them in the model."),
    ] = None,
    patience: Annotated[
        int | None, typer.Option(min=1, help="Stop after so many epochs with no gain.")
    ] = None,
    freeze: Annotated[
        bool | None, typer.Option(help="Keep a trained model's first layers as they are.")
    ] = None,
    grow: Annotated[bool | None, typer.Option(help="Start on smaller images.")] = None,
    seed: SeedOption = 0,
) -> None:
    """Train a detector on labelled images. After a kill, the same command resumes."""
    from pitwatch.workshop.training import train
    from pitwatch.workshop.training.recipe import PRESETS

    recipe = overridden(
        PRESETS[preset],
        size=options.parse_size(size),
        epochs=epochs,
        batch=batch,
        rate=rate,
        box_loss=box_loss,
        patience=patience,
        freeze=freeze,
        grow=grow,
        seed=seed,
    )
    trained = train(
        model,
        data,
        output,
        recipe,
        classes=options.parse_classes(classes),
        aliases=options.parse_aliases(alias),
        anchors="fit" if anchors == "fit" else Path(anchors) if anchors else None,
        stride4=stride4,
        attention=attention,
    )
    if trained:
        print(f"Wrote {output}. Its curves are in {output.with_suffix('.run')}.")
