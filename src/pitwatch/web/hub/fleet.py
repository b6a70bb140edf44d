"""What the boxes last said, and which of them have fallen silent."""

import threading
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from pitwatch.monitor.events import Severity
from pitwatch.monitor.reporting.topics import unescape
from pitwatch.monitor.site.schema import MAX_CAMERAS
from pitwatch.monitor.site.web import is_page_url
from pitwatch.web.alarms import is_alarm
from pitwatch.web.grouping import gravest, grouped
from pitwatch.web.views import Alarm, BoxView, CameraView, MachineView, Room

MAX_BOXES = 1000
MAX_PARTS = 2 * MAX_CAMERAS  # of one box: room for the old names while a reload removes them
MAX_PAYLOAD = 1 << 18
SILENT_INTERVALS = 3

_Names = Annotated[list[str], Field(max_length=MAX_PARTS)]


class _Message(BaseModel):
    format: Literal[1]
    box: str
    wall_time: AwareDatetime


class _Status(_Message):
    online: bool
    interval: Annotated[float, Field(gt=0, le=600)]
    link: str | None = None
    faults: _Names = []
    cameras: _Names = []
    machines: _Names = []


class _Alarm(BaseModel):
    rule: str
    zone: str | None = None
    severity: Severity
    detail: str = ""
    since: AwareDatetime


class _Camera(_Message):
    camera: str
    healthy: bool
    faults: _Names
    alarms: list[_Alarm]


class _Machine(_Message):
    machine: str
    permit: bool
    bypassed: bool = False
    reasons: list[str] = []


@dataclass
class _Box:
    heard: float
    status: _Status | None = None
    cameras: dict[str, _Camera] = field(default_factory=dict)
    machines: dict[str, _Machine] = field(default_factory=dict)
    is_unreadable: bool = False


class Fleet:
    """Safe from any thread. Silence is timed by this computer's clock, and never by a box's."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.connected = False
        self._clock = clock
        self._boxes: dict[str, _Box] = {}
        self._raised: dict[tuple[Any, ...], float] = {}  # when the hub first knew of each fault
        self._lock = threading.Lock()

    def hear(self, levels: list[str], payload: bytes) -> None:
        """`levels` are those of the topic after the prefix. An empty payload removes."""
        name, kind, *part = map(unescape, levels)
        with self._lock:
            if name not in self._boxes and (not payload or len(self._boxes) >= MAX_BOXES):
                return
            box = self._boxes.setdefault(name, _Box(self._clock()))
            readable = payload if len(payload) <= MAX_PAYLOAD else b"too long"
            if kind == "status" and not payload:
                del self._boxes[name]
            elif kind == "status":
                self._hear_status(box, readable)
            else:
                parts: dict[str, Any] = box.cameras if kind == "cameras" else box.machines
                parts.pop(part[0], None)  # so that what cannot be read is shown as unknown
                if payload and len(parts) < MAX_PARTS:
                    model = _Camera if kind == "cameras" else _Machine
                    try:
                        parts[part[0]] = model.model_validate_json(readable)
                    except ValidationError:
                        return

    def _hear_status(self, box: _Box, payload: bytes) -> None:
        try:
            box.status, box.heard = _Status.model_validate_json(payload), self._clock()
            box.is_unreadable = False
        except ValidationError:
            box.is_unreadable = True

    def room(self) -> Room:
        with self._lock:
            now, views, alarms = time.time(), [], []
            raised, self._raised = self._raised, {}
            for name, box in sorted(self._boxes.items()):
                view = self._view(name, box)
                views.append(view)
                for fields in _alarms(view, box):
                    place = tuple(fields.get(key) for key in ("rule", "camera", "zone", "machine"))
                    key = (name, *place)
                    first = fields.pop("raised_at", None) or raised.get(key, now)
                    self._raised[key] = first
                    number = zlib.crc32(repr((key, first)).encode())
                    alarms.append(Alarm(id=number, box=view.name, raised_at=first, **fields))
        return Room(now, views, grouped(alarms), broker_lost=not self.connected)

    def _view(self, name: str, box: _Box) -> BoxView:
        status, faults = box.status, ["unreadable"] if box.is_unreadable else []
        if status is None:
            return BoxView(name, [], [], faults, lost=True)
        is_silent = self._clock() - box.heard > SILENT_INTERVALS * status.interval
        cameras = {camera.camera: camera for camera in box.cameras.values()}
        machines = {machine.machine: machine for machine in box.machines.values()}
        return BoxView(
            status.box,
            [_camera(key, cameras.get(key)) for key in status.cameras],
            [_machine(key, machines.get(key)) for key in status.machines],
            [*status.faults, *faults],
            lost=is_silent or box.is_unreadable or not (status.online and self.connected),
            url=status.link if status.link and is_page_url(status.link) else None,
        )


def _camera(name: str, heard: _Camera | None) -> CameraView:
    if heard is None:
        return CameraView(name, False, [], None)
    alarm = gravest(one.severity for one in heard.alarms if one.zone)
    return CameraView(name, heard.healthy, heard.faults, alarm)


def _machine(name: str, heard: _Machine | None) -> MachineView:
    if heard is None:
        return MachineView(name, None, None, [], False)
    reason, *obstacles = heard.reasons or [""]
    return MachineView(name, heard.permit, reason or None, obstacles, heard.bypassed)


def _alarms(view: BoxView, box: _Box) -> Iterator[dict[str, Any]]:
    if view.lost:
        yield {"rule": "box_lost", "severity": "critical"}
        return
    for fault in view.faults:
        yield {"rule": fault, "severity": "critical"}
    shown = {camera.name for camera in view.cameras}
    for camera in (one for one in box.cameras.values() if one.camera in shown):
        for fault in camera.faults:
            yield {"rule": fault, "severity": "critical", "camera": camera.camera}
        for one in camera.alarms:
            if is_alarm(one.rule, one.severity) and one.rule not in camera.faults:
                place = {"camera": camera.camera, "raised_at": one.since.timestamp()}
                yield one.model_dump(exclude={"since"}) | place
    for machine in view.machines:
        if machine.permit is False:
            detail = machine.stopped_by or ""
            yield {
                "rule": "stop",
                "severity": "critical",
                "machine": machine.name,
                "detail": detail,
            }
