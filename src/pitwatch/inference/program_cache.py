"""Compiled networks kept on disk, so that the next start need not compile them again.

OpenVINO's own cache is not used: it writes in place and checks nothing, so a power cut could leave
a program that loads and finds nobody.
"""

import hashlib
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from pitwatch.errors import InputError
from pitwatch.files import write_bytes

MAX_BYTES = 1 << 30  # in all; the programs longest unused go first

_SUFFIX = ".program"
_DIGEST_BYTES = 32


class ProgramCache:
    """The programs of one model. An entry that is missing or in any doubt reads as None."""

    def __init__(self, *identity: bytes) -> None:
        """`identity` is all that the programs depend on, besides the processor."""
        self._identity = _digest(*identity, _processor())

    def read(self, name: str) -> bytes | None:
        with suppress(OSError, RuntimeError):  # the second: this user has no home
            path = self._path(name)
            stored = path.read_bytes()
            program = stored[_DIGEST_BYTES:]
            if stored[:_DIGEST_BYTES] == _digest(path.name.encode(), program):
                os.utime(path)
                return program
        return None

    def write(self, name: str, program: bytes) -> None:
        with suppress(OSError, RuntimeError, InputError):  # a read-only disk only slows the start
            path = self._path(name)
            write_bytes(path, _digest(path.name.encode(), program) + program)
            _trim(path.parent)

    def _path(self, name: str) -> Path:
        return _private_folder() / (_digest(self._identity, name.encode()).hex() + _SUFFIX)


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()


@cache
def _processor() -> bytes:
    """A disk may be moved to another box, whose processor lacks some instructions."""
    described = Path("/proc/cpuinfo").read_bytes()
    return b"".join(re.findall(rb"(?m)^(?:model name|flags|Features|CPU part).*", described)[:2])


def _private_folder() -> Path:
    """Whoever can write there decides what the monitor sees, so only this user may."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pitwatch"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise PermissionError(folder)
    return folder


def _trim(folder: Path) -> None:
    entries = [(path.stat(), path) for path in folder.glob(f"*{_SUFFIX}")]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > MAX_BYTES:
            path.unlink()
