"""Whether a picture is as it was when the network last looked at it and found nobody."""

from collections import deque
from functools import reduce
from typing import cast

import cv2
import numpy as np

from pitwatch.images import Image

# The change in a thumbnail's pixel that counts, for each level that it had. The dark shows less.
_VISIBLE = np.clip(np.arange(256) // 4, 2, 8).astype(np.uint8)

_PERIOD, _PERIODS = 2.0, 3  # a place is restless once it has swung in each; a passer-by makes two
_LONGEST_STEP = 0.5  # seconds that one picture can account for
_SWINGS_ALLOWED = 0.75  # either side of the middle
_MOST_RESTLESS = 1 / 3  # of the picture. Past this, as under a beacon, any change counts
_AROUND = np.ones((15, 15), np.uint8)


class Stillness:
    """Pictures are thumbnails of shape (3, rows, columns), in which nobody was found.

    With `allows_belts`, a place that always moves has changed only when it leaves its usual range.
    """

    def __init__(self, allows_belts: bool) -> None:
        self._swings = _Swings() if allows_belts else None
        self._seen: Image | None = None
        self._expected: tuple[Image, Image] | None = None  # each pixel, and how far it may stray

    def changed(self, picture: Image) -> bool:
        """Two neighbouring pixels are enough."""
        if self._seen is None:
            return True
        expected, allowed = self._expected = self._expected or self._expect(self._seen)
        strayed = cv2.compare(cv2.absdiff(_flat(picture), expected), allowed, cv2.CMP_GT)
        if cv2.countNonZero(strayed) < 2:
            return False
        return bool(cv2.blur(strayed, (2, 2)).max() > 255 / 3)

    def empty(self, picture: Image, time: float, *, looked: bool) -> None:
        """Take in a picture with nobody in it. Only one that was looked at is the new reference."""
        flat = _flat(picture)
        if looked:
            self._seen, self._expected = flat, None
        if self._swings and self._swings.add(flat, time):
            self._expected = None

    def occupied(self) -> None:
        self._seen = None
        if self._swings:
            self._swings.restart()

    def _expect(self, seen: Image) -> tuple[Image, Image]:
        if not (self._swings and self._swings.usual):
            return seen, _visible(seen)
        restless, middle, allowed = self._swings.usual
        return _where(restless, middle, seen), _where(restless, allowed, _visible(seen))


class _Swings:
    """`usual` masks the restless pixels, and has their range's middle and how far they stray."""

    def __init__(self) -> None:
        self.usual: tuple[Image, Image, Image] | None = None
        self._periods: deque[tuple[Image, Image]] = deque(maxlen=_PERIODS)
        self.restart()

    def restart(self) -> None:
        self._range: tuple[Image, Image] | None = None
        self._time = self._watched = 0.0

    def add(self, picture: Image, time: float) -> bool:
        """Whether that ended a period."""
        if self._range is None:
            self._range = picture.copy(), picture.copy()
        else:
            low, high = self._range
            cv2.min(low, picture, low)
            cv2.max(high, picture, high)
            self._watched += min(time - self._time, _LONGEST_STEP)
        self._time = time
        if self._watched < _PERIOD - _LONGEST_STEP / 2:
            return False
        self._periods.append(self._range)
        self.restart()
        self.usual = self._find_usual() if len(self._periods) == _PERIODS else None
        return True

    def _find_usual(self) -> tuple[Image, Image, Image] | None:
        # Only what all periods share, so that what happened in one widens nothing.
        least_swing = reduce(cv2.min, (cv2.subtract(high, low) for low, high in self._periods))
        restless = cast(Image, cv2.compare(least_swing, _visible(self._periods[-1][1]), cv2.CMP_GT))
        brightness = restless[: len(restless) // 3]
        if cv2.countNonZero(brightness) > _MOST_RESTLESS * brightness.size:
            return None
        # A few seconds show one pixel little of its range, so its restless neighbours' count too.
        lows = (cv2.erode(low | ~restless, _AROUND) for low, _ in self._periods)
        highs = (cv2.dilate(high & restless, _AROUND) for _, high in self._periods)
        low, high = reduce(cv2.max, lows), reduce(cv2.min, highs)
        allowed = cv2.convertScaleAbs(
            cv2.subtract(high, low), alpha=_SWINGS_ALLOWED, beta=int(_VISIBLE[-1])
        )
        middle = cv2.addWeighted(low, 0.5, high, 0.5, 0)
        return restless, cast(Image, middle), cast(Image, allowed)


def _where(mask: Image, inside: Image, outside: Image) -> Image:
    """As `np.where`, which is ten times as slow."""
    return cast(Image, cv2.copyTo(inside, mask, outside.copy()))


def _visible(picture: Image) -> Image:
    return cast(Image, cv2.LUT(picture, _VISIBLE))


def _flat(picture: Image) -> Image:
    """The three planes, one above another."""
    return picture.reshape(-1, picture.shape[2])
