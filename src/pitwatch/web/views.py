"""What the page is shown. A box and the hub give the same shapes."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pitwatch.monitor.events import Severity


@dataclass(frozen=True)
class ZoneView:
    name: str
    points: list[tuple[float, float]]  # fractions of the frame; two make a line
    state: Literal["clear", "disarmed", "info", "warning", "critical"]
    stops: list[str]
    counts: tuple[int, int] | None = None  # in and out, across a line


@dataclass(frozen=True)
class CameraView:
    name: str
    healthy: bool
    faults: list[str]
    alarm: Severity | None  # the gravest that stands in its zones
    fps: float | None = None
    zones: list[ZoneView] = field(default_factory=list)


@dataclass(frozen=True)
class BypassView:
    camera: str
    zone: str | None
    by: str
    reason: str
    seconds_left: float


@dataclass(frozen=True)
class MachineView:
    name: str
    permit: bool | None  # None if the hub has not heard
    stopped_by: str | None
    obstacles: list[str]  # what a reset would be refused for
    bypassed: bool
    remote_reset: bool = False
    bypasses: list[BypassView] = field(default_factory=list)


@dataclass(frozen=True)
class BoxView:
    name: str
    cameras: list[CameraView]
    machines: list[MachineView]
    faults: list[str]
    lost: bool = False  # all else is then only the last that was heard
    url: str | None = None


@dataclass(frozen=True, kw_only=True)
class Alarm:
    """One rule at one place, however often it has been raised since it was last acknowledged."""

    id: int  # of its latest raising
    rule: str
    severity: Severity
    box: str | None = None  # on the hub
    camera: str | None = None
    zone: str | None = None
    machine: str | None = None
    detail: str = ""
    raised_at: float  # seconds since 1970
    count: int = 1
    standing: bool = True
    acknowledged_by: str | None = None
    shelved_by: str | None = None
    shelved_for: float | None = None  # seconds left


@dataclass(frozen=True)
class AlarmGroup:
    """Alarms with one cause, which is the first of them."""

    state: Literal["unacknowledged", "acknowledged", "shelved"]
    severity: Severity
    alarms: list[Alarm]


@dataclass(frozen=True)
class Room:
    time: float  # seconds since 1970
    boxes: list[BoxView]
    alarms: list[AlarmGroup]
    broker_lost: bool = False


class Found(NamedTuple):
    name: str
    score: float
    box: tuple[float, ...]  # x1, y1, x2, y2 in fractions of the frame


@dataclass(frozen=True)
class Picture:
    """A frame with nothing drawn on it, and what was found in it."""

    camera: str
    size: tuple[int, int]
    bgr: bytes
    age: float | None  # None if it was not analysed, or is from a file
    found: list[Found]
