"""Each walk test on disk: its frame as a PNG that anyone can look at, with a note inside.

This is all the state that the interlock keeps. Stops need none, since every start is one.
"""

import hashlib
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
from PIL.PngImagePlugin import PngInfo

from pitwatch.errors import InputError
from pitwatch.files import write_bytes
from pitwatch.images import Image
from pitwatch.monitor.interlock.places import Place

FORMAT_VERSION = 1

_FOLDER = Path("walks")
_NOTE_KEY = "pitwatch walk test"


class NoWalkError(Exception):
    """Nothing on disk shows that the zone was walked as it is now. The message says why."""


def frame_name(place: Place) -> Path:
    """Within the state folder."""
    return _FOLDER / _file_name(place.camera) / f"{_file_name(str(place.zone))}.png"


class WalkFiles:
    def __init__(self, state_folder: Path) -> None:
        self._state = state_folder

    def load(self, place: Place, setup: str) -> Image:
        name = frame_name(place)
        try:
            with PIL.Image.open(self._state / name, formats=["PNG"]) as png:
                note = json.loads(png.info[_NOTE_KEY])
                image: Image = np.asarray(png.convert("RGB"))[..., ::-1].copy()
            version, walked_setup = note["version"], note["setup"]
        except FileNotFoundError:
            raise NoWalkError("it has had no walk test") from None
        except Exception:  # Pillow has many ways to say so
            raise NoWalkError(f"{name} is damaged") from None
        if version != FORMAT_VERSION:
            raise NoWalkError(f"{name} is from another version of pitwatch")
        if note != _note(place, walked_setup, image):
            raise NoWalkError(f"{name} is damaged")
        if walked_setup != setup:
            raise NoWalkError("the model, its size, its threshold or the zone has changed")
        return image

    def save(self, place: Place, setup: str, image: Image) -> bool:
        """False if the disk would not take it."""
        png, info = io.BytesIO(), PngInfo()
        info.add_text(_NOTE_KEY, json.dumps(_note(place, setup, image)))
        PIL.Image.fromarray(image[..., ::-1]).save(png, "PNG", pnginfo=info, compress_level=1)
        try:
            write_bytes(self._state / frame_name(place), png.getvalue())
        except OSError, InputError:
            return False
        return True

    def remove(self, camera: str) -> None:
        """Of every zone that it ever had. A disk that refuses will not take a new view either."""
        shutil.rmtree(self._state / _FOLDER / _file_name(camera), ignore_errors=True)


def _note(place: Place, setup: str, image: Image) -> dict[str, object]:
    return {
        "version": FORMAT_VERSION,
        **place._asdict(),
        "setup": setup,
        "sha256": hashlib.sha256(image.tobytes()).hexdigest(),
    }


def _file_name(name: str) -> str:
    """One that people can recognise, and that no other name shares."""
    readable = re.sub(r"\W", "_", name)[:40]
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
