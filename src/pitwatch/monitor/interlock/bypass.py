"""A maintenance bypass: who switched off which guard, why, and until when."""

from dataclasses import dataclass
from typing import Self

from pitwatch.errors import InputError

MAX_SECONDS = 8 * 3600  # one shift
MAX_TEXT = 200


@dataclass(frozen=True)
class Bypass:
    by: str
    reason: str
    ends: float

    @classmethod
    def starting(cls, now: float, seconds: float, by: str, reason: str) -> Self:
        if not 0 < seconds <= MAX_SECONDS:
            raise InputError(
                f"A bypass lasts more than 0 and at most {MAX_SECONDS // 60} minutes (one shift)."
            )
        return cls(one_line(by, "name"), one_line(reason, "reason"), now + seconds)


def one_line(text: str, kind: str) -> str:
    """A name or a reason for the record, which cannot pass for a second line of the log."""
    line = " ".join(text.split())
    if not 0 < len(line) <= MAX_TEXT or not line.isprintable():
        raise InputError(f"Give a {kind} of 1 to {MAX_TEXT} printable characters, for the record.")
    return line
