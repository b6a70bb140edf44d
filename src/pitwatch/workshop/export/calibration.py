"""Choosing the pictures that INT8 is calibrated on, from labelled sets, images and videos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pitwatch.datasets import load_dataset
from pitwatch.errors import InputError
from pitwatch.images import Image, Picture, Still, is_image, list_images, read_image
from pitwatch.inference import ModelInfo
from pitwatch.inference.letterbox import Letterbox
from pitwatch.video.files import is_video, list_videos, read_frames

Item = TypeVar("Item")

MAX_PICTURES = 128


@dataclass(frozen=True)
class Calibration:
    inputs: list[Image]  # letterboxed
    is_labelled: bool  # so the pictures are known to show something worth finding


def read_calibration(paths: Sequence[Path], info: ModelInfo) -> Calibration:
    """Only a set's training part is used, so that its other parts can judge the result."""
    sources: list[Sequence[Path]] = []
    is_labelled = False
    for path in paths:
        if files := _labelled_images(path):
            is_labelled = True
            sources.append(files)
        else:
            sources += _unlabelled(path)
    sources = _spread(sources, MAX_PICTURES)
    inputs = [
        Letterbox.fit(picture.size, info.size, info.stride).apply(picture)
        for files in sources
        for picture in _pictures(files, MAX_PICTURES // len(sources))
    ]
    return Calibration(inputs, is_labelled)


def _labelled_images(path: Path) -> list[Path]:
    if is_image(path) or is_video(path):
        return []
    try:
        dataset = load_dataset(path)
    except InputError:
        if not path.is_dir() or any(path.glob("*.yaml")):
            raise
        return []  # plain footage
    samples = dataset.train or dataset.everything
    return [samples[int(index)].path for index in samples.spread(MAX_PICTURES)]


def _unlabelled(path: Path) -> list[Sequence[Path]]:
    """Each source is some images, or one video."""
    if not path.is_dir():
        return [[path]]
    sources = [list_images(path), *([video] for video in list_videos(path))]
    if not any(sources):
        raise InputError(f"{path} holds no images or videos.")
    return [files for files in sources if files]


def _spread(items: Sequence[Item], most: int) -> list[Item]:
    count = min(most, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def _pictures(files: Sequence[Path], most: int) -> Iterator[Picture]:
    if is_image(files[0]):
        return (Still(read_image(file)) for file in _spread(files, most))
    # A video's length is not known ahead: keep every nth frame, and double n when there are enough.
    kept: list[Picture] = []
    every = 1
    for frame in read_frames(files[0]):
        if frame.index % every == 0:
            kept.append(frame)
        if len(kept) > most:
            kept, every = kept[::2], 2 * every
    return iter(kept)
