"""Events as lines of text: JSON for programs, and words for people."""

import json
import os
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from pitwatch.errors import InputError
from pitwatch.files import atomic_path
from pitwatch.monitor.events import Event

Listener = Callable[[Event], None]

_FIRST_KEYS = ("camera", "rule", "zone", "state", "frame", "time")


def json_line(event: Event, **more: str) -> str:
    fields = dict.fromkeys(_FIRST_KEYS) | asdict(event) | {"time": round(event.time, 3)}
    return json.dumps(fields | more, ensure_ascii=False) + "\n"


def readable_line(event: Event) -> str:
    place = "/".join(name for name in (event.camera, event.zone) if name)
    subject = ", ".join(name for name in (event.machine, place) if name) or "monitor"
    state = {"raised": " RAISED", "cleared": " cleared", "noted": ""}[event.state]
    frame = "" if event.frame is None else f" at frame {event.frame}"
    detail = f": {event.detail}" if event.detail else ""
    line = f"{event.time:9.2f} s  {subject}  {event.rule}{state}{frame}{detail}"
    return "".join(letter if letter.isprintable() else " " for letter in line)


@contextmanager
def whole_log(path: Path) -> Generator[Listener]:
    """For a recording: the file appears, or is replaced, only if all of it was watched."""
    lines: list[str] = []
    with atomic_path(path) as scratch:
        yield lambda event: lines.append(json_line(event))
        try:
            scratch.write_text("".join(lines), encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def growing_log(path: Path, wall_time: Callable[[], str]) -> Listener:
    """For live cameras: each event is added at once, after those of earlier runs."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _append(path, "")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return lambda event: _append(path, json_line(event, wall_time=wall_time()))


def _append(path: Path, line: str) -> None:
    """Opens the file each time, so that it can be rotated under a running monitor."""
    with path.open("ab+") as file:
        size = os.fstat(file.fileno()).st_size
        # A power cut or a full disk can leave half a line, which must not spoil this one.
        broken = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write(b"\n" * broken + line.encode())
