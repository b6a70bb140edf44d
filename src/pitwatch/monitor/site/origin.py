"""Where a site came from, so that a mistake can be given its file, line and key."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pitwatch.errors import InputError

Keys = tuple[str | int, ...]  # the way down to a value: mapping keys and list indices

_PLAIN = re.compile(r"[^:\uff1a\x00-\x1f]{1,64}")


@dataclass(frozen=True)
class Origin:
    path: Path | None = None  # None for a site made from the command line
    sha256: str = ""  # of the file's text as UTF-8, with no BOM and with LF line ends
    lines: Mapping[Keys, int] = field(default_factory=dict, repr=False)

    def error(self, keys: Sequence[str | int], problem: str, name_last: bool = True) -> InputError:
        """The error for a problem at `keys`, on the line of the deepest that the file has."""
        problem = problem if problem.endswith((".", "?")) else f"{problem}."
        if self.path is None:
            return InputError(problem)
        keys = tuple(keys)
        while keys and keys not in self.lines:
            keys = keys[:-1]
        if not keys:
            return InputError(f"{self.path}: {problem}")
        shown = keys if name_last else keys[:-1]
        # A key with a colon has swallowed its value, which may be a password.
        named = ".".join(key for key in shown if isinstance(key, str) and _PLAIN.fullmatch(key))
        place = f"{self.path}, line {self.lines[keys]}"
        return InputError(f"{place}: {named}: {problem}" if named else f"{place}: {problem}")
