"""All that the page may ask of the monitor. This runs in the monitor, so it does little."""

import socket
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pitwatch.boxes import Detections, Size
from pitwatch.errors import InputError, PitwatchError, suggest
from pitwatch.monitor.events import Event
from pitwatch.monitor.site.web import Web
from pitwatch.monitor.site.zones import AnyZone, LineCrossing
from pitwatch.web.alarms import AlarmList
from pitwatch.web.grouping import gravest, grouped
from pitwatch.web.views import (
    Alarm,
    BoxView,
    BypassView,
    CameraView,
    Found,
    MachineView,
    Picture,
    Room,
    ZoneView,
)

if TYPE_CHECKING:
    from pitwatch.monitor.runtime.books import Books
    from pitwatch.monitor.runtime.camera_watch import CameraWatch
    from pitwatch.monitor.runtime.guard import Guard
    from pitwatch.monitor.runtime.monitor import Monitor


@dataclass(frozen=True)
class Facts:
    web: Web
    state: Path | None  # None, like the site file, for a source given on the command line
    site_file: Path | None
    site_hash: str
    classes: tuple[str, ...]  # the model's


class Desk:
    def __init__(self, monitor: Monitor, alarms: AlarmList) -> None:
        self._monitor, self._alarms = monitor, alarms

    def facts(self) -> Facts:
        setup = self._monitor.setup
        site = setup.site
        classes = tuple(setup.detector.classes)
        return Facts(site.web, site.state, site.origin.path, setup.site_hash, classes)

    def room(self) -> Room:
        site, status = self._monitor.setup.site, self._monitor.status()
        # For a moment in a reload, the site and the status differ in their names.
        cameras = [
            _camera(name, status["cameras"][name], camera.zones)
            for name, camera in site.cameras.items()
            if name in status["cameras"]
        ]
        machines = [
            _machine(name, status["machines"][name], machine.remote_reset)
            for name, machine in site.machines.items()
            if name in status["machines"]
        ]
        faults = [*status["faults"], *([] if status["alive"] else ["hung"])]
        box = BoxView(
            site.mqtt.box if site.mqtt else socket.gethostname(), cameras, machines, faults
        )
        return Room(time.time(), [box], grouped(self._alarms.listed()))

    def cameras(self) -> list[str]:
        return list(self._monitor.cameras.watches)

    def picture(self, camera: str, limit: tuple[int, int] | None) -> Picture | None:
        """The last analysed frame, so that its boxes fit it. None before the first frame."""
        watch = self._watch(camera)
        analysis = watch.state.analysis
        frame = analysis.frame if analysis else watch.newest_frame
        if frame is None:
            return None
        size = min(frame.size, frame.size.fitted_in(Size(*limit))) if limit else frame.size
        age = self._monitor.clock() - analysis.arrived if analysis and watch.is_live else None
        seen = analysis.detections if analysis else Detections.empty()
        found = _in_fractions(seen, frame.size, self._monitor.setup.detector.classes)
        return Picture(camera, size, frame.pixels(size).tobytes(), age, found)

    def acknowledge(self, ids: list[int], by: str) -> None:
        for alarm in self._alarms.acknowledge(ids, by):
            self._note_alarm("acknowledged", f"by {by}: {alarm.rule}", alarm)

    def shelve(self, ids: list[int], minutes: float, reason: str, by: str) -> None:
        for alarm in self._alarms.shelve(ids, minutes, by):
            detail = f"by {by} for {minutes:g} min: {alarm.rule}: {reason}"
            self._note_alarm("shelved", detail, alarm)

    def unshelve(self, ids: list[int], by: str) -> None:
        for alarm in self._alarms.shelve(ids, 0, by):
            self._note_alarm("unshelved", f"by {by}: {alarm.rule}", alarm)

    def reset(self, machine: str, by: str) -> None:
        """Always remote: loopback may be the end of a tunnel."""
        self._guard().reset(machine, by, remote=True)

    def bypass(self, camera: str, zone: str | None, minutes: float, reason: str, by: str) -> None:
        self._guard().bypass(camera, zone, minutes * 60, by, reason)

    def end_bypass(self, camera: str, zone: str | None, by: str) -> None:
        self._guard().end_bypass(camera, zone, by)

    def mark(self, event: int, kind: Literal["false", "missed"], note: str, by: str) -> None:
        self._books().desk.mark(event, kind, by, note)

    def mark_missed(self, camera: str, note: str, by: str) -> None:
        watch = self._watch(camera)
        analysis = watch.state.analysis
        if not (frame := analysis.frame if analysis else watch.newest_frame):
            raise PitwatchError(f"Camera {camera} has given no picture yet.")
        self._books().desk.mark_missed(camera, frame.pixels(), by, note)

    def unmark(self, mark: int, by: str) -> None:
        self._books().desk.unmark(mark, by)

    def reload(self) -> None:
        self._monitor.reload()

    def note(
        self,
        what: str,
        detail: str,
        camera: str | None = None,
        zone: str | None = None,
        machine: str | None = None,
    ) -> None:
        """Put an act in the record."""
        self._monitor.emit(
            Event(
                rule=what,
                state="noted",
                severity="info",
                time=self._monitor.clock(),
                camera=camera,
                zone=zone,
                machine=machine,
                detail=detail,
            )
        )

    def _note_alarm(self, what: str, detail: str, alarm: Alarm) -> None:
        self.note(what, detail, alarm.camera, alarm.zone, alarm.machine)

    def _watch(self, camera: str) -> CameraWatch:
        watches = self._monitor.cameras.watches
        if camera not in watches:
            raise InputError(f"There is no camera '{camera}'. {suggest(camera, watches)}")
        return watches[camera]

    def _books(self) -> Books:
        if self._monitor.books is None:
            raise InputError("This monitor keeps no records.")
        return self._monitor.books

    def _guard(self) -> Guard:
        if self._monitor.guard is None:
            raise InputError("This monitor guards no machine.")
        return self._monitor.guard


def _in_fractions(seen: Detections, size: Size, classes: Sequence[str]) -> list[Found]:
    boxes = (seen.boxes / size.xyxy).astype(float).round(4).tolist()
    return [
        Found(classes[class_id], round(float(score), 2), tuple(box))
        for class_id, score, box in zip(seen.class_ids, seen.scores, boxes, strict=True)
    ]


def _camera(name: str, status: Mapping[str, Any], zones: Mapping[str, AnyZone]) -> CameraView:
    states = status["zones"]
    views = [_zone(key, zone, states[key]) for key, zone in zones.items() if key in states]
    alarm = gravest(zones[key].severity for key in status["alarms"] if key in zones)
    return CameraView(name, status["healthy"], status["faults"], alarm, status["fps"], views)


def _zone(name: str, zone: AnyZone, state: Mapping[str, Any]) -> ZoneView:
    return ZoneView(
        name,
        list(zone.points),
        zone.severity if state["alarm"] else "clear" if state["armed"] else "disarmed",
        list(zone.stops),
        (state["count_in"], state["count_out"]) if isinstance(zone, LineCrossing) else None,
    )


def _machine(name: str, status: Mapping[str, Any], remote_reset: bool) -> MachineView:
    bypasses = [
        BypassView(one["camera"], one["zone"], one["by"], one["reason"], one["seconds_left"])
        for one in status["bypasses"]
    ]
    return MachineView(
        name,
        status["permit"],
        status["stopped_by"],
        status["obstacles"],
        bool(bypasses),
        remote_reset,
        bypasses,
    )
