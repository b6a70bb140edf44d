"""Putting H.264 and H.265 frames together from the pieces that RTSP brings, without waiting.

FFmpeg's parser ends a frame only when the next begins, which is 100 ms later at 10 frames a second,
and FFmpeg does not pass on RTP's own end-of-frame mark. But a camera gives every frame the same
number of slices, and fills every piece of a slice but the last. So a frame can be seen to be whole.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

FRAMES_TO_LEARN = 20  # from a keyframe on, in which a camera must keep to that pattern
_LEAST_FULL_PIECE = 400  # bytes: assumed until a slice is seen to be split

_UNIT_START = re.compile(b"\0\0\0?\1")
_UNIT_HEAD = re.compile(b"\0\0\1(...)", re.DOTALL)


class _Unit(NamedTuple):
    is_slice: bool
    opens_frame: bool  # a first slice, or a sequence's parameters
    is_key: bool


def _h264_unit(head: bytes) -> _Unit:
    kind = head[0] & 0x1F
    is_slice = 1 <= kind <= 5
    is_intra = is_slice and (head[1] == 0x88 or head[1] >> 4 == 0xB)
    is_recovery_point = kind == 6 and head[1] == 6
    opens_frame = kind == 7 or (is_slice and head[1] >= 0x80)
    return _Unit(is_slice, opens_frame, kind == 5 or is_intra or is_recovery_point)


def _hevc_unit(head: bytes) -> _Unit:
    kind = head[0] >> 1 & 0x3F
    is_slice = kind < 32
    return _Unit(is_slice, kind in (32, 33) or (is_slice and head[2] >= 0x80), 16 <= kind <= 23)


# How to read a unit, and the bytes that FFmpeg puts before its first piece.
CODECS = {"h264": (_h264_unit, 5), "hevc": (_hevc_unit, 6)}


@dataclass
class CodedFrame:
    pieces: list[bytes] = field(default_factory=list)
    pts: int | None = None
    slices: int = 0
    is_keyframe: bool = False


class FrameAssembler:
    """For one connection. Once a camera breaks the pattern, each frame waits for the next."""

    def __init__(self, codec: str) -> None:
        self._read_unit, self._unit_overhead = CODECS[codec]
        self._frame = CodedFrame()
        self._looked_whole = self._given = False
        self._in_slice = False
        self._last_payload = 0
        self._full_piece: int | None = None
        self._slices_per_frame = 0
        self._frames_learnt = 0
        self._regular = True

    @property
    def is_prompt(self) -> bool:
        """Whether frames are given as soon as they are whole."""
        return self._regular and self._frames_learnt >= FRAMES_TO_LEARN

    def add(self, piece: bytes, pts: int | None) -> Iterator[CodedFrame]:
        """Take one RTP packet's video, and give the frames that it completes."""
        starts_unit = bool(_UNIT_START.match(piece))
        units = [self._read_unit(head) for head in _UNIT_HEAD.findall(piece)]
        slices = sum(unit.is_slice for unit in units)
        is_next = pts != self._frame.pts or any(unit.opens_frame for unit in units)
        if self._frame.slices and starts_unit and is_next:
            yield from self._end_frame()
        elif self._looked_whole and (slices or (self._in_slice and not starts_unit)):
            self._regular = self._given = False  # the rest goes to the decoder, as damage
        if not starts_unit and self._last_payload:
            self._full_piece = min(self._last_payload, self._full_piece or self._last_payload)
        self._last_payload = len(piece) - self._unit_overhead * starts_unit
        self._in_slice = units[-1].is_slice if units else self._in_slice

        frame = self._frame
        frame.pieces.append(piece)
        frame.pts = frame.pts if frame.slices else pts
        frame.slices += slices
        frame.is_keyframe |= any(unit.is_key for unit in units)
        if not self._looked_whole and self._looks_whole():
            self._looked_whole, self._given = True, self.is_prompt
            if self._given:
                self._frame = CodedFrame([], frame.pts, frame.slices)
                yield frame

    def _looks_whole(self) -> bool:
        is_last_piece = self._last_payload < (self._full_piece or _LEAST_FULL_PIECE)
        return is_last_piece and 0 < self._slices_per_frame == self._frame.slices

    def _end_frame(self) -> Iterator[CodedFrame]:
        frame, given = self._frame, self._given
        # What followed a frame that was given, such as parameter sets, goes with the next.
        self._frame = CodedFrame(frame.pieces if given else [])
        self._looked_whole = self._given = False
        if self._frames_learnt or frame.is_keyframe:
            self._regular &= self._slices_per_frame in (0, frame.slices)
            self._slices_per_frame = frame.slices
            self._frames_learnt += 1
        if not given:
            yield frame
