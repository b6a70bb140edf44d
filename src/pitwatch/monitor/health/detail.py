"""How much of a scene a picture shows, tile by tile."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pitwatch.boxes import Floats
from pitwatch.monitor.health.thumbnails import TILE, Grey, blurred, tile_means

_LEAST_DETAIL = 0.12  # grey levels in the middle band, which passes about a tenth of an edge
_WHITE_NOISE_RATIO = 0.011  # energy in the middle band over energy in the finest, for white noise
_HELD_NOISE = 6.0  # finest-band energy of noise that an encoder may hold from frame to frame
_LEAST_SHARPNESS = 0.1
_DARK_FLOOR = 8.0


@dataclass(frozen=True, eq=False)
class Detail:
    brightness: Floats
    amount: Floats  # the strength of features a few thumbnail pixels wide, less that of noise
    shows_scene: float  # the share of tiles with such features, in focus

    @classmethod
    def of(cls, picture: Grey, earlier: Grey | None = None) -> Self:
        """`earlier`, a moment before, helps to tell noise from a finely textured scene."""
        grey = picture.astype(np.float32)
        finest, middle = bands(grey)
        noise = tile_means(finest**2)
        if earlier is not None:
            change = grey - earlier
            changing = tile_means((change - blurred(change, 1)) ** 2) / 2
            noise = np.minimum(noise, changing + _HELD_NOISE)
        energy = tile_means(middle**2)
        amount = np.sqrt(np.maximum(energy - 2 * _WHITE_NOISE_RATIO * noise, 0))
        coarse = np.sqrt(tile_means(bands(tile_means(grey, 4))[1] ** 2, TILE // 4))
        in_focus = amount > _LEAST_SHARPNESS * coarse
        return cls(tile_means(grey), amount, float(np.mean((amount > _LEAST_DETAIL) & in_focus)))

    def share_lost(self, reference: "Detail", keeping: float) -> float:
        """The share of the reference's detailed tiles that are down to `keeping` of what they had.

        Tiles are paired by rank, not by place, so the camera may move. Dimming keeps contrast and
        glare keeps the amount, so detail is lost only when both have fallen.
        """
        count = max(1, int(np.count_nonzero(reference.amount > _LEAST_DETAIL)))
        fallen = self._ranked()[:, -count:] < keeping * reference._ranked()[:, -count:]
        return float(fallen.all(axis=0).mean())

    def _ranked(self) -> Floats:
        contrast = self.amount / (self.brightness + _DARK_FLOOR)
        return np.sort([self.amount.ravel(), contrast.ravel()], axis=1)


def bands(grey: Floats) -> tuple[Floats, Floats]:
    """The finest band, which is mostly noise, and the next, filtered twice to shut out shading."""
    smooth = blurred(grey, 1)
    middle = smooth - blurred(smooth, 1.5)
    return grey - smooth, middle - blurred(middle, 1.5)
