"""What happens in front of the camera, as scenes of a few seconds each."""

from dataclasses import dataclass

import numpy as np

from pitwatch.demo.miner import Miner
from pitwatch.demo.perspective import SIZE, project
from pitwatch.demo.roadway import BELT_RIGHT

_OUTSIDE, _WALKWAY, _NEAR_BELT, _AT_BELT = -3.1, -1.5, -0.35, 0.7  # metres across the roadway
_TURN = 0.4  # seconds to turn, start or stop


@dataclass(frozen=True)
class Scene:
    caption: str
    seconds: float
    path: tuple[tuple[float, float], ...] = ()  # a miner's times and places
    has_helmet: bool = True
    is_covered: bool = False

    def miner(self, time: float) -> Miner | None:
        if not self.path:
            return None
        times, places = np.transpose(self.path)
        before, x, after = np.interp([time - _TURN / 2, time, time + _TURN / 2], times, places)
        speed = float(np.clip((after - before) / _TURN, -1, 1))
        jacket = (28, 105, 232) if self.has_helmet else (60, 60, 185)
        heading = 0.3 * (1 - abs(speed)) + 1.15 * speed
        walked = x if speed >= 0 else -x
        return Miner(x, 4.3 + 0.1 * x, heading, walked, abs(speed), self.has_helmet, jacket)


WAITING = Scene("", 0)
WALK_TEST = Scene(
    "A miner walks into the stop zone. Until this walk test, the belt gets no permit.",
    6.6,
    ((0, _OUTSIDE), (2.7, _AT_BELT), (3.9, _AT_BELT), (6.6, _OUTSIDE)),
)
INTRUSION = Scene(
    "A miner enters the warning zone, and then the stop zone.",
    11,
    (
        *((2, _OUTSIDE), (4, _NEAR_BELT), (5.5, _NEAR_BELT)),
        *((6.3, _AT_BELT), (8.3, _AT_BELT), (11, _OUTSIDE)),
    ),
)
NO_HELMET = Scene(
    "Another miner has no helmet.",
    7,
    ((1, _OUTSIDE), (2.2, _WALKWAY), (5.8, _WALKWAY), (7, _OUTSIDE)),
    has_helmet=False,
)
COVERED = Scene("Something covers the lens.", 3, is_covered=True)
UNCOVERED = Scene("The lens is clear again. The belt stays stopped until someone resets it.", 3)
QUIET = Scene("", 45)


def _outline(*corners: tuple[float, float, float]) -> list[list[float]]:
    fractions: list[list[float]] = (project(corners) / SIZE).clip(0, 1).round(2).tolist()
    return fractions


_NEAR, _FAR = 3.0, 8.5
_WARNING_EDGE = (-0.4, 0, _FAR), (-0.4, 0, _NEAR)
_STOP_EDGE = (0.6, 0, _NEAR), (0.6, 0, _FAR)
_OVER_BELT = (
    (0.6, 1.1, _FAR),
    (BELT_RIGHT, 1.1, _FAR),
    (BELT_RIGHT, 1.1, 3.4),
    (BELT_RIGHT, 0, _NEAR),
)

WARNING_ZONE = _outline(*_WARNING_EDGE, *_STOP_EDGE)
STOP_ZONE = _outline(*_STOP_EDGE, *_OVER_BELT)
