"""Choosing the pictures that INT8 is calibrated on, from labelled sets, images and videos."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pitwatch.datasets import load_dataset
from pitwatch.errors import InputError
from pitwatch.images import Image, Picture, Still, is_image, read_image
from pitwatch.inference import ModelInfo
from pitwatch.inference.letterbox import Letterbox
from pitwatch.video.files import is_video, spread_frames
from pitwatch.workshop.export.footage import shared_out, sources_in, spread

MAX_PICTURES = 128


@dataclass(frozen=True)
class Calibration:
    inputs: list[Image]  # letterboxed
    is_labelled: bool  # so the pictures are known to show something worth finding


def read_calibration(paths: Sequence[Path], info: ModelInfo) -> Calibration:
    """Only a set's training part is used, so that its other parts can judge the result."""
    labelled = {path: _labelled_images(path) for path in paths}
    sources = [
        one for path in paths for one in ([labelled[path]] if labelled[path] else sources_in(path))
    ]
    pictures = (
        picture
        for files, most in shared_out(sources, MAX_PICTURES)
        for picture in _pictures(files, most)
    )
    return Calibration(letterboxed(pictures, info), any(labelled.values()))


def letterboxed(pictures: Iterable[Picture], info: ModelInfo) -> list[Image]:
    return [Letterbox.fit(one.size, info.size, info.stride).apply(one) for one in pictures]


def _labelled_images(path: Path) -> list[Path]:
    if is_image(path) or is_video(path):
        return []
    try:
        dataset = load_dataset(path)
    except InputError:
        if not path.is_dir() or any(path.glob("*.yaml")):
            raise
        return []  # plain footage
    return [sample.path for sample in spread(dataset.train or dataset.everything, MAX_PICTURES)]


def _pictures(files: Sequence[Path], most: int) -> Iterator[Picture]:
    if is_image(files[0]):
        return (Still(read_image(file)) for file in spread(files, most))
    return spread_frames(files[0], most)
