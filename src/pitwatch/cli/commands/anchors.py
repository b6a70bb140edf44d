from pathlib import Path
from typing import Annotated, Any

import typer

from pitwatch.cli import options


def command(
    data: Annotated[list[Path], typer.Argument(metavar="DATA...", help="Labelled sets.")],
    size: Annotated[
        str, typer.Option("--size", metavar="SIZE", help="The network's input.")
    ] = "640",
    count: Annotated[int, typer.Option(min=1, help="How many anchors.")] = 9,
    classes: options.ClassesOption = None,
    alias: options.AliasOption = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same anchors.")] = 0,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="YAML", help="Write them to a file you can edit."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="PNG", help="Draw them over the labels.")
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Fit anchor boxes to a set's labels, as CM-YOLOv8 does."""
    from pitwatch.anchors.report import report
    from pitwatch.boxes import Size
    from pitwatch.datasets import load_dataset

    input_size = Size.parse(size)
    dataset = load_dataset(data, options.parse_classes(classes), options.parse_aliases(alias))
    summary = report(dataset, input_size, count, seed, output, plot)
    if as_json:
        options.print_json(summary)
        return
    _print_summary(summary)
    for path in filter(None, (output, plot)):
        print(f"Wrote {path}.")


def _print_summary(summary: dict[str, Any]) -> None:
    options.print_table(
        ["anchor", "width", "height"],
        ([number, *anchor] for number, anchor in enumerate(summary["anchors"], start=1)),
    )
    print()
    options.print_table(
        ["class", "boxes", "height / width", "middle half"],
        (
            [name, own["boxes"], f"{own['median']:.2f}", f"{own['low']:.2f} to {own['high']:.2f}"]
            for name, own in summary["aspect_ratios"].items()
        ),
    )
    width, height = summary["size"]
    print(
        f"\nFitness {summary['fitness']:.3f} (k-means alone: {summary['kmeans_fitness']:.3f}) "
        f"on {summary['boxes']:,} boxes in {summary['images']:,} images at {width}x{height}."
    )
    if summary["too_small"]:
        print(f"Boxes left out as under 2 pixels: {summary['too_small']:,}.")
