"""How much of a scene a picture shows, tile by tile."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pitwatch.boxes import Bools, Floats
from pitwatch.monitor.health.thumbnails import TILE, Grey, blurred, tile_means

_LEAST_DETAIL = 0.1  # grey levels in the middle band, which passes about a tenth of an edge
_NOISE_RATIO = 0.06  # energy in the middle band over that in the finest, for sensor noise
_HELD_NOISE = 0.12  # middle-band energy of noise that an encoder may hold from frame to frame
_NOISE_SPREAD = 3  # few tiles of pure noise have this many times its median energy
_LEAST_SHARPNESS = 0.1
_DARK_FLOOR = 8.0
_CRISP = 3.0  # grey levels in the finest band, well above the noise of a thumbnail
_ENOUGH_CRISP_TILES = 60


@dataclass(frozen=True, eq=False)
class Detail:
    brightness: Floats
    amount: Floats  # the strength of features a few thumbnail pixels wide, less that of noise
    edges: Floats  # the strength of the finest features, which are the first to blur
    broad: Floats  # and of the broadest, which are the last
    shows_scene: float  # the share of tiles with such features, in focus

    @classmethod
    def of(cls, picture: Grey, earlier: Grey | None = None) -> Self:
        """`earlier`, a moment before, helps to tell noise from a finely textured scene."""
        grey = picture.astype(np.float32)
        finest, middle = bands(grey)
        fine_energy = tile_means(finest**2)
        noise = _NOISE_RATIO * np.median(fine_energy)
        if earlier is not None:
            changing = np.median(tile_means(bands(grey - earlier)[1] ** 2)) / 2
            noise = min(noise, changing + _HELD_NOISE)
        energy = tile_means(middle**2)
        coarse = tile_means(bands(tile_means(grey, 4))[1] ** 2, TILE // 4)
        distinct = energy > _LEAST_DETAIL**2 + _NOISE_SPREAD * noise
        in_focus = energy > _LEAST_SHARPNESS**2 * coarse
        amount = np.sqrt(np.maximum(energy - noise / 2, 0))
        shows_scene = float(np.mean(distinct & in_focus))
        return cls(tile_means(grey), amount, np.sqrt(fine_energy), np.sqrt(coarse), shows_scene)

    def share_lost(self, reference: Detail, keeping: float) -> float:
        """The share of the reference's detailed tiles that are down to `keeping` of what they had.

        Tiles are paired by rank, not by place, so the camera may move. Dimming keeps contrast and
        glare keeps the amount, so detail is lost only when both have fallen.
        """
        now, before = (_ranked(d.amount, d.brightness + _DARK_FLOOR) for d in (self, reference))
        return _share_fallen(now, keeping * before, before[0] > 2 * _LEAST_DETAIL, 1)

    def share_blurred(self, reference: Detail, keeping: float) -> float:
        """The same for crisp edges, which blur takes before broad shapes. Flat light takes both."""
        now, before = (_ranked(d.edges, d.broad + _LEAST_DETAIL) for d in (self, reference))
        return _share_fallen(now, keeping * before, before[0] > _CRISP, _ENOUGH_CRISP_TILES)


def _ranked(strength: Floats, scale: Floats) -> Floats:
    """Two sorted rows: each tile's strength as it is, and as a share of its `scale`."""
    return np.sort([strength.ravel(), (strength / scale).ravel()], axis=1)


def _share_fallen(now: Floats, least: Floats, among: Bools, fewest: int) -> float:
    fallen = (now < least).all(axis=0) & among
    return int(np.count_nonzero(fallen)) / max(int(np.count_nonzero(among)), fewest)


def bands(grey: Floats) -> tuple[Floats, Floats]:
    """The finest band, which is mostly noise, and the next, filtered twice to shut out shading."""
    smooth = blurred(grey, 1)
    middle = smooth - blurred(smooth, 1.5)
    return grey - smooth, middle - blurred(middle, 1.5)
