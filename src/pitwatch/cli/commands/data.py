import os
import tempfile
from collections import Counter
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated

import typer

from pitwatch.cli.options import (
    AliasOption,
    ClassesOption,
    ConfOption,
    JsonOption,
    SizeOption,
    parse_aliases,
    parse_classes,
    parse_size,
    print_json,
    print_table,
)
from pitwatch.errors import InputError

if TYPE_CHECKING:
    from pitwatch.curation.check import Report
    from pitwatch.datasets import Dataset

app = typer.Typer(
    help="Check, split and gather labelled images.", no_args_is_help=True, rich_markup_mode=None
)

DataArgument = Annotated[
    list[Path],
    typer.Argument(metavar="DATA...", help="A YOLO, COCO or VOC set; several are joined."),
]
FolderOption = Annotated[Path, typer.Option("-o", "--out", metavar="DIR", help="A new folder.")]

_MOST_SHOWN = 20  # of each kind of fault, and of leaks


@app.command()
def check(
    data: DataArgument,
    classes: ClassesOption = None,
    alias: AliasOption = None,
    sheet: Annotated[
        Path | None,
        typer.Option("--sheet", "-o", help="The contact sheet [default: SET-sheet.jpg]."),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Read only headers, and seek leaks in a sample.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Count a set, list its faults and leaks, and draw its labels. Exits 0 if it is usable."""
    from pitwatch.curation.check import check_dataset
    from pitwatch.curation.sheet import draw_sheet
    from pitwatch.images import is_image, write_image

    if sheet and not is_image(sheet):
        raise InputError(f"Cannot write the sheet {sheet}: end its name in .jpg or .png.")
    report = check_dataset(data, parse_classes(classes), parse_aliases(alias), quick)
    sheet = sheet or _default_sheet_folder(data) / f"{report.sets[0].name}-sheet.jpg"
    write_image(sheet, draw_sheet(report.dataset))
    if as_json:
        print_json({**report.to_json(), "sheet": str(sheet)})
    else:
        _print_report(report)
        print(f"\nContact sheet: {sheet}")
    report.faults.raise_errors("The set is not usable until they are corrected.")


@app.command()
def split(
    data: DataArgument,
    out: FolderOption,
    val: Annotated[float, typer.Option(help="The share for validation.")] = 0.15,
    test: Annotated[float, typer.Option(help="The share for a final test; may be 0.")] = 0.15,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives another split.")] = 0,
    classes: ClassesOption = None,
    alias: AliasOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write train, validation and test parts that keep near-duplicates and clips together."""
    from pitwatch.curation.split import split_dataset

    made = split_dataset(data, out, val, test, seed, parse_classes(classes), parse_aliases(alias))
    if as_json:
        counts = {str(part): len(each) for part, each in made.parts.items()}
        print_json({"out": str(out), **counts})
    else:
        _print_counts(made)
        print(f"\nWrote {out / 'data.yaml'}")


@app.command()
def sample(
    footage: Annotated[
        list[Path], typer.Argument(metavar="FOOTAGE...", help="Videos, or folders of them.")
    ],
    out: FolderOption,
    model: Annotated[
        Path | None, typer.Option(help="Favour what this model finds hard, and suggest its boxes.")
    ] = None,
    count: Annotated[int, typer.Option("--count", "-n", help="The most frames to pick.")] = 200,
    every: Annotated[float, typer.Option(help="Seconds between the frames looked at.")] = 1.0,
    camera: Annotated[
        str | None, typer.Option(help="The camera's name [default: from each video's path].")
    ] = None,
    classes: ClassesOption = None,
    conf: ConfOption = None,
    size: SizeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Pick varied frames from footage, to be labelled."""
    from pitwatch.api import open_detector
    from pitwatch.curation.sampling import sample_frames
    from pitwatch.datasets.formats.discovery import SUGGESTIONS_FOLDER

    detector = open_detector(model, parse_size(size), conf) if model else None
    picks = sample_frames(footage, out, detector, count, every, camera, parse_classes(classes))
    if as_json:
        print_json({"out": str(out), "frames": [pick.to_json() for pick in picks]})
        return
    tally = Counter((pick.recording.camera, pick.interest.reason) for pick in picks)
    print_table(["camera", "picked for", "frames"], [(*key, n) for key, n in sorted(tally.items())])
    print(f"\nWrote {len(picks)} frames to {out / 'images'}")
    if model:
        print(
            f"Model-labelled boxes, to correct in CVAT or Label Studio: {out / SUGGESTIONS_FOLDER}"
        )


def _default_sheet_folder(data: list[Path]) -> Path:
    """The current folder, unless the sheet would land among the set's own images."""
    here = Path.cwd()
    sets = (path.resolve() if path.is_dir() else path.resolve().parent for path in data)
    if os.access(here, os.W_OK) and not any(map(here.is_relative_to, sets)):
        return Path()
    return Path(tempfile.mkdtemp(prefix="pitwatch-"))


def _print_counts(dataset: Dataset) -> None:
    parts = {str(part): samples for part, samples in dataset.parts.items() if samples}
    parts["all"] = dataset.everything
    boxes = [dataset.count_boxes(samples) for samples in parts.values()]
    rows = [
        ["images", *map(len, parts.values())],
        ["background images", *(samples.background for samples in parts.values())],
        *([f"boxes: {name}", *(each[name] for each in boxes)] for name in dataset.classes),
    ]
    if parts["all"].crowd.any():
        rows.append(["of them, regions to ignore", *(each.crowd.sum() for each in parts.values())])
    print_table(["", *parts], rows)


def _print_report(report: Report) -> None:
    for each in report.sets:
        print(f"{each.name}: {each.format}, labels {shorten(', '.join(each.classes), 200)}")
    print()
    _print_counts(report.dataset)
    if report.left_out:
        print(f"\n{report.left_out:,} more images have no labels, and are left out.")
    print("\nFaults:" if report.faults.kept else "\nNo faults.")
    seen: Counter[tuple[str, str]] = Counter()
    for fault in report.listed_faults:
        seen[fault.level, fault.kind] += 1
        if seen[fault.level, fault.kind] <= _MOST_SHOWN:
            print(f"  {fault.level}: {fault.message}")
    for (level, kind), count in report.faults.counts.items():
        if count > _MOST_SHOWN:
            print(f"  {count:,} {level}s in all of the kind '{kind}': --json lists more")
    if report.leak_count is None:
        print("\nImages that are cut short, and most near-duplicates, show only without --quick.")
        return
    if not report.leak_count:
        print("\nNo near-duplicates across parts.")
        return
    print(
        f"\nThe split leaks: {report.leak_count:,} held-out images have near-duplicates in another "
        "part. `pitwatch data split` makes a split that does not."
    )
    for leak in report.leaks[:_MOST_SHOWN]:
        print(f"  {leak.image} is like {leak.twin}")
    if report.leak_count > _MOST_SHOWN:
        print("  --json lists more")
