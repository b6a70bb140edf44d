import logging
import sys
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from pitwatch.cli.monitor_options import RunningSite
from pitwatch.cli.options import JsonOption, print_json
from pitwatch.errors import InputError, suggest

if TYPE_CHECKING:
    from pitwatch.monitor.records import Filter, History, Record

SHOWN = 50

_Time = Annotated[
    str | None, typer.Option(metavar="TIME", help="As in '2027-01-04 06:00', today, or 8h (ago).")
]
_Name = Annotated[str | None, typer.Option(metavar="NAME")]

log = logging.getLogger(__name__)


def command(
    site: RunningSite,
    since: _Time = None,
    until: _Time = None,
    camera: _Name = None,
    zone: _Name = None,
    machine: _Name = None,
    rule: _Name = None,
    kind: Annotated[str | None, typer.Option(help="alarm, fault, stop, bypass or note.")] = None,
    state: Annotated[str | None, typer.Option(help="raised, cleared or noted.")] = None,
    severity: Annotated[str | None, typer.Option(help="info, warning or critical.")] = None,
    marked: Annotated[bool, typer.Option("--marked", help="Only false or missed ones.")] = False,
    limit: Annotated[
        int | None,
        typer.Option(min=1, help=f"Only the newest so many [default: {SHOWN}; all for an export]."),
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write CSV; - is standard output.")
    ] = None,
    export_marks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the marked frames, to label.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List, filter and export recorded events, oldest first. The monitor need not be running."""
    from pitwatch.monitor.records import Filter, parse_time

    if sum(map(bool, (csv, export_marks, as_json))) > 1:
        raise InputError("Give only one of --csv, --json and --export-marks.")
    wanted = Filter(
        since=None if since is None else parse_time(since),
        until=None if until is None else parse_time(until),
        camera=camera,
        zone=zone,
        machine=machine,
        rule=rule,
        kind=kind,
        state=state,
        severity=severity,
        marked=marked,
    )
    history = _open(site)
    _check_names(wanted, history)
    if export_marks:
        if replace(wanted, marked=False) != Filter() or limit:
            raise InputError("--export-marks writes every mark. Leave out the filters.")
        _export_marks(history, export_marks)
    elif csv or as_json:
        records = _newest(history, wanted, limit) if limit else history.each(wanted)
        if csv:
            _export_csv(records, csv, site)
        else:
            print_json({"events": [record.to_json() for record in records]})
    else:
        _show(history, wanted, limit or SHOWN)


def _open(site: Path) -> History:
    from pitwatch.monitor.records import History
    from pitwatch.monitor.records.schema import STORE_NAME
    from pitwatch.monitor.runtime.control_socket import state_folder_of

    folder = site.parent if site.name == STORE_NAME else state_folder_of(site)
    history = History(folder)
    if not history.exists():
        if folder in (site, site.parent):
            raise InputError(f"{folder} has no {STORE_NAME}. Give a site file or its state folder.")
        log.warning("There is no event store in %s yet. `pitwatch watch` makes it.", folder)
    return history


def _check_names(wanted: Filter, history: History) -> None:
    """A misspelt name must not pass for a quiet shift."""
    from pitwatch.monitor.events import Severity, State
    from pitwatch.monitor.records.record import Kind

    for key, words in (("kind", Kind), ("state", State), ("severity", Severity)):
        if (word := getattr(wanted, key)) is not None and word not in get_args(words):
            raise InputError(f"'{word}' is not a {key}. {suggest(word, get_args(words))}")
    for key, names in history.choices().items():
        if (name := getattr(wanted, key)) is not None and name not in names:
            hint = suggest(name, names) if names else ""
            log.warning("No event has the %s '%s'. %s", key, name, hint)


def _newest(history: History, wanted: Filter, limit: int) -> list[Record]:
    return list(islice(history.each(wanted, newest_first=True), min(limit, sys.maxsize)))[::-1]


def _show(history: History, wanted: Filter, limit: int) -> None:
    records = _newest(history, wanted, limit + 1)
    for record in records[-limit:]:
        print(_line(record))
    if len(records) > limit:
        log.info("These are the newest %d. For more, give --limit, --csv or --json.", limit)
    elif not records:
        log.info("No events match.")


def _line(record: Record) -> str:
    from pitwatch.monitor.records import iso_time

    place = "/".join(filter(None, (record.camera, record.zone)))
    subject = ", ".join(filter(None, (record.machine, place))) or "monitor"
    what = record.rule if record.state == "noted" else f"{record.rule} {record.state}"
    if record.state == "raised":
        what += " (stands)" if record.duration is None else f" (for {record.duration:.1f} s)"
    when = iso_time(record.wall_time)[:19].replace("T", " ")
    line = f"{record.id:>6}  {when}  {record.severity:<8}  {subject}  {what}"
    line += f": {record.detail}" if record.detail else ""
    return "".join(letter if letter.isprintable() else " " for letter in line)


def _export_csv(records: Iterable[Record], path: Path, site: Path) -> None:
    from pitwatch.files import atomic_path
    from pitwatch.monitor.records import csv_lines

    lines = (line.encode() for line in csv_lines(records))
    if str(path) == "-":
        sys.stdout.buffer.writelines(lines)
        return
    if path.exists() and (path.suffix in (".yaml", ".yml", ".sqlite") or path.samefile(site)):
        raise InputError(f"--csv would overwrite {path}. Give a name such as events.csv.")
    with atomic_path(path) as scratch:
        try:
            with scratch.open("wb") as file:
                count = sum(bool(file.write(line)) for line in lines) - 1
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    log.info("Wrote %d events to %s.", count, path)


def _export_marks(history: History, folder: Path) -> None:
    from pitwatch.files import write_bytes
    from pitwatch.monitor.records import marked_files

    images = 0
    for name, data in marked_files(history):
        write_bytes(folder / name, data)
        images += name.startswith("images/")
    log.info("Wrote %d marked frames to %s.", images, folder)
