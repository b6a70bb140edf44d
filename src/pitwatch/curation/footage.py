"""Finds recordings, and what their paths say of the camera and the time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pitwatch.curation.folders import UniqueNames
from pitwatch.errors import InputError
from pitwatch.video.files import list_videos, read_frames

_TIMESTAMP = re.compile(r"(?<!\d)(20\d\d)-?(\d\d)-?(\d\d)[-_T ]?(\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)")
_LETTER = re.compile(r"[^\W\d_]")
_MAX_NAME = 60  # characters of up to three bytes, within a file name's 255


@dataclass(frozen=True)
class Recording:
    path: Path
    camera: str
    name: str  # begins the names of its frames, so that a split can keep them together
    started: datetime | None  # by the recorder's clock


def find_recordings(footage: Sequence[Path], camera: str | None) -> list[Recording]:
    """Each video once. Its camera is `camera`, or else what its path suggests."""
    recordings: dict[Path, Recording] = {}
    names = UniqueNames()
    for given in footage:
        for path, default_camera in _videos(given):
            if path.resolve() not in recordings:
                next(read_frames(path))  # refuses a bad file now, and not after hours of others
                its_camera = camera or default_camera
                words = path.stem if its_camera in path.stem else f"{its_camera}_{path.stem}"
                name = names.claim(re.sub(r"\W+", "_", words)[:_MAX_NAME].strip("_") or "video")
                recordings[path.resolve()] = Recording(path, its_camera, name, _started(path))
    return list(recordings.values())


def _videos(given: Path) -> Iterator[tuple[Path, str]]:
    if not given.is_dir():
        yield given, _name_before_time(given) or given.resolve().parent.name
        return
    if not (videos := list_videos(given)):
        raise InputError(f"Found no video in {given}. Give video files, or folders of them.")
    for path in videos:
        folders = path.parent.relative_to(given).parts
        named = [name for name in folders if _LETTER.search(name)]  # not a date or an hour
        in_file_name = _TIMESTAMP.search(path.stem) and _name_before_time(path)
        yield path, named[-1] if named else in_file_name or given.resolve().name


def _name_before_time(path: Path) -> str:
    return _TIMESTAMP.split(path.stem)[0].strip("-_ ")


def _started(path: Path) -> datetime | None:
    match = _TIMESTAMP.search(path.stem)
    try:
        return (
            datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*match.groups())) if match else None
        )
    except ValueError:  # only digits that looked like a time
        return None
