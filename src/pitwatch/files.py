"""Reading text, and writing files so that a reader sees all of one or none of it."""

import hashlib
import os
import secrets
import stat
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from pitwatch.errors import InputError


def is_there(path: Path) -> bool:
    """Unlike `Path.exists`, it raises if it may not look: what is locked away is not absent."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError, ValueError:
        return False
    return True


def require_file(path: Path, kind: str, max_bytes: int | None = None) -> None:
    """Refuse a path that is not a file. `kind` says what was expected, such as "model"."""
    try:
        if not path.is_file():
            problem = "is not a file" if is_there(path) else "does not exist"
            raise InputError(f"The {kind} {path} {problem}. Check the path.")
        if max_bytes is not None:
            _check_size(path, max_bytes)
    except OSError as error:
        raise InputError(f"Cannot read the {kind} {path}: {error.strerror}.") from None


def read_text(path: Path, max_bytes: int) -> str:
    """The text of a UTF-8 file, with or without a BOM, whatever its line ends."""
    try:
        _check_size(path, max_bytes)
        text = path.read_bytes().decode("utf-8-sig")  # quicker than a text stream, for small files
        return text.replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _check_size(path: Path, max_bytes: int) -> None:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):  # a pipe or a device has no size, and may never end
        raise InputError(f"Cannot read {path}: it is not a regular file. Check the path.")
    if status.st_size > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes:,} bytes for such a file.")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic_path(path: Path) -> Generator[Path]:
    """Yield a scratch path that replaces `path` if the block ends well, and is removed if not.

    The scratch file is made at once, so enter this before long work to learn early that `path`
    cannot be written. It keeps the suffix, for writers that choose a format by it.
    """
    with _writing(path):
        if is_there(path) and not path.is_file():
            raise InputError(f"Cannot write {path}: it is not a regular file. Give a file name.")
        scratch = path.with_name(f".{secrets.token_hex(4)}.partial{path.suffix}")
        path.parent.mkdir(parents=True, exist_ok=True)
        # A private file stays private when it is replaced.
        scratch.touch(path.stat().st_mode & 0o666 | 0o600 if path.exists() else 0o666)
    try:
        yield scratch
        with _writing(path):
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def _writing(path: Path) -> Generator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def write_bytes(path: Path, data: bytes) -> None:
    with atomic_path(path) as scratch, _writing(path):
        scratch.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())
