"""Rows and cells of a small table, as people type one or a spreadsheet saves it."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from pitwatch.errors import InputError
from pitwatch.files import read_text, require_file

MAX_BYTES = 64 << 20
MAX_LINE = 2000

_DELIMITERS = ("\t", ";", ",", "|", " ")  # the first wins a tie
# Without a delimiter, cells are parted by spaces, or by the dash or "to" of a range.
_SPACING = re.compile(r"\s+(?:-+>?|to)\s+|(?<=[\ds])-(?=\d)|\s*[\u2013\u2014~]\s*|\s+")
_LIKELY_CELL = re.compile(
    r"(?i)-?\d[\d:]*(?:[.,]\d+)?(?:e[-+]\d+)?\s?s?|(?:start|end|from|to)(?:[ _].*)?"
)


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_rows(path: Path) -> Iterator[Row]:
    """Every row that holds something and is not a # comment."""
    require_file(path, "labels file")
    # NFKC turns a Chinese keyboard's digits, colons and commas, and odd spaces, into plain ones.
    lines = unicodedata.normalize("NFKC", read_text(path, MAX_BYTES)).split("\n")
    if max(map(len, lines)) > MAX_LINE:
        raise InputError(f"{path} has a line of over {MAX_LINE:,} characters, so is not labels.")
    try:
        delimiter = max(_DELIMITERS, key=lambda delimiter: _fit(lines, delimiter))
        yield from _split(lines, delimiter, strict=True)
    except csv.Error:
        raise InputError(f'{path} has a quotation mark (") out of place. Remove it.') from None


def _fit(lines: list[str], delimiter: str) -> int:
    """A point for each early row with two likely cells, and another if they are side by side.

    More cells earn no more, or the numbers in a note would make spaces the delimiter.
    """
    points = 0
    for row in islice(_split(lines[:1000], delimiter, strict=False), 50):
        likely = [bool(_LIKELY_CELL.fullmatch(cell)) for cell in row.cells]
        points += (sum(likely) > 1) + any(map(all, pairwise(likely)))
    return points


def _split(lines: list[str], delimiter: str, strict: bool) -> Iterator[Row]:
    stripped = ("" if line.lstrip().startswith("# ") else line.strip(" ") for line in lines)
    if delimiter == " ":
        rows = (Row(n, _SPACING.split(line.strip())) for n, line in enumerate(stripped, start=1))
    else:
        reader = csv.reader(stripped, delimiter=delimiter, skipinitialspace=True, strict=strict)
        rows = (Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return (row for row in rows if any(row.cells))
