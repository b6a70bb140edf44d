"""What a model chooses for a camera, a video or a folder, and a picture of each candidate."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pitwatch.drawing.overlays import detection_marks
from pitwatch.drawing.sheets import Tile, contact_sheet
from pitwatch.errors import InputError
from pitwatch.images import Image, Picture, Still, is_image, read_image, walk_images
from pitwatch.inference.detector import Detector
from pitwatch.inference.lighting import choice
from pitwatch.inference.lighting.enhancement import Enhancement
from pitwatch.video.files import list_videos, spread_frames
from pitwatch.video.live import LiveCamera
from pitwatch.video.sources import Source

MOST_PLACES_DRAWN = 12
_CAMERA_LOOKS, _SECONDS_BETWEEN_LOOKS = 4, 0.5
_COLUMNS = 5


@dataclass(frozen=True, eq=False)
class Verdict:
    place: str
    enhancement: Enhancement
    shares: dict[str, float]  # of the pictures' votes, for each candidate
    pictures: int
    unfamiliar: int  # how many were darker or brighter than any that the head learnt from

    def to_json(self) -> dict[str, Any]:
        counts = {"pictures": self.pictures, "unfamiliar": self.unfamiliar}
        return {"lighting": str(self.enhancement), "shares": self.shares, **counts}


def preview(detector: Detector, source: Source) -> tuple[list[Verdict], Image]:
    """A verdict for the source, or for each folder and video in it, and the sheet."""
    head = choice.head_of(detector.info)
    candidates = choice.candidates_of(detector.info)
    verdicts: list[Verdict] = []
    tiles: list[Tile] = []
    for place, pictures in _places(source):
        votes, small = [], []
        for picture in pictures:
            votes.append(choice.vote(detector, picture))
            small.append(Still(picture.pixels(picture.size.fitted_in(detector.size))))
        if not small:
            raise InputError(f"None of the images in {place} can be read.")
        shares = np.mean(votes, axis=0, dtype=float).round(4).tolist()
        verdict = Verdict(
            place,
            candidates[choice.elect(votes)],
            dict(zip(head.candidates, shares, strict=True)),
            len(small),
            sum(not choice.is_familiar(head, choice.brightness(each.image)) for each in small),
        )
        verdicts.append(verdict)
        if len(verdicts) <= MOST_PLACES_DRAWN:
            tiles += _tiles(detector, small, verdict)
    return verdicts, contact_sheet(tiles, f"Lighting for {source}", _COLUMNS)


def _tiles(detector: Detector, pictures: Sequence[Still], verdict: Verdict) -> Iterator[Tile]:
    """Of the picture with the most in it, where a change shows best."""
    shown = max(pictures[:: max(1, len(pictures) // 4)], key=lambda each: len(detector(each)))
    for enhancement in choice.candidates_of(detector.info):
        enhanced = enhancement(shown)
        found = detector(enhanced)
        share = verdict.shares[str(enhancement)]
        caption = f"{enhancement}: {share:.0%} of the vote, {len(found)} found"
        if enhancement == verdict.enhancement:
            caption = f"{caption}. CHOSEN for {Path(verdict.place).name}"
        yield Tile(enhanced.pixels(), caption, detection_marks(found, detector.classes))


def _places(source: Source) -> Iterator[tuple[str, Iterator[Picture]]]:
    if source.is_live:
        yield str(source), _looks_through(LiveCamera(source))
        return
    path = source.path
    if not path.exists():
        raise InputError(f"The source {path} does not exist. Give a camera, a video or a folder.")
    if not path.is_dir():
        pictures = iter([Still(read_image(path))]) if is_image(path) else _looks_at(path)
        yield str(path), pictures
        return
    folders, videos = list(walk_images(path)), list_videos(path)
    if not folders and not videos:
        raise InputError(f"{path} holds no images or videos.")
    yield from ((str(folder), choice.some_images(images)) for folder, images in folders)
    yield from ((str(video), _looks_at(video)) for video in videos)


def _looks_at(video: Path) -> Iterator[Picture]:
    return spread_frames(video, choice.MOST_LOOKS)


def _looks_through(camera: LiveCamera) -> Iterator[Picture]:
    with closing(camera.read()) as frames:
        due = 0.0
        for _ in range(_CAMERA_LOOKS):
            frame, arrived = next(each for each in frames if each[1] >= due)
            due = arrived + _SECONDS_BETWEEN_LOOKS
            yield frame
