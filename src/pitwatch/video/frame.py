"""A decoded frame, which stays in YUV until someone asks for its pixels."""

import threading
from dataclasses import dataclass, field
from functools import lru_cache
from typing import cast

import av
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

    @property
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
        """Upright brightness and two colour planes, as (3, rows, columns). It is made only once."""
        if size not in self._thumbnails:
            self._thumbnails[size] = self._converted("yuvj444p", size, axes=(1, 2))
        return self._thumbnails[size]

    @property
    def _quarter_turns(self) -> int:
        return round(self.decoded.rotation / 90) % 4

    def _turned(self, size: Size) -> Size:
        return Size(size.height, size.width) if self._quarter_turns % 2 else size

    def _converted(self, pixel_format: str, size: Size, axes: tuple[int, int] = (0, 1)) -> Image:
        source = self.decoded
        width, height = self._turned(size)
        scaler = _scalers.get(source.width, source.height, width, height, pixel_format)
        # One thread: frames are converted in parallel already.
        image = scaler.reformat(source, width, height, pixel_format, threads=1).to_ndarray()
        turns = self._quarter_turns
        return cast(Image, np.ascontiguousarray(np.rot90(image, turns, axes) if turns else image))
