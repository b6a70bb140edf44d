"""Events, snapshots and clips on disk: these names read them, and `recorder` writes them."""

from pitwatch.monitor.records.export import csv_lines, marked_files
from pitwatch.monitor.records.filters import Filter
from pitwatch.monitor.records.history import History, Mark
from pitwatch.monitor.records.record import Record
from pitwatch.monitor.records.shifts import ShiftReport
from pitwatch.monitor.records.times import iso_time, parse_time

__all__ = [
    "Filter",
    "History",
    "Mark",
    "Record",
    "ShiftReport",
    "csv_lines",
    "iso_time",
    "marked_files",
    "parse_time",
]
