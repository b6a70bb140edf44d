"""An arched roadway with a belt, lamps and drifting dust."""

from collections.abc import Iterable
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pitwatch.boxes import Floats
from pitwatch.demo.perspective import FOCAL, HEIGHT, SIZE, project, rays
from pitwatch.images import Image

BELT_LEFT, BELT_RIGHT, BELT_TOP = 1.15, 2.15, 0.85

_MIDDLE, _HALF_WIDTH, _ROOF, _END = -0.3, 3.0, 3.3, 45.0
_LAMPS = [(-0.5, 2.9, z) for z in (3.0, 7.0, 11.5, 16.5, 22.0, 29.0)]
_GRAIN = 1024  # the side of the texture, which repeats
_TEXELS = 90  # to a metre
_HAZE = np.array([30, 30, 31], np.float32)
_SUBPIXELS = 4  # bits

Colour = tuple[float, float, float]


class Roadway:
    def __init__(self, seed: int = 0) -> None:
        self._random = np.random.default_rng(seed)
        self._grain = _texture(self._random)
        self._walls = self._draw_walls()
        self._draw_fittings()
        self._lay_belt()
        self._dust = cv2.GaussianBlur(self._grain, (0, 0), 6)[:60]
        self._noise = self._random.normal(0, 2.2, (2 * SIZE.height, SIZE.width, 3)).astype(np.int8)

    def empty(self, belt_travel: float) -> Image:
        """With the belt moved on by that many metres."""
        image = self._walls.copy()
        along = self._belt_along + np.float32(belt_travel * _TEXELS % _GRAIN)
        coal = _sample(self._grain, self._belt_across, along)
        shade = self._belt_light * (24 + self._belt_load * (12 + 20 * coal).clip(-18, 90))
        on_belt = cv2.cvtColor(cv2.convertScaleAbs(shade), cv2.COLOR_GRAY2BGR)
        cv2.copyTo(on_belt, self._belt_mask, image[self._belt_part])
        return image

    def filmed(self, image: Image, time: float) -> Image:
        """Through the dust, and with a sensor's noise."""
        drift = np.roll(self._dust, -round(time * 10), axis=1)[:, :80]
        dust = cv2.resize((7 + 7 * drift).clip(0, 30).astype(np.uint8), SIZE)
        start = self._random.integers(SIZE.height)
        dusty = cv2.add(image, cv2.cvtColor(dust, cv2.COLOR_GRAY2BGR))
        noisy = cv2.add(dusty, self._noise[start : start + SIZE.height], dtype=cv2.CV_8U)
        return np.asarray(noisy, np.uint8)

    def _draw_walls(self) -> Image:
        right, up = rays()
        # Where each ray meets the arch, which is half an ellipse, or else the floor.
        a = (right / _HALF_WIDTH) ** 2 + (up / _ROOF) ** 2
        b = up * HEIGHT / _ROOF**2 - right * _MIDDLE / _HALF_WIDTH**2
        c = (_MIDDLE / _HALF_WIDTH) ** 2 + (HEIGHT / _ROOF) ** 2 - 1
        to_arch = (np.sqrt(b * b - a * c) - b) / a
        to_floor = np.where(up < 0, -HEIGHT / up, np.inf)
        z = np.minimum(np.minimum(to_arch, to_floor), _END)
        x, y, is_floor = right * z, HEIGHT + up * z, to_floor < to_arch
        across = np.where(is_floor, x, np.arctan2(y, x - _MIDDLE) * _ROOF)
        rock = _sample(self._grain, across * _TEXELS, z * _TEXELS) * np.exp(-z / 14)
        under_belt = is_floor & (x > BELT_LEFT - 0.1)
        tone = np.where(is_floor, 84 + 10 * rock, 92 + 19 * rock) * (1 - 0.55 * under_belt)
        lit = (tone * _light(x, y, z))[..., None] * np.array([0.9, 0.97, 1.03])
        clearness = np.exp(-z / 24)[..., None]
        return np.asarray(lit * clearness + _HAZE * (1 - clearness)).clip(0, 255).astype(np.uint8)

    def _draw_fittings(self) -> None:
        angles = np.linspace(0, np.pi, 25)
        arch = np.stack([_HALF_WIDTH * np.cos(angles), _ROOF * np.sin(angles), 0 * angles], 1)
        for z in np.arange(30, 2.0, -1.2):
            self._stroke(0.97 * arch + (_MIDDLE, 0, z + 0.12), (26, 28, 32), 0.13)
            self._stroke(0.97 * arch + (_MIDDLE, 0, z), (92, 104, 122), 0.09)
        depths = np.arange(30, 1.5, -0.3)
        for x, y, colour in ((-2.72, 1.65, (20, 20, 20)), (-2.8, 1.45, (40, 120, 150))):
            self._stroke([(x, y - 0.07 * abs(np.sin(z * 1.31)), z) for z in depths], colour, 0.035)
        self._stroke([(1.9, 1.95, z) for z in depths], (120, 95, 60), 0.13)
        for z in np.arange(30, 1.5, -1.2):
            self._stroke([(BELT_LEFT, 0, z), (BELT_LEFT, BELT_TOP, z)], (70, 100, 80), 0.07)
        self._stroke([(BELT_LEFT, BELT_TOP - 0.4, z) for z in depths], (22, 22, 22), 0.06)
        for x in (BELT_LEFT, BELT_RIGHT):
            self._stroke([(x, BELT_TOP - 0.04, z) for z in depths], (40, 150, 185), 0.08)
        glare = np.zeros_like(self._walls)
        for lamp in _LAMPS:
            centre = project(lamp).astype(int).tolist()
            axes = (round(0.22 * FOCAL / lamp[2]), round(0.05 * FOCAL / lamp[2]))
            cv2.ellipse(glare, centre, axes, 0, 0, 360, (235, 250, 255), -1, cv2.LINE_AA)
        for layer in (glare, cv2.GaussianBlur(glare, (0, 0), 12)):
            cv2.add(self._walls, layer, self._walls)
        cv2.GaussianBlur(self._walls, (0, 0), 0.7, self._walls)

    def _stroke(self, places: Iterable[ArrayLike], colour: Colour, metres: float) -> None:
        for start, end in pairwise(np.array(places, np.float32)):
            clearness = np.exp(-start[2] / 24)
            lit = np.multiply(colour, _light(*start)) * clearness + _HAZE * (1 - clearness)
            first, last = (project([start, end]) * 2**_SUBPIXELS).astype(int).tolist()
            width = max(1, round(metres * FOCAL / float(start[2])))
            cv2.line(self._walls, first, last, lit.tolist(), width, cv2.LINE_AA, _SUBPIXELS)

    def _lay_belt(self) -> None:
        right, up = rays()
        z = np.where(up < 0, (BELT_TOP - HEIGHT) / up, _END).clip(max=_END)
        across = (right * z - BELT_LEFT) / (BELT_RIGHT - BELT_LEFT)
        mask = ((across > 0.02) & (across < 0.98) & (z < 30)).astype(np.uint8)
        left, top, width, height = cv2.boundingRect(mask)
        self._belt_part = part = np.s_[top : top + height, left : left + width]
        self._belt_mask = mask[part]
        self._belt_across, self._belt_along = across[part] * 3 * _TEXELS, z[part] * _TEXELS
        self._belt_load = (4 - 10 * abs(across[part] - 0.5)).clip(0, 1) * np.exp(-z[part] / 20)
        self._belt_light = _light(right * z, np.float32(BELT_TOP), z)[part] + 0.3


def _light(x: ArrayLike, y: ArrayLike, z: ArrayLike) -> Floats:
    places = np.stack(np.broadcast_arrays(x, y, z), -1)
    falls = [3.6 / (2.5 + np.square(places - lamp).sum(-1)) for lamp in _LAMPS]
    return np.asarray(0.3 + np.sum(falls, 0), np.float32)


def _texture(random: np.random.Generator) -> Floats:
    """Rough at every scale, of unit variance, and seamless."""
    frequency = np.hypot(np.fft.fftfreq(_GRAIN)[:, None], np.fft.rfftfreq(_GRAIN))
    spectrum = np.fft.rfft2(random.standard_normal((_GRAIN, _GRAIN))) / (frequency + 0.015) ** 1.5
    texture = np.fft.irfft2(spectrum)
    return np.asarray(texture / texture.std(), np.float32)


def _sample(texture: Floats, across: Floats, along: Floats) -> Floats:
    maps = (np.asarray(values, np.float32) for values in (across, along))
    sampled = cv2.remap(texture, next(maps), next(maps), cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
    return np.asarray(sampled, np.float32)
