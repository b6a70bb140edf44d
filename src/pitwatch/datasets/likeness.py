"""How alike two pictures are, from a short signature of each."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from pitwatch.boxes import Floats, Ints
from pitwatch.datasets.faults import Faults, Place
from pitwatch.datasets.samples import Samples
from pitwatch.errors import InputError
from pitwatch.images import Image, read_small_grey
from pitwatch.progress import track

NEAR_DUPLICATE = 0.85
SAME_SCENE = 0.6  # enough for two images whose names also say that one follows the other

_SIDE = 32
_FREQUENCIES = 12
LENGTH = _FREQUENCIES**2
# Unweighted, the lowest frequencies would decide, and any two lamps in the dark would be alike.
_WEIGHTS = np.hypot(*np.mgrid[:_FREQUENCIES, :_FREQUENCIES]).astype(np.float32)
_FLAT = 100  # a signature weaker than this is noise, and is like nothing
_BLOCK_VALUES = 4_000_000  # likenesses held at once


def signature(grey: Image) -> Floats:
    """A unit vector of the picture's coarse pattern, whatever its size, brightness or contrast."""
    small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    spectrum = cv2.dct(small)[:_FREQUENCIES, :_FREQUENCIES] * _WEIGHTS
    # A mirror changes only the sign of odd columns, so those are kept together, in the second half.
    vector: Floats = np.concatenate([spectrum[:, ::2], spectrum[:, 1::2]], axis=None)
    return vector / np.float32(max(float(np.linalg.norm(vector)), _FLAT))


def signatures_of(samples: Samples, faults: Faults) -> Floats:
    """A row for each image. One that cannot be read is a fault, and is like nothing."""
    signatures = np.zeros((len(samples), LENGTH), np.float32)
    results = track(_read_in_parallel(samples), "Comparing images", len(samples))
    for index, result in enumerate(results):
        if isinstance(result, str):
            with faults.catching("unreadable image", Place(samples.path(index))):
                raise InputError(result)
        else:
            signatures[index] = result
    return signatures


def likeness(first: Floats, second: Floats) -> Floats:
    """From -1 to 1, for each of `first` with each of `second` or its mirror image."""
    half = LENGTH // 2
    odd = first[:, half:] @ second[:, half:].T
    result: Floats = first[:, :half] @ second[:, :half].T
    result += np.abs(odd, out=odd)
    return result


def blocks(rows: int, columns: int) -> Iterator[tuple[slice, slice]]:
    """Tiles that cover a table of likenesses, each small enough to hold."""
    side = int(_BLOCK_VALUES**0.5)
    for top in track(range(0, rows, side), "Looking for near-duplicates"):
        for left in range(0, columns, side):
            yield slice(top, top + side), slice(left, left + side)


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


def _read_in_parallel(samples: Samples) -> Iterator[Floats | str]:
    batch = 256  # a pool given every image at once would hold a future for each
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        for start in range(0, len(samples), batch):
            indices = range(start, min(start + batch, len(samples)))
            yield from pool.map(_signature_or_problem, map(samples.path, indices))


def _signature_or_problem(path: Path) -> Floats | str:
    try:
        return signature(read_small_grey(path, _SIDE))
    except InputError as error:
        return str(error)
