"""Finds recordings, and what their paths say of the camera and the time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pitwatch.curation.folders import UniqueNames
from pitwatch.errors import InputError
from pitwatch.images import walk_files
from pitwatch.video.files import frame_rate

_VIDEO_SUFFIX = re.compile(
    r"\.(h?26[45]|asf|avi|dav|flv|hevc|m4v|mkv|mov|mp4|mpe?g|m?ts|webm|wmv)", re.IGNORECASE
)
_TIMESTAMP = re.compile(r"(?<!\d)(20\d\d)-?(\d\d)-?(\d\d)[-_T ]?(\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)")
_MAX_NAME = 60  # characters of up to three bytes, within a file name's 255


@dataclass(frozen=True)
class Recording:
    path: Path
    camera: str
    name: str  # begins the names of its frames, so that a split can keep them together
    started: datetime | None  # by the recorder's clock


def find_recordings(footage: Sequence[Path], camera: str | None) -> list[Recording]:
    """The camera is `camera`; or else, below a folder, the video's folder; or else its own name."""
    recordings: dict[Path, Recording] = {}
    names = UniqueNames()
    for given in footage:
        for path, default_camera in _videos(given):
            if path.resolve() not in recordings:
                frame_rate(path)  # refuses a bad file now, and not after hours of the others
                its_camera = camera or default_camera
                words = path.stem if its_camera in path.stem else f"{its_camera}_{path.stem}"
                name = names.claim(re.sub(r"\W+", "_", words)[:_MAX_NAME].strip("_") or "video")
                recordings[path.resolve()] = Recording(path, its_camera, name, _started(path))
    return list(recordings.values())


def _videos(given: Path) -> Iterator[tuple[Path, str]]:
    if not given.is_dir():
        yield given, _TIMESTAMP.split(given.stem)[0].strip("-_ ") or given.resolve().parent.name
        return
    paths = [folder / name for folder, names in walk_files(given) for name in names]
    if not (videos := [path for path in paths if _VIDEO_SUFFIX.fullmatch(path.suffix)]):
        raise InputError(f"Found no video in {given}. Give video files, or folders of them.")
    yield from ((path, path.parent.resolve().name) for path in videos)


def _started(path: Path) -> datetime | None:
    match = _TIMESTAMP.search(path.stem)
    try:
        return (
            datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*match.groups())) if match else None
        )
    except ValueError:  # only digits that looked like a time
        return None
