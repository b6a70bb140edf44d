"""Reads sets and joins them by the names of their classes."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pitwatch.datasets.dataset import Dataset
from pitwatch.datasets.faults import Faults
from pitwatch.datasets.formats.builder import LabelledSet
from pitwatch.datasets.formats.discovery import read_sets
from pitwatch.datasets.formats.paths import folded
from pitwatch.datasets.samples import PARTS, Origin, Part, Samples, concatenate
from pitwatch.errors import InputError, suggest

log = logging.getLogger(__name__)

DataPaths = Path | str | Sequence[Path | str]


def load_dataset(
    paths: DataPaths,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
) -> Dataset:
    """Read one set or several. A broken label is an InputError; what is left out is logged.

    `aliases` renames classes, in every set (`{"miner": "person"}`) or in the one whose folder it
    names (`{"heads:helmet": "helmeted head"}`). `classes` then chooses and orders them.
    """
    faults = Faults()
    sets = read_all(paths, faults)
    faults.raise_errors()
    faults.log_warnings()
    return join(sets, classes, aliases)


def as_paths(paths: DataPaths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, Path | str) else paths)]


def read_all(paths: DataPaths, faults: Faults) -> list[LabelledSet]:
    given = as_paths(paths)
    if not given:
        raise InputError("No data was given. Name a labelled set with --data.")
    sets: dict[str, LabelledSet] = {}
    for path in {path.resolve(): path for path in given}.values():
        found = read_sets(path, faults)
        if not any(len(samples) for each in found for samples in each.parts.values()):
            faults.raise_errors("Correct it first.")
            hint = f" {faults.kept[0].message}" if faults.kept else ""
            raise InputError(f"Found no labelled images in {path}.{hint}")
        for each in found:
            names = (each.name, *(f"{each.name}-{number + 2}" for number in range(len(sets))))
            name = next(name for name in names if name not in sets)
            sets[name] = replace(each, name=name)
    return list(sets.values())


def join(
    sets: Sequence[LabelledSet], classes: Sequence[str] | None, aliases: Mapping[str, str] | None
) -> Dataset:
    _check_aliases(sets, aliases or {})
    names = [_renamed(each, aliases or {}, classes or ()) for each in sets]
    known = _distinct([name for each in names for name in each])
    chosen = known if classes is None else _distinct(classes)
    for key, name in chosen.items():
        if key not in known:
            raise InputError(
                f"The data has no class '{name}'. {suggest(name, known.values())} "
                f"If it goes by another name there, add --alias 'THAT NAME={name}'."
            )
    if not chosen:
        raise InputError(f"The data '{sets[0].name}' has no classes. Label some objects first.")
    position = {key: index for index, key in enumerate(chosen)}
    useful = []
    for each, its_names in zip(sets, names, strict=True):
        new_ids = [position.get(folded(name), -1) for name in its_names]
        if max(new_ids, default=-1) >= 0:
            useful.append((each, new_ids))
        else:
            count = sum(map(len, each.parts.values()))
            log.warning(
                "The set '%s' labels none of %s, so its %d images are left out.",
                *(each.name, ", ".join(chosen.values()), count),
            )
    parts = [_renumbered(each, new_ids, len(chosen), len(useful) > 1) for each, new_ids in useful]
    joined = (concatenate([each[part] for each in parts]) for part in PARTS)
    dataset = Dataset(tuple(chosen.values()), *joined)
    if len(useful) > 1:
        _warn_of_named_but_unlabelled(dataset)
    return dataset


def _warn_of_named_but_unlabelled(dataset: Dataset) -> None:
    """People often give every set one list of names, which hides what each does not label."""
    in_all = dataset.count_boxes(dataset.everything)
    for name, each in dataset.sets():
        samples = each.everything
        counts = zip(dataset.count_boxes(samples).items(), samples[0].labelled, strict=True)
        absent = [word for (word, count), named in counts if named and in_all[word] and not count]
        if absent and len(samples.boxes):
            log.warning(
                "The set '%s' names %s but has no such box, so any in its images are background. "
                "If it does not label them, add --alias '%s:%s=unused' and --classes.",
                *(name, ", ".join(absent), name, absent[0]),
            )


def _distinct(names: Sequence[str]) -> dict[str, str]:
    """`Person` and `person` are one class, spelt as it first was."""
    distinct: dict[str, str] = {}
    for name in names:
        distinct.setdefault(folded(name), name)
    return distinct


def _check_aliases(sets: Sequence[LabelledSet], aliases: Mapping[str, str]) -> None:
    plain = _distinct([name for each in sets for name in each.classes])
    scoped = _distinct([f"{each.name}:{name}" for each in sets for name in each.classes])
    for old in aliases:
        if folded(old) not in plain and folded(old) not in scoped:
            choices = (scoped if ":" in old else plain).values()
            raise InputError(f"--alias: the data has no class '{old}'. {suggest(old, choices)}")


def _renamed(found: LabelledSet, aliases: Mapping[str, str], wanted: Sequence[str]) -> list[str]:
    asked = set(map(folded, wanted))
    new_names = {
        folded(old): new
        for old, new in found.synonyms.items()
        if folded(new) in asked and folded(old) not in asked
    }
    new_names |= {folded(old): new for old, new in aliases.items()}
    return [
        new_names.get(folded(f"{found.name}:{name}")) or new_names.get(folded(name), name)
        for name in found.classes
    ]


def _renumbered(
    found: LabelledSet, new_ids: list[int], classes: int, joined: bool
) -> dict[Part, Samples]:
    """The set's parts with the joined classes' numbers. A new id of -1 drops the class."""
    labelled = np.isin(np.arange(classes), new_ids)
    merges_classes = labelled.sum() < sum(new_id >= 0 for new_id in new_ids)
    own_classes = frozenset(found.classes)
    origins = tuple(
        Origin(found.name, origin.subfolder, labelled, joined, found.settled, own_classes)
        for origin in found.parts["train"].origins
    )
    parts = {}
    for part, samples in found.parts.items():
        class_ids = np.array(new_ids, np.int64)[samples.class_ids]
        keep = class_ids >= 0
        if merges_classes:  # one box under two names that are now one class is one box
            rows = np.column_stack([samples.image_ids, class_ids, samples.boxes])
            keep &= np.isin(np.arange(len(rows)), np.unique(rows, axis=0, return_index=True)[1])
        parts[part] = replace(samples, origins=origins, class_ids=class_ids).keep_boxes(keep)
    return parts
