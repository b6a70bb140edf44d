"""A decoded frame, which stays in YUV until someone asks for its pixels."""

import threading
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from pitwatch.boxes import Size
from pitwatch.images import Image


class _Scalers(threading.local):
    """Setting up a scaler costs more than using it, and one cannot be shared between threads."""

    def __init__(self) -> None:
        self.get = lru_cache(maxsize=32)(lambda *conversion: VideoReformatter())


_scalers = _Scalers()


@dataclass(frozen=True, eq=False)
class Frame:
    decoded: av.VideoFrame
    index: int  # from 0
    time: float  # seconds, by the stream's own timestamps
    _thumbnails: dict[Size, Image] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def size(self) -> Size:
        return self._turned(Size(self.decoded.width, self.decoded.height))

    @property
    def is_keyframe(self) -> bool:
        return self.decoded.key_frame

    def pixels(self, size: Size | None = None) -> Image:
        """Upright BGR, scaled and converted in one step."""
        return self._converted("bgr24", size or self.size)

    def luma(self, size: Size | None = None) -> Image:
        """Upright brightness, from 0 to 255."""
        return self._converted("gray", size or self.size)

    def thumbnail(self, size: Size) -> Image:
        """Upright brightness and two colour planes, as (3, rows, columns). It is made only once.

        Colour has half the detail, which halves the cost, so the sides must be even.
        """
        if size not in self._thumbnails:
            width, height = turned = self._turned(size)
            packed = self._scaled("yuvj420p", turned)
            colours = packed[height:].reshape(height, width // 2)  # one above the other
            full = cv2.resize(colours, (width, 2 * height), interpolation=cv2.INTER_NEAREST)
            planes = np.concatenate([packed[:height], cast(Image, full)]).reshape(3, height, width)
            self._thumbnails[size] = self._upright(planes, axes=(1, 2))
        return self._thumbnails[size]

    @cached_property
    def _quarter_turns(self) -> int:
        return round(self.decoded.rotation / 90) % 4

    def _turned(self, size: Size) -> Size:
        return Size(size.height, size.width) if self._quarter_turns % 2 else size

    def _upright(self, image: Image, axes: tuple[int, int] = (0, 1)) -> Image:
        turns = self._quarter_turns
        return np.ascontiguousarray(np.rot90(image, turns, axes) if turns else image)

    def _converted(self, pixel_format: str, size: Size) -> Image:
        return self._upright(self._scaled(pixel_format, self._turned(size)))

    def _scaled(self, pixel_format: str, size: Size) -> Image:
        source = self.decoded
        scaler = _scalers.get(source.width, source.height, size, pixel_format)
        # One thread: frames are converted in parallel already.
        return cast(Image, scaler.reformat(source, *size, pixel_format, threads=1).to_ndarray())
