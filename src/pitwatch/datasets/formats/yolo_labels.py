"""YOLO's label files: a row for each object, in fractions of the image."""

import re
from pathlib import Path

from pitwatch.datasets.faults import BadLabelError, Faults, Place
from pitwatch.datasets.formats.builder import Corners, Label
from pitwatch.files import read_text

MAX_BYTES = 16 << 20
CROWD_SUFFIX = ".crowd"  # the same rows, for regions to ignore; YOLO itself has no such thing

_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
_ROW = "A row is: class, centre x, centre y, width, height."


def read_labels(path: Path, classes: int, keypoints: bool, faults: Faults) -> list[Label]:
    labels = []
    crowd = path.suffix == CROWD_SUFFIX
    with faults.catching("unreadable labels", Place(path)):
        for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), start=1):
            if fields := _fields(line):
                place = Place(path, number)
                try:
                    labels.append(Label(*_parse_row(fields, classes, keypoints), crowd, place))
                except BadLabelError as error:
                    faults.add("error", "bad row", place, str(error))
    return labels


def format_row(class_id: int, corners: Corners) -> str:
    x1, y1, x2, y2 = corners
    return f"{class_id} {(x1 + x2) / 2:.7f} {(y1 + y2) / 2:.7f} {x2 - x1:.7f} {y2 - y1:.7f}\n"


def _fields(line: str) -> list[str]:
    line = line.partition("#")[0].replace(";", " ").replace('"', " ")
    fields = line.split()
    if len(fields) >= 5 and "," in line and all(map(_DECIMAL_COMMA.fullmatch, fields)):
        return [field.replace(",", ".") for field in fields]
    return line.replace(",", " ").replace("\uff0c", " ").split()


def _parse_row(fields: list[str], classes: int, keypoints: bool) -> tuple[int, Corners]:
    try:
        class_id, *values = map(float, fields)
    except ValueError:
        raise BadLabelError(f"{' '.join(fields)[:60]!r} is not all numbers. {_ROW}") from None
    if not (class_id.is_integer() and 0 <= class_id < classes):
        raise BadLabelError(
            f"there is no class {fields[0]}: the set's names are numbered 0 to {classes - 1}. "
            "Correct the row, or add the name."
        )
    if len(values) == 5 and not values[4].is_integer():
        raise BadLabelError(
            f"the sixth number, {fields[5]}, looks like a model's score. "
            "Check the box, then remove the score."
        )
    if keypoints or len(values) == 5:  # a whole sixth number is CVAT's track
        values = values[:4]
    if len(values) < 4 or len(values) % 2:
        raise BadLabelError(f"{len(fields)} numbers are neither a box nor a polygon. {_ROW}")
    if not all(abs(value) < 2 for value in values):
        raise BadLabelError(
            f"{' '.join(fields[1:5])} are not fractions of the image. "
            "If they are pixels, divide them by the image's width and height."
        )
    if len(values) == 4:
        x, y, width, height = values
        return int(class_id), (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    xs, ys = values[::2], values[1::2]
    return int(class_id), (min(xs), min(ys), max(xs), max(ys))
