"""What cameras and mines do to a picture. None of these moves anything in it."""

from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from pitwatch.images import Image, size_of
from pitwatch.workshop.training.recipe import Augmentation

_LEVELS = np.arange(256, dtype=np.float32)


def apply_effects(image: Image, chances: Augmentation, rng: Generator) -> Image:
    """In the order that light meets them: the scene, the air, the lens, the sensor."""
    for effect, chance in (
        (recolour, chances.colour),
        (darken, chances.mine),
        (add_haze, chances.mine),
        (add_glare, chances.mine),
        (blur, chances.mine),
        (add_noise, chances.noise),
        (to_infrared, chances.mine),
    ):
        if rng.random() < chance:
            image = effect(image, rng)
    return image


def recolour(image: Image, rng: Generator) -> Image:
    hue = (_LEVELS + rng.uniform(-3, 3)).round() % 180
    table = np.stack([hue, _LEVELS * rng.uniform(0.4, 1.6), _LEVELS * rng.uniform(0.6, 1.4)], -1)
    hsv = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_BGR2HSV), _to_bytes(table[None]))
    return cast(Image, cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR))


def darken(image: Image, rng: Generator) -> Image:
    """Less light, and the noise of the gain that a camera then applies."""
    curve = 255 * rng.uniform(0.3, 0.7) * (_LEVELS / 255) ** rng.uniform(1.0, 1.8)
    return add_noise(_to_bytes(curve)[image], rng, most=6)


def add_haze(image: Image, rng: Generator) -> Image:
    """Lit dust, in drifts."""
    drifts = (rng.uniform(0.15, 0.5) + rng.uniform(0, 0.3, (4, 4))).astype(np.float32)
    thickness = cv2.resize(drifts, size_of(image), interpolation=cv2.INTER_CUBIC)[..., None]
    return _to_bytes(image * (1 - thickness) + rng.uniform(110, 220) * thickness)


def add_glare(image: Image, rng: Generator) -> Image:
    """A lamp facing the camera: a burnt-out core in a wide halo."""
    height, width = image.shape[:2]
    radius = rng.uniform(0.04, 0.16) * max(width, height)
    rows = (np.arange(height, dtype=np.float32)[:, None] - rng.uniform(0, height)) / radius
    columns = (np.arange(width, dtype=np.float32) - rng.uniform(0, width)) / radius
    return _to_bytes(image + (rng.uniform(200, 400) / (1 + rows**2 + columns**2))[..., None])


def blur(image: Image, rng: Generator) -> Image:
    """A dirty lens, or movement along one axis in a long exposure."""
    sigma_x, sigma_y = rng.uniform(0.001, 0.006, 2) * max(image.shape)
    return cast(Image, cv2.GaussianBlur(image, (0, 0), sigmaX=sigma_x, sigmaY=sigma_y))


def add_noise(image: Image, rng: Generator, most: float = 12) -> Image:
    return _to_bytes(image + rng.uniform(2, most) * rng.standard_normal(image.shape, np.float32))


def to_infrared(image: Image, rng: Generator) -> Image:
    """Grey by a random mix, since a dye's brightness in infrared does not follow its colour."""
    return cast(Image, cv2.transform(image, np.tile(rng.dirichlet((1, 2, 2)), (3, 1))))


def _to_bytes(values: np.ndarray) -> Image:
    return values.clip(0, 255).round().astype(np.uint8)
