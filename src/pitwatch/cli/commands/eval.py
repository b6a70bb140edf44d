from pathlib import Path
from typing import Annotated, Any

import typer

from pitwatch.cli import options
from pitwatch.cli.lighting_options import LightingOption, parse_lighting


def command(
    model: options.ModelArgument,
    data: options.DataOption,
    classes: options.ClassesOption = None,
    alias: options.AliasOption = None,
    size: options.SizeOption = None,
    conf: options.ConfOption = None,
    lighting: LightingOption = None,
    device: options.DeviceOption = "cpu",
    split: Annotated[
        str | None,
        typer.Option(
            "--split",
            metavar="PART",
            help="Score val, test, train or all [default: val, or else test, or else all].",
        ),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--report", metavar="DIR", help="Write curves, confusions and the worst misses here."
        ),
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Score a model against labelled images.

    Precision and recall are counted at --conf. mAP takes in every score, whatever --conf is.
    """
    from pitwatch.api import open_detector
    from pitwatch.datasets import load_dataset
    from pitwatch.evaluation.detections.report import report

    chosen, aliases = options.parse_classes(classes), options.parse_aliases(alias)
    setting = parse_lighting(lighting)
    detector = open_detector(model, options.parse_size(size), conf, chosen, device=device)
    summary = report(detector, load_dataset(data, chosen, aliases), split, folder, chosen, setting)
    if as_json:
        options.print_json(summary)
        return
    _print_summary(summary)
    if folder:
        print(f"Curves, confusions and the worst misses are in {folder}.")


def _print_summary(summary: dict[str, Any]) -> None:
    figures = ["labels", "mAP50", "mAP50-95", "precision", "recall"]
    options.print_table(
        ["class", *figures, "best threshold"],
        (
            [name, *_figures(score), score["threshold"] or "-"]
            for name, score in summary["per_class"].items()
        ),
    )
    if len(summary["per_folder"]) > 1:
        print()
        options.print_table(
            ["folder", "images", *figures],
            (
                [name, score["images"], *_figures(score)]
                for name, score in summary["per_folder"].items()
            ),
        )
    for setting in sorted(set(summary["lighting"].values()) - {"off"}):
        folders = [name for name, chosen in summary["lighting"].items() if chosen == setting]
        where = f" in {', '.join(folders)}" if len(folders) < len(summary["lighting"]) else ""
        print(f"\nThe lighting was set to {setting}{where}.")
    width, height = summary["size"]
    print(
        f"\nmAP50 {summary['map50']:.3f}, mAP50-95 {summary['map50_95']:.3f} "
        f"on {summary['images']:,} images at {width}x{height}.\n"
        f"Precision and recall are at threshold {summary['conf']:g}. "
        f"Suggested threshold (best F2): {summary['threshold']:g}."
    )


def _figures(score: dict[str, Any]) -> list[object]:
    shares = (score[key] for key in ("map50", "map50_95", "precision", "recall"))
    return [score["labels"], *("-" if share is None else f"{share:.3f}" for share in shares)]
