"""What the monitor reports."""

from dataclasses import dataclass
from typing import Literal

# An alarm or fault is raised once and cleared once; a moment, such as a reset, is only noted.
State = Literal["raised", "cleared", "noted"]
Severity = Literal["info", "warning", "critical"]


@dataclass(frozen=True, kw_only=True)
class Event:
    rule: str  # a rule, a camera fault or an act of the interlock
    state: State
    severity: Severity
    time: float  # seconds: into a file, or on the monotonic clock since the monitor started
    camera: str | None = None
    zone: str | None = None
    machine: str | None = None
    frame: int | None = None  # from 0
    detail: str = ""  # for people to read
