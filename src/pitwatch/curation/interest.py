"""Looks through a recording for frames that are new, and judges what each would teach a model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pitwatch.boxes import Bools, Detections, Ints, Size
from pitwatch.images import Image
from pitwatch.video.frame import Frame

GRID = Size(64, 48)
LEAST_CHANGED_CELLS = 3
LEAST_SCORE = 0.1  # detections below the model's threshold still show that it is unsure

_CHANGE = 12  # of 255; a cell averages enough pixels to stay far above sensor noise
_MOVEMENT_SECONDS = 0.2  # short, so that a person has not left the box that explains the movement
_MEMORY = 0.05  # the weight of one look in each cell's record of how often it moves
_PERSON_CELLS = 12  # about what a distant person covers
_ROWS_IN_CACHE = 32
_MOST_UNSURE, _UNSURE_RANGE = 0.4, 0.35


@dataclass(frozen=True, eq=False)
class Look:
    frame: Frame
    thumbnail: Image
    moving: Bools  # for each cell


class Interest(NamedTuple):
    value: float  # from 0 to 1
    reason: str


def changed(first: Image, second: Image) -> Bools:
    return np.maximum(first, second) - np.minimum(first, second) > _CHANGE


def count_changed(rows: Image, row: Image) -> Ints:
    """How many cells of each flattened thumbnail differ from one. This runs for every pair."""
    counts = [
        np.bitwise_count(changed(rows[start : start + _ROWS_IN_CACHE], row).view(np.uint64)).sum(1)
        for start in range(0, len(rows), _ROWS_IN_CACHE)
    ]
    return np.concatenate(counts).astype(np.int64)


def looks(frames: Iterable[Frame], every: float) -> Iterator[Look]:
    """A frame each `every` seconds, unless it is the same as the last. No other is converted."""
    due, before, last = 0.0, None, None
    how_often_moving = np.zeros(GRID[::-1], np.float32)
    for frame in frames:
        if frame.time < due - 1e-6:
            if before is None or frame.time <= due - _MOVEMENT_SECONDS + 1e-6:
                before = frame
            continue
        thumbnail = frame.luma(GRID)
        moving = changed(thumbnail, before.luma(GRID) if before else thumbnail)
        if last is None or changed(thumbnail, last).sum() >= LEAST_CHANGED_CELLS:
            last = thumbnail
            # A running belt moves in every frame, which makes none of them special.
            yield Look(frame, thumbnail, moving & (how_often_moving < 0.5))
        how_often_moving += _MEMORY * (moving - how_often_moving)
        due, before = frame.time + every, frame


def interest_of(look: Look, found: Detections | None, threshold: float) -> Interest:
    """`found` is None when there is no model, and otherwise goes down to LEAST_SCORE."""
    unexplained, doubt = look.moving.copy(), 0.0
    if found is not None:
        doubts = (1 - np.abs(found.scores - _MOST_UNSURE) / _UNSURE_RANGE).clip(min=0)
        doubt = float(1 - np.exp(-doubts.sum()))
        cells = found.boxes[found.scores >= threshold] / look.frame.size.xyxy * GRID.xyxy
        for x1, y1, x2, y2 in cells:
            margin = 1 + min(x2 - x1, y2 - y1) / 2
            rows = slice(max(0, int(y1 - margin)), int(y2 + margin) + 1)
            unexplained[rows, max(0, int(x1 - margin)) : int(x2 + margin) + 1] = False
    movement = float(1 - np.exp(-unexplained.sum() / _PERSON_CELLS))
    value = 1 - (1 - doubt) * (1 - movement)
    if max(doubt, movement) < 0.3:
        return Interest(value, "variety")
    if doubt > movement:
        return Interest(value, "model unsure")
    return Interest(value, "movement" if found is None else "movement but no detection")
