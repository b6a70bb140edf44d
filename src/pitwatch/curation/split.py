"""Writes any labelled set again as a YOLO set whose parts do not leak into one another."""

import json
import logging
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from pitwatch.curation.folders import UniqueNames, new_folder
from pitwatch.datasets import Dataset, load_dataset
from pitwatch.datasets.formats.discovery import FORMAT_VERSION
from pitwatch.datasets.formats.yolo_labels import CROWD_SUFFIX, format_row
from pitwatch.datasets.loading import DataPaths, as_paths
from pitwatch.datasets.splitting import split
from pitwatch.errors import InputError
from pitwatch.progress import track

log = logging.getLogger(__name__)


def split_dataset(
    paths: DataPaths,
    out: Path,
    val: float = 0.15,
    test: float = 0.15,
    seed: int = 0,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
) -> Dataset:
    """Pool every part of the sets, split them afresh, and write them to the new folder `out`."""
    if not (val > 0 and test >= 0 and val + test < 1):
        raise InputError(
            f"--val {val:g} and --test {test:g} are shares of the set, such as 0.15. "
            "--val must be above 0, and together they must be under 1."
        )
    for path in as_paths(paths):
        if out.resolve().is_relative_to(path.resolve()) and not (path / "data.yaml").is_file():
            raise InputError(
                f"{out} would become part of the set {path}. Give a folder outside it."
            )
    with new_folder(out) as scratch:
        given = load_dataset(paths, classes, aliases)
        made = Dataset(given.classes, *split(given.everything, (1 - val - test, val, test), seed))
        if not made.train or not made.val:
            raise InputError("The data has too few different images to split. Add more.")
        if test and not made.test:
            log.warning("There are too few separate scenes for a test part, so there is none.")
        sets = dict(made.sets())
        if len(sets) == 1:
            _write_set(made, scratch)
        else:  # each stays a set of its own, which still says what it does not label
            for name, each in sets.items():
                _write_set(each, scratch / name)
            _write_description(scratch, {"sets": list(sets)})
    return made


def _write_set(dataset: Dataset, folder: Path) -> None:
    labelled = dataset.everything[0].labelled
    own_ids = np.cumsum(labelled) - 1
    parts = {part: samples for part, samples in dataset.parts.items() if samples}
    names = UniqueNames()
    for part, samples in parts.items():
        for index, sample in enumerate(track(samples, f"Writing {part}")):
            stem = names.claim(str(Path(part, samples.origin(index).subfolder, sample.path.stem)))
            _link_or_copy(sample.path, folder / "images" / (stem + sample.path.suffix))
            for suffix, chosen in ((".txt", ~sample.crowd), (CROWD_SUFFIX, sample.crowd)):
                if chosen.any() or suffix == ".txt":
                    rows = own_ids[sample.class_ids[chosen]], sample.boxes[chosen].tolist()
                    path = folder / "labels" / (stem + suffix)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_text("".join(map(format_row, *rows, strict=True)))
    own_names = [name for name, has in zip(dataset.classes, labelled, strict=True) if has]
    _write_description(folder, {**{part: f"images/{part}" for part in parts}, "names": own_names})


def _link_or_copy(source: Path, target: Path) -> None:
    """A hard link takes no room, and outlives the original, but cannot cross disks."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source.resolve())
    except OSError:
        shutil.copyfile(source, target)


def _write_description(folder: Path, keys: Mapping[str, object]) -> None:
    # JSON's quoting is valid YAML, and keeps a class called `no` or `00_30` a string.
    lines = [
        f"{key}: {json.dumps(value, ensure_ascii=False)}\n"
        for key, value in {"pitwatch_format": FORMAT_VERSION, **keys}.items()
    ]
    (folder / "data.yaml").write_text("".join(lines), encoding="utf-8")
