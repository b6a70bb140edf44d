"""Labels of footage: MOTChallenge boxes, or a list of start and end times."""

import logging
import math
import re
import unicodedata
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pitwatch.boxes import Bools, Floats, Ints, Size
from pitwatch.errors import InputError
from pitwatch.evaluation.alarms.scoring import Span
from pitwatch.evaluation.alarms.table import Row, read_rows

log = logging.getLogger(__name__)

_MOT_COLUMNS = "frame (from 1), id, left, top, width, height"
_TIME_FORMS = "Write seconds into the footage (83.5), M:SS (1:23.5) or H:MM:SS"

_COLUMN_WORDS = {
    "start": {"start", "begin", "from", "\u5f00\u59cb", "\u5f00\u59cb\u65f6\u95f4"},
    "end": {"end", "stop", "finish", "to", "until", "\u7ed3\u675f", "\u7ed3\u675f\u65f6\u95f4"},
    "zone": {"zone", "\u533a\u57df"},
}
_FILLER_WORDS = {"time", "name", "s", "sec", "secs", "seconds", "in", "h", "hh", "m", "mm", "ss"}
_OTHER_MEASURES = re.compile(r"(?i)frame|duration|length|min|milli|hour|(?<![a-z])(?:ms|[mh]\))")
_TOP = re.compile(r"(?i)top|y")
_TIME = re.compile(
    r"(?:(?:(\d{1,3}):(?=[0-5]?\d:))?(\d{1,5}):(?=[0-5]\d(?!\d)))?"
    r"(\d{1,7}(?:[.,]\d+)?|\.\d+|\d[.,]\d+[eE][-+]0\d) ?s?",
    re.ASCII,
)


@dataclass(frozen=True, eq=False)
class BoxLabels:
    path: Path
    frames: Ints  # from 0
    boxes: Floats
    counted: Bools  # false for "don't care": such a box excuses an alarm, but needs none

    def check_fits(self, frames: int, size: Size) -> None:
        if (last := int(self.frames.max()) + 1) > frames:
            raise InputError(
                f"{self.path} labels frame {last:,}, but the footage has {frames:,} frames. "
                "Give the footage that was labelled."
            )
        outside = (self.boxes[:, :2] >= size).any(axis=1)
        if outside.mean() > 0.05 or self.boxes.max() <= 2:
            raise InputError(
                f"The boxes in {self.path} do not fit the footage, which is {size}. "
                "Give them in its pixels."
            )


class TimeLabel(NamedTuple):
    line: int
    span: Span
    zone: str | None

    def is_for(self, zone: str) -> bool:
        """A row that names no zone is for any. Its text was normalised when it was read."""
        return self.zone in (None, unicodedata.normalize("NFKC", zone))


@dataclass(frozen=True)
class TimeLabels:
    path: Path
    rows: Sequence[TimeLabel]

    def check_fits(self, seconds: float) -> None:
        for line, span, _ in self.rows:
            if span.start > seconds or span.end > 1.1 * seconds + 2:
                raise InputError(
                    f"{self.path}, line {line}: {span.start:g} to {span.end:g} s runs past the "
                    f"footage, which lasts {seconds:.1f} s. Count from its start, not by the clock "
                    "or in frames; a spreadsheet turns 1:30 into 1:30:00, so type 0:01:30 there."
                )


def read_labels(path: Path) -> BoxLabels | TimeLabels:
    """An empty file, or a header alone, says that nothing happens in the footage."""
    rows = read_rows(path)
    head = list(islice(rows, 50))
    for index, row in enumerate(head):
        rest = chain(head[index + 1 :], rows)
        if columns := _named_columns(row):
            return TimeLabels(path, [_time_label(path, row, columns) for row in rest])
        if len(row.cells) >= 6 and sum(_number(cell) is None for cell in row.cells[:6]) <= 1:
            _refuse_other_boxes(path, head[:index])
            return _box_labels(path, chain([row], rest))
        if sum(map(_is_time, row.cells)) >= 2:
            _refuse_other_headings(path, head[:index])
            return TimeLabels(path, [_time_label(path, row, None) for row in chain([row], rest)])
    if head:
        raise InputError(
            f"{path}, line {head[0].line}: expected a start and an end time on each line, or "
            f"MOT boxes: {_MOT_COLUMNS}. {_TIME_FORMS}."
        )
    log.warning("%s is empty, so every alarm will count as false.", path)
    return TimeLabels(path, [])


def _named_columns(row: Row) -> dict[str, int] | None:
    columns: dict[str, int] = {}
    for index, cell in enumerate(row.cells):
        words = set(re.findall(r"[^\W_]+", cell.casefold())) - _FILLER_WORDS
        for column, known in _COLUMN_WORDS.items():
            if len(words) == 1 and words <= known and not _OTHER_MEASURES.search(cell):
                columns.setdefault(column, index)
    return columns if {"start", "end"} <= columns.keys() else None


def _refuse_other_headings(path: Path, headings: Sequence[Row]) -> None:
    """What comes before the first pair of times is skipped, unless it changes their meaning."""
    for line, cells in headings:
        filled = [cell for cell in cells if cell]
        if filled[0][0].isdigit() or any(map(_is_time, filled[:2])):
            raise InputError(f"{path}, line {line}: expected a start and an end. {_TIME_FORMS}.")
    for line, cells in headings[-1:]:
        if sum(map(bool, cells)) > 1 and any(map(_OTHER_MEASURES.search, cells)):
            raise InputError(
                f"{path}, line {line}: name the columns start and end, and give times, not "
                f"frames or lengths. {_TIME_FORMS}."
            )


def _refuse_other_boxes(path: Path, headings: Sequence[Row]) -> None:
    for line, cells in headings:
        is_header = len(cells) >= 6 and all(cells[:6])
        misordered = is_header and ("w" not in cells[4].casefold() or _TOP.search(cells[2]))
        if misordered or _number(cells[0]) is not None:
            raise InputError(f"{path}, line {line}: MOT's columns are {_MOT_COLUMNS}.")


def _is_time(cell: str) -> bool:
    return bool(_TIME.fullmatch(cell))


def _time_label(path: Path, row: Row, columns: dict[str, int] | None) -> TimeLabel:
    place = f"{path}, line {row.line}"
    if columns is None:
        found = [index for index, cell in enumerate(row.cells) if _is_time(cell)]
        if len(found) != 2 or found[1] != found[0] + 1:
            raise InputError(
                f"{place}: expected just two times, side by side. {_TIME_FORMS}; "
                "if there are other numbers, add a header that names start and end."
            )
        columns = {"start": found[0], "end": found[1]}
    cells = {name: "".join(row.cells[index : index + 1]) for name, index in columns.items()}
    span = Span(_seconds(cells["start"], place), _seconds(cells["end"], place))
    if span.end < span.start:
        raise InputError(f"{place}: it ends ({cells['end']}) before it starts ({cells['start']}).")
    return TimeLabel(row.line, span, cells.get("zone") or None)


def _seconds(cell: str, place: str) -> float:
    if not (match := _TIME.fullmatch(cell)):
        raise InputError(f"{place}: '{cell[:40]}' is not a time. {_TIME_FORMS}.")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise InputError(
            f"{place}: '{cell}' could be {cell.replace(',', '')} or {cell.replace(',', '.')} "
            "seconds. Write the one that you mean."
        )
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


def _number(cell: str) -> float | None:
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) and abs(number) < 1e9 else None


def _box_labels(path: Path, rows: Iterable[Row]) -> BoxLabels:
    values = array("d")
    for line, cells in rows:
        counted = "".join(cells[6:7]) or "1"
        numbers = [n for n in map(_number, [*cells[:6], counted]) if n is not None]
        if len(numbers) < 7 or numbers[0] < 1 or numbers[0] % 1 or min(numbers[4:6]) < 0:
            raise InputError(f"{path}, line {line}: expected a MOT box: {_MOT_COLUMNS}.")
        values.extend(numbers)
    table = np.asarray(values).reshape(-1, 7)
    boxes = np.hstack([table[:, 2:4], table[:, 2:4] + table[:, 4:6]]).astype(np.float32)
    return BoxLabels(path, table[:, 0].astype(np.int64) - 1, boxes, table[:, 6] != 0)
