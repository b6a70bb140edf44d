"""Events as CSV, and marked frames as a set to label."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from pitwatch.files import is_there
from pitwatch.monitor.records.history import History
from pitwatch.monitor.records.record import Record
from pitwatch.monitor.records.times import iso_time

CSV_COLUMNS = (
    *("id", "wall_time", "kind", "rule", "state", "severity", "camera", "zone", "machine"),
    *("detail", "duration", "mark", "marked_by"),
    *("frame", "time", "snapshot", "clip", "model_hash", "site_hash", "uid"),
)
_MARK_COLUMNS = ("image", "mark", "camera", "event", "by", "wall_time", "note")
_BOM = "\ufeff"  # without it, Excel misreads Chinese names


def csv_lines(records: Iterable[Record]) -> Iterator[str]:
    values = (record.to_json() for record in records)
    return _lines(CSV_COLUMNS, ([one[key] for key in CSV_COLUMNS] for one in values))


def marked_files(history: History) -> Iterator[tuple[str, bytes]]:
    """Each file's name and contents. There are no labels: the model's were the mistake."""
    listed = []
    for mark in history.marks():
        if mark.frame and is_there(mark.frame):
            name = f"images/{mark.kind}-{mark.frame.name}"
            yield name, mark.frame.read_bytes()
            when = iso_time(mark.wall_time)
            listed.append([name, mark.kind, mark.camera, mark.event, mark.by, when, mark.note])
    yield "marks.csv", "".join(_lines(_MARK_COLUMNS, listed)).encode()


def _lines(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    line = io.StringIO(newline="")
    line.write(_BOM)
    writer = csv.writer(line)
    for row in chain([header], rows):
        writer.writerow([_inert(cell) if isinstance(cell, str) else cell for cell in row])
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    first = unicodedata.normalize("NFKC", text.lstrip()[:1])
    return f"'{text}" if first in ("=", "+", "-", "@") else text
