"""How alike two pictures are, from a short signature of each."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from pitwatch.boxes import Floats, Ints
from pitwatch.datasets.faults import Faults, Place
from pitwatch.datasets.samples import Samples
from pitwatch.errors import InputError
from pitwatch.images import Image, read_small_grey
from pitwatch.parallel import ordered_map, usable_cores
from pitwatch.progress import track

SAME_PICTURE = 0.99
NEAR_DUPLICATE = 0.78
SAME_SCENE = 0.55  # enough for two images whose names also say that one follows the other

_SIDE = 32
_FREQUENCIES = 12
_LENGTH = _FREQUENCIES**2
_TILE = 1024  # the side of a table of likenesses that stays in the processor's cache


def signature(grey: Image) -> Floats:
    """A unit vector of the picture's coarse pattern, whatever its size, brightness or contrast."""
    small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    light = np.log(small.astype(np.float32) + 8)
    detail = light - cv2.GaussianBlur(light, (0, 0), 2)
    # Every region gets an equal say, or any two lamps in the dark would be alike.
    contrast = cv2.GaussianBlur(np.abs(detail), (0, 0), 2)
    spectrum = cv2.dct(detail / (contrast + 0.3 * contrast.mean() + 1e-3))
    spectrum[0, 0] = 0
    low = spectrum[:_FREQUENCIES, :_FREQUENCIES]
    # A mirror changes only the sign of odd columns, so those are kept together, in the second half.
    vector: Floats = np.concatenate([low[:, ::2], low[:, 1::2]], axis=None)
    return vector / np.float32(max(float(np.linalg.norm(vector)), 1))  # a blank is like nothing


def signature_of(path: Path) -> Floats:
    return signature(read_small_grey(path, _SIDE))


def signatures_of(samples: Samples, faults: Faults) -> Floats:
    """A row for each image. One that cannot be read is a fault, and is like nothing."""
    signatures = np.zeros((len(samples), _LENGTH), np.float32)
    paths = map(samples.path, range(len(samples)))
    results = ordered_map(_signature_or_error, paths, usable_cores())
    for index, result in enumerate(track(results, "Reading images", len(samples))):
        if isinstance(result, InputError):
            faults.add_raised("unreadable image", Place(samples.path(index)), result)
        else:
            signatures[index] = result
    return signatures


def likeness(first: Floats, second: Floats) -> Floats:
    """From -1 to 1, for each of `first` with each of `second` or its mirror image."""
    half = _LENGTH // 2
    odd = first[:, half:] @ second[:, half:].T
    result: Floats = first[:, :half] @ second[:, :half].T
    result += np.abs(odd, out=odd)
    return result


def blocks(rows: int, columns: int) -> Iterator[tuple[slice, slice]]:
    """Tiles that cover a table of likenesses, each small enough to hold."""
    for top in track(range(0, rows, _TILE), "Looking for near-duplicates"):
        for left in range(0, columns, _TILE):
            yield slice(top, top + _TILE), slice(left, left + _TILE)


def nearest(queries: Floats, among: Floats) -> tuple[Ints, Floats]:
    """For each query, the index of the most alike of `among`, and how alike they are."""
    indices, best = np.zeros(len(queries), np.int64), np.full(len(queries), -1, np.float32)
    for rows, columns in blocks(len(queries), len(among)):
        table = likeness(queries[rows], among[columns])
        closest = table.argmax(axis=1)
        scores = table[np.arange(len(table)), closest]
        indices[rows] = np.where(scores > best[rows], closest + columns.start, indices[rows])
        best[rows] = np.maximum(scores, best[rows])
    return indices, best


def _signature_or_error(path: Path) -> Floats | InputError:
    try:
        return signature_of(path)
    except InputError as error:
        return error
