"""The files that describe a YOLO set: `data.yaml`, Darknet's `.data`, or a list of names alone."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarfloat import ScalarFloat
from ruamel.yaml.scalarint import ScalarInt

from pitwatch.datasets.faults import Faults, Level, Place
from pitwatch.datasets.formats.builder import LabelledSet
from pitwatch.datasets.formats.paths import Finder, part_of_file, part_of_folder, typed_path
from pitwatch.datasets.formats.yolo_images import YoloReader
from pitwatch.datasets.samples import PARTS, Part
from pitwatch.errors import InputError
from pitwatch.files import read_text
from pitwatch.images import is_image

MAX_BYTES = 1 << 20

_COMMENT = re.compile(r"(^|\s)[#;].*")
_NAMES_FILES = ("classes.txt", "*.names", "_darknet.labels", "labels.txt", "names.txt")


@dataclass(frozen=True)
class _Entry:
    """A line that says where a part's images are."""

    part: Part
    written: str
    place: Place


def read_yaml_set(path: Path, document: Any, faults: Faults) -> LabelledSet:
    """Ultralytics', Roboflow's and CVAT's `data.yaml`, as `read_yaml` gives it."""
    if not isinstance(document, Mapping) or not document.get("names"):
        raise InputError(f"{path} has no 'names'. List the classes, as in names: [person, helmet].")
    classes = _names_in_yaml(path, document)
    if document.get("nc") is not None:
        _check_count(document["nc"], classes, _place(path, document, "nc"), "nc")
    bases = [path.parent]
    if document.get("path"):
        written = typed_path(str(document["path"]))
        base = Finder().find(written, [path.parent, path.parent.parent])
        # A set's own file outranks the place where the set once was.
        bases.insert(0 if base and base.is_relative_to(path.parent) else 1, base or path.parent)
    reader = YoloReader(path.parent, classes, faults, keypoints="kpt_shape" in document)
    # Roboflow names all three parts, whether or not it exported them.
    if_missing: Level = "warning" if "roboflow" in document else "error"
    _add_entries(reader, list(_entries_in_yaml(path, document)), bases, if_missing, faults)
    return reader.finish()


def read_darknet_set(path: Path, faults: Faults) -> LabelledSet:
    settings: dict[str, tuple[str, Place]] = {}
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), start=1):
        key, _, value = _COMMENT.sub("", line).partition("=")
        if value := value.strip().strip("\"'"):
            settings[key.strip().lower()] = (value, Place(path, number))
    if "names" not in settings:
        raise InputError(f"{path} has no 'names'. Add a line such as names = obj.names.")
    classes = _read_named_file(*settings["names"])
    if "classes" in settings:
        _check_count(settings["classes"][0], classes, settings["classes"][1], "classes")
    entries = [
        _Entry(part, *setting)
        for key, setting in settings.items()
        if (part := _part(key, setting[0]))
    ]
    reader = YoloReader(path.parent, classes, faults, "Darknet")
    _add_entries(reader, entries, [path.parent, path.parent.parent], "error", faults)
    return reader.finish()


def read_plain_set(source: Path, names_file: Path, faults: Faults) -> LabelledSet:
    """A folder or a list of images, with class names in a text file."""
    is_folder = source.is_dir()
    reader = YoloReader(source if is_folder else source.parent, read_names(names_file), faults)
    if not is_folder:
        reader.add(source, part_of_file(source))
    elif lists := _image_lists(source):
        entries = [_Entry(part_of_file(path) or "train", path.name, Place(path)) for path in lists]
        _add_entries(reader, entries, [source], "error", faults)
    else:
        reader.add(source, None)
    return reader.finish()


def _image_lists(folder: Path) -> list[Path]:
    """`train.txt` and its like, unless it is the label file of a `train.jpg`."""
    images = {path.stem for path in folder.iterdir() if is_image(path)}
    texts = sorted(folder.glob("*.txt"))
    return [path for path in texts if part_of_folder(path.stem) and path.stem not in images]


def find_names_file(folder: Path, depths: tuple[str, ...] = ("", "*/", "*/*/")) -> Path | None:
    """The nearest list of class names. Copies at one depth, one for each part, must agree."""
    for depth in depths:
        for pattern in _NAMES_FILES:
            found = sorted(path for path in folder.glob(depth + pattern) if path.name[0] != ".")
            for other in found[1:]:
                if read_names(other) != read_names(found[0]):
                    raise InputError(
                        f"{found[0]} and {other} name different classes. Make them agree, "
                        "or give each set its own --data."
                    )
            if found:
                return found[0]
    return None


def read_names(path: Path) -> list[str]:
    lines = [line.strip() for line in read_text(path, MAX_BYTES).split("\n")]
    for number, line in enumerate(lines, start=1):
        if line.startswith("# "):  # labelling tools count it, and people do not
            raise InputError(
                f"{path}, line {number}: a comment here would shift the classes' numbers. "
                "Delete it, and write only a name on each line."
            )
    if names := list(filter(None, lines)):
        return names
    raise InputError(f"{path} names no class. Write one name on each line.")


def _read_named_file(written: str, place: Place) -> list[str]:
    found = Finder().find(typed_path(written), [place.file.parent])
    if not found:
        raise InputError(f"{place}: there is no file of class names '{written}'. Correct the path.")
    return read_names(found)


def _place(path: Path, mapping: Any, key: str) -> Place:
    own_keys = mapping.lc.data or {}  # a key that was merged in has no line
    return Place(path, own_keys[key][0] + 1 if key in own_keys else None)


def _names_in_yaml(path: Path, document: Any) -> list[str]:
    names, place = document["names"], _place(path, document, "names")
    if isinstance(names, str) and names.endswith((".names", ".txt")):
        return _read_named_file(names, place)
    if isinstance(names, Mapping):
        by_number = {str(number): name for number, name in names.items()}
        if missing := [number for number in range(len(names)) if str(number) not in by_number]:
            raise InputError(f"{place}: 'names' has no class {missing[0]}. Number them from 0.")
        names = [by_number[str(number)] for number in range(len(names))]
    if not isinstance(names, list) or not all(
        isinstance(name, str | int | float) and str(name).strip() for name in names
    ):
        raise InputError(f"{place}: 'names' must list the classes, as in names: [person, helmet].")
    if joined := [name for name in names if "\uff0c" in str(name)]:
        raise InputError(f"{place}: '{joined[0]}' has a full-width comma. Use ',' between names.")
    return [_as_typed(name) for name in names]


def _as_typed(name: object) -> str:
    """YAML reads the name `00_30` as the number 30, but ruamel remembers how it was written."""
    if isinstance(name, ScalarInt | ScalarFloat):
        return str(YAML().representer.represent_data(name).value)
    return str(name).strip()


def _check_count(count: object, classes: list[str], place: Place, key: str) -> None:
    if str(count) != str(len(classes)):
        raise InputError(
            f"{place}: '{key}' is {count}, but there are {len(classes)} names. Make them agree."
        )


def _part(key: str, written: str) -> Part | None:
    """CVAT names a subset as its user did, with a list of the same name."""
    return part_of_folder(key) or ("train" if typed_path(written).name == f"{key}.txt" else None)


def _entries_in_yaml(path: Path, document: Any) -> Iterator[_Entry]:
    for key, value in document.items():
        for written in value if isinstance(value, list) else [value]:
            if written and key != "names" and (part := _part(str(key), str(written))):
                yield _Entry(part, str(written), _place(path, document, key))


def _add_entries(
    reader: YoloReader, entries: list[_Entry], bases: list[Path], if_missing: Level, faults: Faults
) -> None:
    if not entries:
        reader.add(bases[0], None)
    added: dict[Path, Part] = {}
    for entry in sorted(entries, key=lambda entry: PARTS.index(entry.part)):
        source = reader.finder.find(typed_path(entry.written), bases)
        if not source:
            problem = f"the {entry.part} images '{entry.written}' are not in {bases[0]}."
            level: Level = "note" if entry.part == "test" else if_missing
            faults.add(level, "missing part", entry.place, f"{problem} Correct or delete the line.")
        elif source in added:
            problem = (
                f"these are the {added[source]} images again, so they are no {entry.part} part."
            )
            faults.add("warning", "repeated part", entry.place, problem)
        else:
            added[source] = entry.part
            reader.add(source, entry.part)
