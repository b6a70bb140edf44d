"""The small grey pictures that every check works on, and the tiles that they are judged in."""

from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pitwatch.boxes import Floats, Size
from pitwatch.video.frame import Frame

Grey = NDArray[np.uint8]

THUMBNAIL = Size(160, 120)  # whatever the camera's shape
TILE = 8

_PLANAR_8_BIT = frozenset({"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "nv12"})


def sample_pixels(frame: Frame) -> Grey:
    """A thumbnail's worth of single pixels, which keep the noise that scaling averages away."""
    decoded = frame.decoded
    if decoded.format.name in _PLANAR_8_BIT:  # read in place
        plane = decoded.planes[0]
        rows = np.frombuffer(cast(bytes, plane), np.uint8, plane.height * plane.line_size)
        luma = rows.reshape(plane.height, -1)[:, : plane.width]
    else:
        luma = frame.luma()
    return cast(Grey, cv2.resize(luma, THUMBNAIL, interpolation=cv2.INTER_NEAREST))


def tile_means(picture: NDArray[Any], side: int = TILE) -> Floats:
    rows, columns = picture.shape
    grid = (columns // side, rows // side)
    return cast(Floats, cv2.resize(picture.astype(np.float32), grid, interpolation=cv2.INTER_AREA))


def blurred(picture: Floats, sigma: float) -> Floats:
    side = 2 * round(3 * sigma) + 1
    return cast(Floats, cv2.GaussianBlur(picture, (side, side), sigma))
