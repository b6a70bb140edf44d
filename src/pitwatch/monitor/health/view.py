"""What a camera saw when it was healthy, and whether it still looks at the same place."""

import struct
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import cv2
import numpy as np

from pitwatch.boxes import Floats, Size
from pitwatch.monitor.health.detail import Detail, bands
from pitwatch.monitor.health.thumbnails import THUMBNAIL, Grey, blurred, tile_means

_MAGIC, _VERSION = b"pitwatch view", 1
_HEADER = struct.Struct(f"<{len(_MAGIC)}sHII")
_PIXELS = THUMBNAIL.width * THUMBNAIL.height
_CHECKSUM_BYTES = 4

_ASPECT_TOLERANCE = 0.02  # 1920x1088 is still 16:9
_PATCH = 38
_SHAKE = 3  # thumbnail pixels either way: 2% of the width
_REACH = 24
_MATCH = 0.45
_PLAINLY_BETTER = 1.2
_FEATURELESS = 0.2


@dataclass(frozen=True, eq=False)
class View:
    size: Size  # of the camera's frames
    first: Grey  # kept, so that slow fouling and slow creep add up
    recent: Grey  # renewed, so that the scene itself may change

    def to_bytes(self) -> bytes:
        data = _HEADER.pack(_MAGIC, _VERSION, *self.size)
        data += self.first.tobytes() + self.recent.tobytes()
        return data + _checksum(data)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Raises ValueError unless `data` is whole, and of this version."""
        body, checksum = data[:-_CHECKSUM_BYTES], data[-_CHECKSUM_BYTES:]
        if len(body) < _HEADER.size or not body.startswith(_MAGIC) or _checksum(body) != checksum:
            raise ValueError("the saved view is damaged")
        _, version, width, height = _HEADER.unpack_from(body)
        if version != _VERSION or len(body) != _HEADER.size + 2 * _PIXELS:
            raise ValueError(f"the saved view is of version {version}, not {_VERSION}")
        pictures = np.frombuffer(body, np.uint8, offset=_HEADER.size).reshape(2, *THUMBNAIL[::-1])
        return cls(Size(width, height), *pictures)

    @cached_property
    def detail(self) -> Detail:
        return Detail.of(self.first, self.first)

    def has_shape_of(self, size: Size) -> bool:
        stretch = size.width * self.size.height / (size.height * self.size.width)
        return abs(stretch - 1) <= _ASPECT_TOLERANCE

    def share_in_place(self, picture: Grey) -> float:
        """The share of the view that `picture` shows where it was, give or take some shaking."""
        features = _features(picture)
        first, recent = self._features
        if _is_shifted(first, features):
            return 0.0
        share = _share_in_place(first, features)
        return share if share > 0.75 else max(share, _share_in_place(recent, features))

    def shows_through(self, picture: Grey) -> bool:
        """Whether the broad shapes of the view are still there, as through dirt but not a cover."""
        old, new = (bands(tile_means(grey, 4))[1] for grey in (self.recent, picture))
        return float(cv2.matchTemplate(old, new, cv2.TM_CCOEFF_NORMED)[0, 0]) > _MATCH

    @cached_property
    def _features(self) -> tuple[Floats, Floats]:
        return _features(self.first), _features(self.recent)


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)


def _features(picture: Grey) -> Floats:
    """Edges at an even strength everywhere, so that lamps and overlays weigh no more than rock."""
    middle = bands(picture.astype(np.float32))[1]
    return cast(Floats, middle / (np.sqrt(blurred(middle**2, 3)) + _FEATURELESS))


def _share_in_place(old: Floats, new: Floats) -> float:
    matches = []
    for top in range(_SHAKE, THUMBNAIL.height - _PATCH, _PATCH):
        for left in range(_SHAKE, THUMBNAIL.width - _PATCH, _PATCH):
            patch = old[top : top + _PATCH, left : left + _PATCH]
            area = new[top - _SHAKE : top + _PATCH + _SHAKE, left - _SHAKE : left + _PATCH + _SHAKE]
            if cv2.meanStdDev(patch)[1].item() > 0.35:
                matches.append(_is_in(area, patch))
    return float(np.mean(matches)) if matches else 1.0


def _is_in(area: Floats, patch: Floats) -> bool:
    # Infrared turns some contrasts round.
    if abs(_correlation(patch, area[_SHAKE:-_SHAKE, _SHAKE:-_SHAKE])) > _MATCH:
        return True
    return bool(cv2.matchTemplate(area, patch, cv2.TM_CCORR_NORMED).max() > _MATCH)


def _correlation(old: Floats, new: Floats) -> float:
    """Where it stands. That mostly settles the question, at a tenth of the cost of a search."""
    return float(np.einsum("ij,ij", old, new) / (cv2.norm(old) * cv2.norm(new) + 1e-6))


def _is_shifted(old: Floats, new: Floats) -> bool:
    """Whether the old view is plainly to be seen, but somewhere else."""
    middle = np.s_[_REACH:-_REACH, _REACH:-_REACH]
    if _PLAINLY_BETTER * _correlation(old[middle], new[middle]) >= 1:
        return False
    scores = cv2.matchTemplate(new, old[middle], cv2.TM_CCORR_NORMED)
    near = slice(_REACH - _SHAKE, _REACH + _SHAKE + 1)
    return bool(scores.max() > max(_MATCH, _PLAINLY_BETTER * scores[near, near].max()))
