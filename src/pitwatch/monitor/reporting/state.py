"""What reporting is told of the box: a snapshot of its state, and the events to be sent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pitwatch.monitor.records import Record


@dataclass(frozen=True)
class StandingAlarm:
    rule: str
    zone: str | None
    severity: str
    detail: str
    since: str  # ISO 8601


@dataclass(frozen=True, kw_only=True)
class CameraState:
    healthy: bool
    faults: tuple[str, ...] = ()
    alarms: tuple[StandingAlarm, ...] = ()
    frames_received: int = 0
    frames_analysed: int = 0
    delay: float | None = None  # from the last analysed frame's arrival to its verdict
    age: float | None = None  # of that frame


@dataclass(frozen=True, kw_only=True)
class MachineState:
    permit: bool
    connected: bool
    bypassed: bool = False
    reasons: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class StoreState:
    events: Mapping[tuple[str, str, str], int] = field(default_factory=dict)  # rule, state, camera
    unsaved: int = 0
    unsent: int = 0
    events_dropped: int = 0
    media_dropped: int = 0
    media_bytes: int = 0
    free_bytes: int | None = None


@dataclass(frozen=True, kw_only=True)
class BoxState:
    alive: bool  # its threads turn, whatever the cameras show
    cameras: Mapping[str, CameraState]
    machines: Mapping[str, MachineState]
    faults: tuple[str, ...] = ()  # of the store
    link: str | None = None  # to its page
    model_hash: str = ""
    site_hash: str = ""
    store: StoreState = StoreState()

    @property
    def problems(self) -> list[str]:
        """A stopped machine is none: stopping it is the monitor's job."""
        cameras = [
            f"camera {name}: {', '.join(camera.faults) or 'not ready'}"
            for name, camera in self.cameras.items()
            if not camera.healthy
        ]
        links = [
            f"machine {name}: no PLC link" for name, m in self.machines.items() if not m.connected
        ]
        return ["the monitor has hung"] * (not self.alive) + [*self.faults, *cameras, *links]


class Outbox(Protocol):
    @property
    def unsaved(self) -> int:
        """Events on their way into the outbox."""

    def next_unsent(self, limit: int) -> Sequence[Record]: ...

    def mark_sent(self, last: int) -> None: ...
