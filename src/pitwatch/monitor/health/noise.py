"""What the frames from one keyframe to the next say about a camera's sensor noise.

An encoder that is fed one frozen image does not repeat itself: it codes each keyframe a little
differently, and then refines it. But refinement goes one way, so its squared steps add up to the
squared distance travelled, whereas fresh noise goes back and forth and adds up to far more.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from pitwatch.boxes import Bools, Floats
from pitwatch.monitor.health.thumbnails import Grey, tile_means

_CALM = 8  # grey levels that a tile's thumbnail may stray by, with nothing moving in it
_ENOUGH_TILES = 60
_OVERLAY_TILES = 2  # rows at the top and bottom, where text is drawn on without noise
_TEXTURED = 16  # the mean square step from one sample to the next
_WANDERING = 2.0  # squared steps over squared distance; refinement gives little over 1


@dataclass(frozen=True)
class Noise:
    calm: Bools  # for each tile: nothing moved, and it is neither burnt out nor black
    brightness: Floats  # for each tile
    keyframe_change: Floats  # for each tile, the mean square
    wandering: float  # the share of calm tiles with fresh noise between the keyframes
    refined: bool  # the frames between keyframes travelled as far as the keyframes differ
    repeated: float  # the share of textured tiles that are exactly as in an earlier keyframe

    def keyframe_change_over(self, earlier: Noise) -> float | None:
        """How this compares with `earlier`, or None if the scene or its light is not the same."""
        tiles = earlier.calm & (np.abs(self.brightness - earlier.brightness) < 2)
        tiles &= earlier.keyframe_change > 0
        if np.count_nonzero(tiles) < self.calm.size / 2:
            return None
        return float(np.median(self.keyframe_change[tiles] / earlier.keyframe_change[tiles]))


class Span:
    """Gathers `Noise`. A `sample` is single pixels, since a thumbnail averages the noise away."""

    def __init__(self, picture: Grey, sample: Grey, now: float) -> None:
        self.start = now
        self.first_sample = self._last_sample = sample
        self._first_picture = picture
        self._squared_steps = np.zeros(sample.shape, np.float32)
        self._strayed = np.zeros_like(picture)

    def add(self, picture: Grey, sample: Grey) -> None:
        cv2.accumulateSquare(cv2.absdiff(sample, self._last_sample), self._squared_steps)
        cv2.max(self._strayed, cv2.absdiff(picture, self._first_picture), self._strayed)
        self._last_sample = sample

    def close(self, sample: Grey, earlier_keyframes: Iterable[Grey]) -> Noise:
        brightness = tile_means(self._first_picture)
        calm = (tile_means(self._strayed > _CALM) == 0) & (brightness > 20) & (brightness < 230)
        distance = _mean_square(self._last_sample, self.first_sample)
        wandering = tile_means(self._squared_steps) > _WANDERING * distance + 0.1
        # Flat tiles are coded alike whatever the noise.
        textured = _mean_square(sample, np.roll(sample, 1, axis=1)) > _TEXTURED
        textured[:_OVERLAY_TILES] = textured[-_OVERLAY_TILES:] = False
        repeated = (_share(_mean_square(sample, old) == 0, textured) for old in earlier_keyframes)
        keyframe_change = _mean_square(sample, self.first_sample)
        return Noise(
            calm,
            brightness,
            keyframe_change,
            _share(wandering, calm),
            bool(np.median(distance) > 0.8 * np.median(keyframe_change)),
            max(repeated, default=0.0),
        )


def _mean_square(first: Grey, second: Grey) -> Floats:
    return tile_means(np.square(cv2.absdiff(first, second), dtype=np.float32))


def _share(tiles: Bools, among: Bools) -> float:
    return int(np.count_nonzero(tiles & among)) / max(int(np.count_nonzero(among)), _ENOUGH_TILES)
