"""What is wrong with a set. Readers note each fault and go on, so that one run finds them all."""

import logging
from collections import Counter
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pitwatch.errors import InputError

log = logging.getLogger(__name__)

Level = Literal["error", "warning", "note"]
LEVELS: tuple[Level, ...] = ("error", "warning", "note")

MAX_KEPT = 1000  # of each kind; the rest are only counted


@dataclass(frozen=True)
class Place:
    file: Path
    line: int | None = None
    key: str | None = None  # for JSON, which is often one long line

    def __str__(self) -> str:
        line = f"line {self.line}" if self.line else None
        return ", ".join(filter(None, (str(self.file), line, self.key)))


@dataclass(frozen=True)
class Fault:
    """An error makes the set unusable, a warning changes what is used, and a note does neither."""

    level: Level
    kind: str
    place: Place
    message: str  # names the place


class BadLabelError(Exception):
    """Raised with the problem alone, by code that does not know which file it is reading."""


class Faults:
    def __init__(self) -> None:
        self.kept: list[Fault] = []
        self.counts: Counter[tuple[Level, str]] = Counter()

    def add(self, level: Level, kind: str, place: Place, problem: str) -> None:
        self._keep(Fault(level, kind, place, f"{place}: {problem}"))

    def add_raised(self, kind: str, place: Place, error: InputError) -> None:
        """For an error whose message already names the file."""
        self._keep(Fault("error", kind, place, str(error)))

    @contextmanager
    def catching(self, kind: str, place: Place) -> Generator[None]:
        """Note a failure of the block as an error, and go on after it."""
        try:
            yield
        except BadLabelError as error:
            self.add("error", kind, place, str(error))
        except InputError as error:
            self.add_raised(kind, place, error)

    def count(self, level: Level) -> int:
        return sum(count for (each, _), count in self.counts.items() if each == level)

    def raise_errors(self, advice: str = "`pitwatch data check` lists them all.") -> None:
        if errors := self.count("error"):
            first = next(fault for fault in self.kept if fault.level == "error")
            more = f" That is the first of {errors:,} errors. {advice}" if errors > 1 else ""
            raise InputError(first.message + more)

    def log_warnings(self) -> None:
        """A line for each kind."""
        for (level, kind), count in self.counts.items():
            if level == "warning":
                first = next(each for each in self.kept if (each.level, each.kind) == (level, kind))
                more = f" `pitwatch data check` lists {count - 1:,} more." if count > 1 else ""
                log.warning("%s%s", first.message, more)

    def _keep(self, fault: Fault) -> None:
        self.counts[fault.level, fault.kind] += 1
        if self.counts[fault.level, fault.kind] <= MAX_KEPT:
            self.kept.append(fault)
