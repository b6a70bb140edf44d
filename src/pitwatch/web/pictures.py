"""Live pictures, each made once for all viewers and at a rate that viewers cannot raise."""

import io
import json
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from PIL import Image

from pitwatch.errors import InputError
from pitwatch.web.desk import Desk
from pitwatch.web.views import Found, Picture

SMALL, LARGE = (640, 480), (1280, 960)
FASTEST = 0.2  # seconds between one camera's pictures
SMALL_A_SECOND, LARGE_A_SECOND = 24, 6  # of all cameras together
SLOWEST = 2.0


class Shared[T]:
    """Values that are made when asked for, and kept for whoever asks soon after."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._kept: dict[Hashable, tuple[float, T]] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._kept)

    def get(self, key: Hashable, lifetime: float, make: Callable[[], T]) -> T:
        with self._lock:
            now = self._clock()
            if key not in self._kept or now - self._kept[key][0] >= lifetime:
                made = make()
                recent = {k: kept for k, kept in self._kept.items() if now - kept[0] < 2 * SLOWEST}
                self._kept = recent | {key: (now, made)}
            return self._kept[key][1]


@dataclass(frozen=True)
class Encoded:
    jpeg: bytes
    arrived: float | None  # on this process's monotonic clock
    found: list[Found]

    def about(self) -> str:
        age = None if self.arrived is None else round(time.monotonic() - self.arrived, 2)
        return json.dumps({"age": age, "found": [found._asdict() for found in self.found]})


class Pictures:
    def __init__(self, desk: Desk, clock: Callable[[], float] = time.monotonic) -> None:
        self._desk = desk
        self._names: Shared[list[str]] = Shared(clock)
        self._small: Shared[Encoded | None] = Shared(clock)
        self._large: Shared[Encoded | None] = Shared(clock)

    def get(self, camera: str, large: bool) -> Encoded | None:
        """None for a camera with no picture yet, or one that a reload has removed."""
        if camera not in self._names.get("all", SLOWEST, self._desk.cameras):
            return None
        shared, rate = (self._large, LARGE_A_SECOND) if large else (self._small, SMALL_A_SECOND)
        lifetime = min(max(FASTEST, len(shared) / rate), SLOWEST)
        try:
            return shared.get(camera, lifetime, lambda: self._make(camera, large))
        except InputError:
            return None

    def _make(self, camera: str, large: bool) -> Encoded | None:
        asked = time.monotonic()
        if not (picture := self._desk.picture(camera, LARGE if large else SMALL)):
            return None
        arrived = None if picture.age is None else asked - picture.age
        return Encoded(to_jpeg(picture), arrived, picture.found)


def to_jpeg(picture: Picture) -> bytes:
    file = io.BytesIO()
    Image.frombytes("RGB", picture.size, picture.bgr, "raw", "BGR").save(file, "JPEG", quality=75)
    return file.getvalue()
