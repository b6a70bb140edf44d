"""What every rule is given, and the rules that need only this frame and a timer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pitwatch.boxes import Bools, Detections, Size
from pitwatch.monitor.rules.geometry import class_mask, gaps
from pitwatch.monitor.rules.timers import Presence
from pitwatch.monitor.rules.tracking import Tracks
from pitwatch.monitor.site.zones import (
    ClimbingOver,
    Intrusion,
    ObjectInZone,
    ObjectMissing,
    PersonDown,
    TooClose,
)


@dataclass(frozen=True, eq=False)
class Scene:
    """One analysed frame."""

    step: float  # the seconds that it accounts for
    size: Size
    detections: Detections
    tracks: Mapping[tuple[str, ...], Tracks]  # by the classes followed


class Judge:
    """Decides, frame by frame, whether one zone's rule is broken. It knows nothing of arming."""

    follows: tuple[str, ...] = ()  # the classes whose tracks it needs
    detected = False  # in the last frame
    occupied = False  # with the delays
    count_in = count_out = 0

    def __init__(self, presence: Presence, cause: str) -> None:
        self._presence = presence
        self.cause = cause

    def observe(self, scene: Scene, members: Bools) -> Sequence[str]:
        """Take in a frame, of whose detections `members` are in the zone. Returns what to note."""
        self._settle(bool(members.any()), scene)
        return ()

    def _settle(self, detected: bool, scene: Scene) -> None:
        self.detected = detected
        self.occupied = self._presence.update(detected, scene.step)


def either(classes: Sequence[str]) -> str:
    return " or ".join(classes)


class InZone(Judge):
    def __init__(self, zone: Intrusion | PersonDown | ClimbingOver | ObjectInZone) -> None:
        presence = Presence(zone.raise_after, zone.clear_after)
        super().__init__(presence, f"{either(zone.classes)} in the zone")


class LargeInZone(InZone):
    def __init__(self, zone: ObjectInZone) -> None:
        super().__init__(zone)
        self._min_size = zone.min_size

    def observe(self, scene: Scene, members: Bools) -> Sequence[str]:
        boxes = scene.detections.boxes[members]
        sides = boxes[:, 2:] - boxes[:, :2]
        self._settle(bool((sides >= self._min_size * scene.size.width).any()), scene)
        return ()


class Missing(Judge):
    """It times the object's presence, so that one which is only seen now and then is not missed."""

    def __init__(self, zone: ObjectMissing) -> None:
        presence = Presence(zone.clear_after, zone.raise_after, present=True)
        super().__init__(presence, f"no {either(zone.classes)} in the zone")

    def observe(self, scene: Scene, members: Bools) -> Sequence[str]:
        self.detected = not members.any()
        self.occupied = not self._presence.update(not self.detected, scene.step)
        return ()


class Near(Judge):
    def __init__(self, zone: TooClose, classes: Sequence[str]) -> None:
        presence = Presence(zone.raise_after, zone.clear_after)
        super().__init__(presence, f"{either(zone.classes)} too close to {either(zone.to)}")
        self._is_hazard = class_mask(zone.to, classes)
        self._distance = zone.distance

    def observe(self, scene: Scene, members: Bools) -> Sequence[str]:
        boxes = scene.detections.boxes
        subjects = np.flatnonzero(members)
        hazards = np.flatnonzero(self._is_hazard[scene.detections.class_ids])
        near = gaps(boxes[subjects], boxes[hazards]) <= self._distance * scene.size.width
        self._settle(bool((near & (subjects[:, None] != hazards)).any()), scene)
        return ()
