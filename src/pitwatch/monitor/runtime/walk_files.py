"""Each walk test on disk: one line of JSON, then the frame as a PNG.

This is all the state that the interlock keeps. Stops need none, since every start is one.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from pitwatch.errors import InputError
from pitwatch.files import write_bytes
from pitwatch.monitor.interlock.places import Place

FORMAT_VERSION = 1


class VoidWalkError(Exception):
    """There is a file, but it proves nothing. The message says why."""


class WalkFiles:
    def __init__(self, state_folder: Path) -> None:
        self._folder = state_folder / "walks"

    def load(self, place: Place, setup: str) -> bytes | None:
        """The PNG, or None if the zone was never walked."""
        path = self._path(place)
        try:
            line, _, png = path.read_bytes().partition(b"\n")
            header = json.loads(line)
            version, walked_setup = header["version"], header["setup"]
        except FileNotFoundError:
            return None
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            raise VoidWalkError(f"{path} is damaged") from None
        if version != FORMAT_VERSION:
            raise VoidWalkError(f"{path} is damaged, or from another version of pitwatch")
        if header != _header(place, walked_setup, png):
            raise VoidWalkError(f"{path} is damaged")
        if walked_setup != setup:
            raise VoidWalkError("the model, its threshold or the zone has changed")
        return png

    def save(self, place: Place, setup: str, png: bytes) -> bool:
        """False if the disk would not take it."""
        line = json.dumps(_header(place, setup, png)).encode()
        try:
            write_bytes(self._path(place), line + b"\n" + png)
        except (OSError, InputError):
            return False
        return True

    def remove(self, camera: str) -> bool:
        """Of every zone that the camera ever had. True if there was one."""
        paths: list[Path] = []
        with suppress(OSError):  # a disk that refuses this will not take the new view either
            paths += self._folder.glob(f"{_file_name(camera)}-*.walk")
            for path in paths:
                path.unlink(missing_ok=True)
        return bool(paths)

    def _path(self, place: Place) -> Path:
        return self._folder / f"{_file_name(place.camera)}-{_file_name(str(place.zone))}.walk"


def _header(place: Place, setup: str, png: bytes) -> dict[str, object]:
    return {
        "version": FORMAT_VERSION,
        **place._asdict(),
        "setup": setup,
        "sha256": hashlib.sha256(png).hexdigest(),
    }


def _file_name(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:16]
