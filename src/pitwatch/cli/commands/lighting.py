from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitwatch.cli import options
from pitwatch.cli.training_options import CheckpointOption
from pitwatch.errors import InputError

if TYPE_CHECKING:
    from pitwatch.inference.lighting.preview import Verdict

app = typer.Typer(
    help="Teach a model to choose each camera's enhancement, or see what it chooses.",
    no_args_is_help=True,
)


@app.command()
def train(
    model: options.ModelArgument,
    data: options.DataOption,
    output: CheckpointOption,
    classes: options.ClassesOption = None,
    alias: options.AliasOption = None,
    size: options.SizeOption = None,
    images: Annotated[
        int, typer.Option(min=5, max=20_000, help="The most training images to use.")
    ] = 1000,
    as_json: options.JsonOption = False,
) -> None:
    """Give a trained model a lighting head (CAP-YOLO's AEPSM). The detector does not change.

    Do this last before export: training or pruning the model again drops the head.
    """
    from pitwatch.workshop.lighting import train_lighting

    summary = train_lighting(
        model,
        data,
        output,
        classes=options.parse_classes(classes),
        aliases=options.parse_aliases(alias),
        size=options.parse_size(size),
        most_images=images,
    ).to_json()
    if as_json:
        options.print_json(summary)
        return
    options.print_table(
        ("lighting", "loss", "mAP50", "may be chosen"),
        (
            (name, f"{row['loss']:.3f}", f"{row['map50']:.3f}", "yes" if row["allowed"] else "no")
            for name, row in summary["candidates"].items()
        ),
    )
    print(
        f"\nOn {summary['images']:,} training images, each held out in turn, the head's choices "
        f"give mAP50 {summary['map50']:.3f}.\nWrote {output}."
    )


@app.command()
def choose(
    model: options.ModelArgument,
    source: Annotated[
        str, typer.Argument(help="A camera's address, a video, an image, or a folder of them.")
    ],
    save: Annotated[
        Path, typer.Option(metavar="IMAGE", help="Where to draw the candidates side by side.")
    ] = Path("lighting.jpg"),
    conf: options.ConfOption = None,
    classes: options.ClassesOption = None,
    size: options.SizeOption = None,
    device: options.DeviceOption = "cpu",
    as_json: options.JsonOption = False,
) -> None:
    """Print the enhancement that the model chooses for a source. It needs no labels."""
    from pitwatch.api import open_detector
    from pitwatch.images import is_image, write_image
    from pitwatch.inference.lighting.preview import preview
    from pitwatch.video.sources import parse_source

    parsed = parse_source(source)
    if not is_image(save):
        raise InputError(f"--save {save} must end in .jpg or .png.")
    if not parsed.is_live and save.resolve().is_relative_to(parsed.path.resolve()):
        raise InputError(f"{save} would be written among the source. Name another with --save.")
    chosen = options.parse_classes(classes)
    detector = open_detector(model, options.parse_size(size), conf, chosen, device=device)
    verdicts, sheet = preview(detector, parsed)
    write_image(save, sheet)
    if as_json:
        places = {verdict.place: verdict.to_json() for verdict in verdicts}
        options.print_json({"places": places, "picture": str(save)})
        return
    for verdict in verdicts:
        print(f"{verdict.place}: --lighting {verdict.enhancement} ({_reason(verdict)})")
    print(f"The candidates are side by side in {save}.")


def _reason(verdict: Verdict) -> str:
    pictures = "1 picture" if verdict.pictures == 1 else f"{verdict.pictures} pictures"
    if verdict.unfamiliar > verdict.pictures / 2:
        return f"the light in {pictures} is mostly unlike any that the head learnt from"
    return f"{verdict.shares[str(verdict.enhancement)]:.0%} of the vote of {pictures}"
