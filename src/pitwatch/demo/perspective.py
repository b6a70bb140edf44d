"""Where the camera hangs. Places are in metres: x to the right, y up, and z away from it."""

import numpy as np
from numpy.typing import ArrayLike

from pitwatch.boxes import Floats, Size

SIZE = Size(640, 480)
FOCAL = 520.0  # pixels
HORIZON = 150.0
HEIGHT = 2.1


def project(places: ArrayLike) -> Floats:
    x, y, z = np.moveaxis(np.asarray(places, np.float32), -1, 0)
    return np.stack([SIZE.width / 2 + FOCAL * x / z, HORIZON + FOCAL * (HEIGHT - y) / z], -1)


def rays() -> tuple[Floats, Floats]:
    """For each pixel, how far its ray goes to the right and up in a metre forward."""
    rows, columns = np.mgrid[: SIZE.height, : SIZE.width].astype(np.float32) + 0.5
    return (columns - SIZE.width / 2) / FOCAL, (HORIZON - rows) / FOCAL
