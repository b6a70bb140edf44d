"""The anchors file, which people may edit."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pitwatch.boxes import MAX_SIDE, Floats, Size
from pitwatch.errors import InputError, suggest
from pitwatch.files import require_file, write_text
from pitwatch.yaml_files import read_yaml

FORMAT_VERSION = 1
MAX_ANCHORS = 64
MIN_ANCHOR_SIDE, MAX_ANCHOR_SIDE = 1, 2 * MAX_SIDE

_KEYS = ("format", "size", "anchors")


@dataclass(frozen=True, eq=False)
class Anchors:
    sizes: Floats  # (n, 2): width and height in pixels, sorted by area
    input_size: Size  # of the network that they were fitted for

    def at(self, size: Size) -> Floats:
        """The sizes for another input, scaled as its longer side is."""
        return self.sizes * np.float32(max(size) / max(self.input_size))


def sorted_by_area(sizes: Floats) -> Floats:
    return sizes[np.argsort(sizes[:, 0] * sizes[:, 1], kind="stable")]


def write_anchors(path: Path, anchors: Anchors) -> None:
    lines = [
        "# Anchor boxes for pitwatch. Edit them freely: they are sorted by area when read.",
        f"format: {FORMAT_VERSION}",
        f"size: {anchors.input_size}  # the network's input, which the pixels below refer to",
        "anchors:  # [width, height]",
        *(f"  - [{width:g}, {height:g}]" for width, height in anchors.sizes),
    ]
    write_text(path, "\n".join(lines) + "\n")


def read_anchors(path: Path) -> Anchors:
    require_file(path, "anchors file")
    document = read_yaml(path)
    if not isinstance(document, dict) or "anchors" not in document:
        raise InputError(f"{path} has no 'anchors' key. `pitwatch anchors -o` writes such a file.")
    if str(document.get("format", FORMAT_VERSION)) != str(FORMAT_VERSION):
        raise InputError(
            f"{_line_of(path, document, 'format')}: this pitwatch reads format {FORMAT_VERSION} "
            "only. Upgrade it, or fit the anchors again."
        )
    for key in document:
        if key not in _KEYS:
            where = _line_of(path, document, key)
            raise InputError(f"{where}: unknown key '{key}'. {suggest(str(key), _KEYS)}")
    return Anchors(_read_sizes(path, document), _read_input_size(path, document))


def _read_input_size(path: Path, document: Any) -> Size:
    if document.get("size") is None:
        raise InputError(f"{path} must say which input its anchors are for, as in 'size: 640'.")
    try:
        return Size.parse(str(document["size"]))
    except InputError as error:
        raise InputError(f"{_line_of(path, document, 'size')}: {error}") from None


def _read_sizes(path: Path, document: Any) -> Floats:
    rows = document["anchors"]
    if not isinstance(rows, list) or not 1 <= len(rows) <= MAX_ANCHORS:
        raise InputError(
            f"{_line_of(path, document, 'anchors')}: 'anchors' must list 1 to {MAX_ANCHORS} "
            "anchors, each on a line such as '- [12, 30]'."
        )
    for index, row in enumerate(rows):
        if not (isinstance(row, list) and len(row) == 2 and all(map(_is_side, row))):
            raise InputError(
                f"{_line_of(path, rows, index)}: an anchor is a width and a height in pixels, "
                f"from {MIN_ANCHOR_SIDE} to {MAX_ANCHOR_SIDE}, as in '- [12.5, 30]'."
            )
    return sorted_by_area(np.array(rows, np.float32))


def _is_side(value: object) -> bool:
    try:
        return MIN_ANCHOR_SIDE <= float(str(value)) <= MAX_ANCHOR_SIDE  # quoted or not
    except ValueError:
        return False


def _line_of(path: Path, collection: Any, key: object) -> str:
    # A key that was merged in with `<<` has no line of its own.
    line, *_ = (collection.lc.data or {}).get(key, [collection.lc.line])
    return f"{path}, line {line + 1}"
