"""Short videos, encoded once, that a test camera can send at no cost."""

from dataclasses import dataclass
from functools import cache

import av
import numpy as np

from tests.support.encoding import Encoding
from tests.support.roadway import Roadway

RED = (0, 0, 255)  # a person, to the blob model


@dataclass(frozen=True)
class Clip:
    codec: str
    size: tuple
    rate: int
    keyframe_every: int  # frames
    packets: tuple  # of bytes, one for each frame


def encode_clip(images, codec="h264", rate=10, keyframe_every=5, crf=26):
    """`codec` is h264, hevc or mjpeg, and `images` are BGR."""
    encoder, packets = None, []
    for index, image in enumerate(images):
        size = image.shape[1::-1]
        encoder = encoder or Encoding(codec, rate, keyframe_every / rate, crf).open_encoder(*size)
        frame = av.VideoFrame.from_ndarray(image, "bgr24")
        frame.pts = index
        packets += encoder.encode(frame)
    packets += encoder.encode(None)
    every = 1 if codec == "mjpeg" else keyframe_every
    return Clip(codec, size, rate, every, tuple(map(bytes, packets)))


@cache
def scene_clip(
    person=None, *, codec="h264", size=(160, 120), seconds=20, seed=0, covered=False, rate=10
):
    """A roadway, too long to count as a loop. `person` is a box in fractions of the frame."""
    return encode_clip(scene_images(person, size, seconds, seed, covered, rate), codec, rate)


def scene_images(person=None, size=(160, 120), seconds=20, seed=0, covered=False, rate=10):
    roadway = Roadway(size, seed)
    for index in range(round(seconds * rate)):
        image = roadway.image(index / rate)
        if person:
            left, top, right, bottom = np.round(np.multiply(person, size * 2)).astype(int)
            image[top:bottom, left:right] = RED
        yield image // 16 + 60 if covered else image
