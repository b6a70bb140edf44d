"""A miner, drawn as lit and rounded limbs on a walking skeleton."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from pitwatch.boxes import Floats
from pitwatch.demo.perspective import FOCAL, project
from pitwatch.demo.roadway import Colour
from pitwatch.images import Image

_STRIDE = 1.45  # metres, for both legs
_SKIN, _HAIR, _BOOTS = (112, 140, 190), (22, 24, 28), (30, 30, 32)
_HELMET, _REFLECTIVE, _TROUSERS = (30, 205, 245), (215, 220, 220), (92, 58, 40)
_LIGHT = np.array([-0.25, -0.6, 0.76], np.float32)  # right, down and towards the camera

_Place = tuple[float, float, float]  # to the miner's side, up, and forward


@dataclass(frozen=True)
class Miner:
    x: float
    z: float
    heading: float  # radians: 0 faces the camera, and a quarter turn faces right
    walked: float = 0.0  # metres, which sets the legs
    pace: float = 0.0  # 0 stands and 1 walks
    has_helmet: bool = True
    jacket: Colour = (28, 105, 232)


class _Limb(NamedTuple):
    start: _Place
    end: _Place
    radii: tuple[float, float]
    colour: Colour
    band: float | None = None  # where a reflective band goes round it, from 0 to 1


def draw_miner(image: Image, miner: Miner) -> None:
    sine, cosine = np.sin(miner.heading), np.cos(miner.heading)
    turn = np.array([[cosine, 0, sine], [0, 1, 0], [sine, 0, -cosine]])
    _draw_shadow(image, miner)
    for limb in _limbs(miner):
        ends = np.array([limb.start, limb.end]) @ turn + (miner.x, 0, miner.z)
        _draw_limb(image, limb, project(ends), FOCAL / miner.z)


def _limbs(miner: Miner) -> list[_Limb]:
    """From back to front, for a miner who is never seen from behind."""
    phase = 2 * np.pi * miner.walked / _STRIDE
    legs, arms = [], []
    far_side = 1 if np.sin(miner.heading) > 0 else -1
    for side in (far_side, -far_side):
        swing, lift = side * np.sin(phase), max(0.0, side * np.cos(phase))
        legs += _leg(side, 0.42 * swing * miner.pace, 0.08 + 0.85 * lift * miner.pace)
        arms.append(_arm(side, -0.45 * swing * miner.pace, miner.jacket))
    return [
        *arms[0],
        *legs,
        _Limb((0, 1.44, 0), (0, 1.58, 0.02), (0.055, 0.05), _SKIN),
        _Limb((-0.13, 1.41, 0), (0.13, 1.41, 0), (0.085, 0.085), miner.jacket),
        _Limb((-0.055, 1.04, 0), (-0.06, 1.36, 0), (0.105, 0.125), miner.jacket, 0.35),
        _Limb((0.055, 1.04, 0), (0.06, 1.36, 0), (0.105, 0.125), miner.jacket, 0.35),
        _Limb((-0.13, 0.97, 0), (0.13, 0.97, 0), (0.04, 0.04), _BOOTS),
        *_head(miner),
        *arms[1],
    ]


def _swung(start: _Place, angle: float, length: float, outward: float = 0.0) -> _Place:
    return (
        start[0] + outward,
        start[1] - length * np.cos(angle),
        start[2] + length * np.sin(angle),
    )


def _leg(side: int, swing: float, bend: float) -> list[_Limb]:
    hip = (0.095 * side, 0.93, 0.0)
    knee = _swung(hip, swing + bend / 3, 0.44, 0.02 * side)
    ankle = _swung(knee, swing - bend * 2 / 3, 0.43, 0.015 * side)
    boot = _swung(knee, swing - bend * 2 / 3, 0.27, 0.01 * side)
    toe = (ankle[0] + 0.04 * side, ankle[1] - 0.03, ankle[2] + 0.17)
    return [
        _Limb(ankle, toe, (0.055, 0.045), _BOOTS),
        _Limb(boot, ankle, (0.06, 0.053), _BOOTS),
        _Limb(knee, boot, (0.07, 0.062), _TROUSERS, 0.6),
        _Limb(hip, knee, (0.098, 0.072), _TROUSERS),
    ]


def _arm(side: int, swing: float, jacket: Colour) -> list[_Limb]:
    shoulder = (0.195 * side, 1.41, 0.0)
    elbow = _swung(shoulder, swing - 0.1, 0.29, 0.06 * side)
    wrist = _swung(elbow, swing + 0.4, 0.25, 0.01 * side)
    return [
        _Limb(wrist, _swung(wrist, swing + 0.5, 0.1), (0.036, 0.034), _SKIN),
        _Limb(elbow, wrist, (0.052, 0.042), jacket, 0.5),
        _Limb(shoulder, elbow, (0.064, 0.053), jacket),
    ]


def _head(miner: Miner) -> Iterator[_Limb]:
    yield _Limb((0, 1.69, -0.015), (0, 1.64, -0.025), (0.093, 0.078), _HAIR)
    yield _Limb((0, 1.66, 0.03), (0, 1.59, 0.045), (0.078, 0.06), _SKIN)
    yield _Limb((0, 1.66, 0.1), (0, 1.625, 0.115), (0.009, 0.015), _SKIN)
    yield _Limb((-0.02, 1.585, 0.095), (0.02, 1.585, 0.095), (0.006, 0.006), (70, 75, 125))
    for side in (-1, 1):
        if side * np.sin(miner.heading) < 0.8:  # or it is on the far side
            eye = [(inward * side, 1.662, 0.092) for inward in (0.022, 0.042)]
            yield _Limb(eye[0], eye[1], (0.009, 0.008), _HAIR)
    if miner.has_helmet:
        yield _Limb((0, 1.755, -0.02), (0, 1.755, 0.03), (0.075, 0.075), _HELMET)
        yield _Limb((-0.04, 1.745, 0), (0.04, 1.745, 0), (0.065, 0.065), _HELMET)
        yield _Limb((-0.1, 1.7, 0), (0.1, 1.7, 0), (0.018, 0.018), _HELMET)
        yield _Limb((0, 1.7, -0.1), (0, 1.7, 0.15), (0.018, 0.014), _HELMET)
        yield _Limb((0, 1.76, 0.11), (0, 1.76, 0.12), (0.02, 0.022), (400, 400, 400))
    else:
        yield _Limb((0, 1.735, -0.02), (0, 1.735, 0.05), (0.055, 0.04), _HAIR)


def _draw_limb(image: Image, limb: _Limb, ends: Floats, scale: float) -> None:
    radii = np.multiply(limb.radii, scale, dtype=np.float32)
    left, top = np.maximum(ends.min(0) - radii.max() - 1, 0).astype(int)
    right, bottom = np.minimum(ends.max(0) + radii.max() + 2, image.shape[1::-1]).astype(int)
    if left >= right or top >= bottom:
        return
    x = np.arange(left, right, dtype=np.float32) - ends[0, 0]
    y = np.arange(top, bottom, dtype=np.float32)[:, None] - ends[0, 1]
    run, fall = ends[1] - ends[0]
    length = np.hypot(run, fall) + np.float32(1e-3)
    along = ((x * run + y * fall) / length**2).clip(0, 1)
    radius = radii[0] + along * (radii[1] - radii[0])
    across, down = (x - along * run) / radius, (y - along * fall) / radius
    reach = np.hypot(across, down)
    cover = ((1 - reach) * radius + 0.5).clip(0, 1)[..., None]
    facing = np.sqrt((1 - reach**2).clip(0))
    light = 0.42 + 0.62 * (across * _LIGHT[0] + down * _LIGHT[1] + facing * _LIGHT[2]).clip(0)
    colour = np.array(limb.colour, np.float32)
    if limb.band is not None:
        light *= 1 + 0.09 * np.sin(along * length / scale * 55 + 4 * across)  # folds
        on_band = abs(along - limb.band) * length < 0.022 * scale
        colour = np.where(on_band[..., None], np.array(_REFLECTIVE, np.float32), colour)
    part = image[top:bottom, left:right]
    part[:] = (part + cover * (colour * light[..., None] - part)).clip(0, 255)


def _draw_shadow(image: Image, miner: Miner) -> None:
    x, y = project((miner.x, 0, miner.z)).astype(int).tolist()
    wide, deep = (round(metres * FOCAL / miner.z) for metres in (0.55, 0.22))
    left, top = max(0, x - wide), max(0, y - deep)
    part = image[top : y + deep, left : max(0, x + wide)]
    if part.size:
        shadow = np.zeros(part.shape[:2], np.float32)
        cv2.ellipse(shadow, (x - left, y - top), (wide * 2 // 3, deep // 2), 0, 0, 360, (0.5,), -1)
        part[:] = part * (1 - cv2.GaussianBlur(shadow, (0, 0), deep / 5))[..., None]
