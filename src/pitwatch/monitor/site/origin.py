"""Where a site came from, so that a mistake can be given its file, line and key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pitwatch.errors import InputError

Keys = tuple[str | int, ...]  # the way down to a value: mapping keys and list indices


@dataclass(frozen=True)
class Origin:
    path: Path | None = None  # None for a site made from the command line
    sha256: str = ""  # of the file's text as UTF-8, with no BOM and with LF line ends
    lines: Mapping[Keys, int] = field(default_factory=dict, repr=False)

    def error(self, keys: Sequence[str | int], problem: str) -> InputError:
        """The error for a problem at `keys`, on the line of the deepest that the file has."""
        problem = problem if problem.endswith((".", "?")) else f"{problem}."
        if self.path is None:
            return InputError(problem)
        keys = tuple(keys)
        while keys and keys not in self.lines:
            keys = keys[:-1]
        if not keys:
            return InputError(f"{self.path}: {problem}")
        named = ".".join(key for key in keys if isinstance(key, str) and is_quotable(key))
        place = f"{self.path}, line {self.lines[keys]}"
        return InputError(f"{place}: {named}: {problem}" if named else f"{place}: {problem}")


def is_quotable(key: str) -> bool:
    """With the space after its colon left out, a key takes in its value, perhaps a password."""
    return key.isprintable() and len(key) <= 80 and not set(key) & set(":@=\uff1a")
