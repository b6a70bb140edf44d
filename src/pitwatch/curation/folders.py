"""Writing a folder so that a reader sees all of it or none of it."""

import secrets
import shutil
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from pitwatch.errors import InputError


@contextmanager
def new_folder(path: Path) -> Generator[Path]:
    """Yield a scratch folder that becomes `path` if the block ends well, and is removed if not."""
    target = path.resolve()
    scratch = target.parent / f".{secrets.token_hex(4)}.partial"
    try:
        # Replacing the current folder would leave the user's shell in one that no longer exists.
        if target == Path.cwd() or (
            target.exists() and (target.is_file() or any(target.iterdir()))
        ):
            raise InputError(f"{path} already exists, and is never overwritten. Give a new folder.")
        scratch.mkdir(parents=True)
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


class UniqueNames:
    """Numbers a name that is already taken, as it would be on a disk that ignores case."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def claim(self, name: str) -> str:
        key, unique = name.casefold(), name
        while unique.casefold() in self._uses:
            self._uses[key] += 1
            unique = f"{name}-{self._uses[key]}"
        self._uses[unique.casefold()] = 1
        return unique
