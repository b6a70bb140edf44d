"""Choosing an enhancement by a model's lighting head. Weak evidence chooses off."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol, cast

import cv2
import numpy as np

from pitwatch.boxes import Floats, Size
from pitwatch.errors import InputError
from pitwatch.images import Image, Picture, Still, read_image
from pitwatch.inference.detector import Detector
from pitwatch.inference.info import LightingInfo, ModelInfo
from pitwatch.inference.lighting.enhancement import OFF, Enhancement, Setting, parse_setting
from pitwatch.parallel import ordered_map

MOST_LOOKS = 24  # pictures of a folder that are looked at
_LEAST_ODDS = 2.0  # of the best candidate against off
_LEAST_MAJORITY = 2 / 3


class LightingEngine(Protocol):
    """What an engine can also do, for a model with the head."""

    def lighting(self, image: Image) -> Floats:
        """A probability for each candidate, for one BGR image."""


def setting_for(info: ModelInfo, asked: Setting | None) -> Setting:
    """Unless another is asked for: auto for a model with the head, and off for one without."""
    if asked == "auto":
        head_of(info)
    return asked or ("auto" if info.lighting else OFF)


def head_of(info: ModelInfo) -> LightingInfo:
    if not info.lighting:
        raise InputError(
            "The model has no lighting head, so it cannot choose an enhancement. Give it one "
            "with `pitwatch lighting train`, or set the lighting to off or to CLIP,GRID."
        )
    return info.lighting


def head_input(picture: Picture, size: Size, stride: int) -> Image:
    """Stretched to the stride and not padded, since grey padding would read as light."""
    return picture.pixels(picture.size.fitted_in(size).rounded_up(stride))


def brightness(image: Image) -> float:
    return float(cv2.mean(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))[0])


def is_familiar(head: LightingInfo, light: float) -> bool:
    darkest, brightest = head.brightness
    return darkest <= light <= brightest


def vote(detector: Detector, picture: Picture) -> Floats:
    """One picture's probability for each of the model's candidates."""
    head = head_of(detector.info)
    image = head_input(picture, head.size, detector.info.stride)
    # In light unlike any that it learnt from, the head knows nothing.
    if is_familiar(head, brightness(image)):
        probabilities = cast(LightingEngine, detector.engine).lighting(image)
        if np.isfinite(probabilities).all():
            return probabilities
    return np.array([name == str(OFF) for name in head.candidates], np.float32)


def warm_up(detector: Detector, picture: Picture) -> None:
    """Compile the head, whatever the light."""
    image = head_input(picture, head_of(detector.info).size, detector.info.stride)
    cast(LightingEngine, detector.engine).lighting(image)


def elect(votes: Sequence[Floats] | Floats) -> int:
    """The favourite candidate, if most pictures clearly prefer some to off, which is the first.

    Pictures are counted, since like candidates share a probability and a few strays would win.
    """
    in_favour = sum(max(each[1:], default=0) >= _LEAST_ODDS * each[0] for each in votes)
    if not in_favour or in_favour < _LEAST_MAJORITY * len(votes):
        return 0
    return 1 + int(np.mean(votes, axis=0)[1:].argmax())


def candidates_of(info: ModelInfo) -> list[Enhancement]:
    return [cast(Enhancement, parse_setting(text)) for text in head_of(info).candidates]


def choose(detector: Detector, pictures: Iterable[Picture]) -> Enhancement:
    """One enhancement for pictures that were all taken in one place."""
    votes = ordered_map(lambda picture: vote(detector, picture), pictures, detector.workers)
    return candidates_of(detector.info)[elect(list(votes))]


def choose_by_folder(
    detector: Detector, setting: Setting, files: Iterable[tuple[str, Path]]
) -> dict[str, Enhancement]:
    """The enhancement for each folder, given each image after its folder's name."""
    folders = defaultdict(list)
    for folder, path in files:
        folders[folder].append(path)
    return {
        folder: choose(detector, some_images(paths)) if setting == "auto" else setting
        for folder, paths in folders.items()
    }


def some_images(paths: Sequence[Path]) -> Iterator[Still]:
    for path in looked_at(sorted(paths)):
        with suppress(InputError):  # whoever goes on to detect in it reports it
            yield Still(read_image(path))


def looked_at[Item](items: Sequence[Item]) -> list[Item]:
    count = min(MOST_LOOKS, len(items))
    return [items[index * len(items) // count] for index in range(count)]
