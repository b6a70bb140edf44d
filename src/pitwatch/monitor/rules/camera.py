"""All of one camera's rules: time and detections in, events out."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from pitwatch.boxes import Detections, Size
from pitwatch.drawing.zones import Outline
from pitwatch.monitor.events import Event, State
from pitwatch.monitor.rules.geometry import ZoneMap, class_mask
from pitwatch.monitor.rules.helmets import Helmets
from pitwatch.monitor.rules.judge import (
    InZone,
    Judge,
    LargeInZone,
    Missing,
    Near,
    Scene,
    WarningZone,
)
from pitwatch.monitor.rules.lines import Crossings
from pitwatch.monitor.rules.timers import WatchedTime
from pitwatch.monitor.rules.tracking import Tracker
from pitwatch.monitor.site.zones import (
    AnyZone,
    Intrusion,
    LineCrossing,
    NoHelmet,
    ObjectInZone,
    ObjectMissing,
    TooClose,
)

Signals = Mapping[str, bool | None]  # a signal that is absent or None cannot be read

NO_SIGNALS: Signals = MappingProxyType({})


class ZoneState(NamedTuple):
    detected: bool = False  # the rule's condition held in the last frame, armed or not
    occupied: bool = False  # the same, after `raise_after` and until `clear_after`
    armed: bool = True
    alarm: bool = False  # raised when occupied and armed; it stands for as long as occupied
    count_in: int = 0
    count_out: int = 0
    unproven: bool = False  # an object that should be there has yet to be seen at all


class CameraRules:
    """Not thread-safe, but `states` is a new, unchanging mapping after each call."""

    def __init__(self, camera: str, zones: Mapping[str, AnyZone], classes: Sequence[str]) -> None:
        self._camera = camera
        self._zones = zones
        self._map = ZoneMap(list(zones.values()), classes)
        self._judges = {name: _judge_for(zone, classes) for name, zone in zones.items()}
        followed = {judge.follows for judge in self._judges.values() if judge.follows}
        self._trackers = {names: (Tracker(), class_mask(names, classes)) for names in followed}
        self._watched = WatchedTime()
        self._frame: int | None = None
        self.states: Mapping[str, ZoneState] = dict.fromkeys(zones, ZoneState())

    def update(
        self,
        time: float,
        frame_index: int,
        size: Size,
        detections: Detections,
        signals: Signals = NO_SIGNALS,
    ) -> list[Event]:
        """Judge one analysed frame."""
        self._frame = frame_index
        tracks = {
            names: tracker.update(
                time, detections.boxes, np.flatnonzero(mask[detections.class_ids])
            )
            for names, (tracker, mask) in self._trackers.items()
        }
        scene = Scene(self._watched.step(time), size, detections, tracks)
        members = self._map.members(size, detections)
        notes = [
            self._event(name, "noted", time, note)
            for (name, judge), in_zone in zip(self._judges.items(), members, strict=True)
            for note in judge.observe(scene, in_zone)
        ]
        return self.tick(time, signals) + notes

    def tick(self, time: float, signals: Signals = NO_SIGNALS) -> list[Event]:
        """Apply the signals. With no frame to go on, this may raise an alarm but never clears one.

        Nor does disarming clear one: the belt that an alarm has stopped must not silence it.
        """
        events, states = [], {}
        for name, judge in self._judges.items():
            signal = self._zones[name].armed_by
            reading = None if signal is None else signals.get(signal)
            armed = reading is None or bool(reading)
            stood = self.states[name].alarm
            alarm = judge.occupied and (armed or stood)
            states[name] = ZoneState(
                *(judge.detected, judge.occupied, armed, alarm),
                *(judge.count_in, judge.count_out, judge.unproven),
            )
            if alarm and not stood:
                events.append(self._event(name, "raised", time, judge.cause))
            elif stood and not alarm:
                events.append(self._event(name, "cleared", time, ""))
        self.states = states
        return events

    def finish(self, time: float, reason: str = "monitoring ended") -> list[Event]:
        """Close the alarms that stand, saying why, so that each one raised is cleared once."""
        standing = [name for name, state in self.states.items() if state.alarm]
        self.states = {name: state._replace(alarm=False) for name, state in self.states.items()}
        return [self._event(name, "cleared", time, reason) for name in standing]

    def outlines(self) -> list[Outline]:
        return outlines(self._zones, self.states)

    def _event(self, name: str, state: State, time: float, detail: str) -> Event:
        zone = self._zones[name]
        return Event(
            rule=zone.rule,
            state=state,
            severity="info" if state == "noted" else zone.severity,
            time=time,
            camera=self._camera,
            zone=name,
            frame=self._frame,
            detail=detail,
        )


def outlines(zones: Mapping[str, AnyZone], states: Mapping[str, ZoneState]) -> list[Outline]:
    """The zones as `drawing.zones.draw_zones` takes them."""
    return [_outline(name, zone, states.get(name, ZoneState())) for name, zone in zones.items()]


def _outline(name: str, zone: AnyZone, state: ZoneState) -> Outline:
    word = zone.severity if state.alarm else "clear" if state.armed else "disarmed"
    if isinstance(zone, LineCrossing):
        return Outline(name, zone.oriented, word, f"{state.count_in} in, {state.count_out} out")
    return Outline(name, zone.points, word)


def _judge_for(zone: AnyZone, classes: Sequence[str]) -> Judge:
    match zone:
        case Intrusion(stops=(), judge_by="box"):
            return WarningZone(zone)
        case NoHelmet():
            return Helmets(zone, classes)
        case LineCrossing():
            return Crossings(zone)
        case ObjectInZone():
            return LargeInZone(zone)
        case ObjectMissing():
            return Missing(zone)
        case TooClose():
            return Near(zone, classes)
        case _:
            return InZone(zone)
