"""Movement that the eye would see, as opposed to noise, coding error or a ticking clock."""

from collections import deque
from statistics import median
from typing import cast

import cv2
import numpy as np

from pitwatch.monitor.health.thumbnails import THUMBNAIL, Grey
from pitwatch.monitor.site.health import MustChange

_VISIBLE = 10  # grey levels
_REGION_CHANGE = 20
_SCENE_ROWS = slice(14, THUMBNAIL.height - 14)  # overlays are mostly at the top or the bottom
_OVERLAY_ROWS = 10  # a line of text anywhere else
_RUN_UP_SECONDS = 1.0
_RUN_UP_STEPS = 4


class Motion:
    """`last_seen` is when the scene last moved, and `halted` whether it then stopped dead."""

    def __init__(self, picture: Grey, now: float) -> None:
        self.last_seen = now
        self.halted = False
        self._anchor = _scene(picture)
        self._background = self._anchor.astype(np.float32)
        self._steps: deque[tuple[float, int]] = deque(maxlen=8)  # when, and how many pixels

    def observe(self, picture: Grey, now: float) -> None:
        scene = _scene(picture)
        cv2.accumulateWeighted(scene, self._background, 0.02)
        distance = cv2.absdiff(scene, self._anchor)
        # After a dead stop it takes more to move again, or coding error would hide the freeze.
        changed = distance > (2 * _VISIBLE if self.halted and self._resting(now) else _VISIBLE)
        if np.count_nonzero(changed.any(axis=1)) <= _OVERLAY_ROWS:
            return
        step = int(np.count_nonzero(changed))
        run_up = [size for time, size in self._steps if now - time <= _RUN_UP_SECONDS]
        # If nothing follows, this was a dead stop: real things slow down, or leave the picture
        # and uncover the background, and a light that is switched is one large step.
        foreground = cv2.absdiff(scene, cv2.convertScaleAbs(self._background)) > _VISIBLE
        self.halted = (
            len(run_up) >= _RUN_UP_STEPS
            and 0.5 < step / median(run_up) < 3
            and int(np.count_nonzero(foreground & changed)) > 0.3 * step
        )
        self._steps.append((now, step))
        self._anchor, self.last_seen = scene, now

    def _resting(self, now: float) -> bool:
        return now - self.last_seen > 2 * (self._steps[-1][0] - self._steps[-2][0])


def _scene(picture: Grey) -> Grey:
    """Smoothed, because a starved encoder's keyframes jump by more than `_VISIBLE` at edges."""
    return cast(Grey, cv2.blur(picture[_SCENE_ROWS], (3, 3)))


class ChangingRegion:
    """`fault` is set while the region that must keep changing does not."""

    def __init__(self, region: MustChange) -> None:
        self.fault: str | None = None
        self.seen_changing = False
        self._within = region.within
        mask = np.zeros(THUMBNAIL[::-1], np.uint8)
        corners = np.minimum(np.multiply(region.points, THUMBNAIL), np.subtract(THUMBNAIL, 1))
        cv2.fillPoly(mask, [corners.astype(np.int32)], 1)
        self._pixels = np.flatnonzero(mask)
        self._anchor: Grey | None = None
        self._changed_at = 0.0

    def observe(self, picture: Grey, now: float) -> None:
        region = picture.take(self._pixels)
        if self._anchor is None:
            self._anchor, self._changed_at = region, now
        elif cv2.absdiff(region, self._anchor).max() > _REGION_CHANGE:
            self._anchor, self._changed_at = region, now
            self.fault, self.seen_changing = None, True
        elif now - self._changed_at >= self._within:
            self.fault = f"the must_change region has been still for {self._within:g} s"
