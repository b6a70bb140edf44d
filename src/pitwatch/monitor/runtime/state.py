"""What the monitor's threads tell each other. All of it is immutable, so it needs no locks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pitwatch.boxes import Detections
    from pitwatch.images import Picture
    from pitwatch.inference import Detector
    from pitwatch.monitor.events import Event
    from pitwatch.monitor.rules import ZoneState
    from pitwatch.monitor.site import Site
    from pitwatch.video.frame import Frame

Clock = Callable[[], float]  # monotonic seconds since the monitor started
type Emit = Callable[[Event], None]  # safe from any thread, and never blocks


@dataclass(frozen=True, eq=False)
class Setup:
    """A site file and its model, loaded and checked together. A reload makes a new one."""

    site: Site
    detector: Detector
    model_hash: str
    site_hash: str


@dataclass(frozen=True, eq=False)
class Analysis:
    """One frame, after the detector and the rules."""

    frame: Frame
    arrived: float  # on the monitor's clock, before decoding; for a file, the frame's own time
    detections: Detections
    zones: Mapping[str, ZoneState]
    enhance: Callable[[Picture], Picture] | None = None  # what the network saw it through


@dataclass(frozen=True, eq=False)
class CameraState:
    name: str
    analysis: Analysis | None = None  # None until a frame is analysed with the current settings
    faults: frozenset[str] = frozenset()
    healthy: bool = False  # has shown a good picture, and has no fault
