"""What every rule is given, and the rules that need only this frame and a timer."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from pitwatch.boxes import Bools, Detections, Floats, Size, areas
from pitwatch.monitor.rules.geometry import class_mask, gaps
from pitwatch.monitor.rules.timers import EPSILON, Presence
from pitwatch.monitor.rules.tracking import Tracks
from pitwatch.monitor.site.zones import (
    ClimbingOver,
    Intrusion,
    ObjectInZone,
    ObjectMissing,
    PersonDown,
    TooClose,
)

_GRAZE_SHARE = 0.01  # of the box, or of the zone if that is smaller
_GRAZE_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Scene:
    """One analysed frame."""

    step: float  # the seconds that it accounts for
    size: Size
    detections: Detections
    tracks: Mapping[tuple[str, ...], Tracks]  # by the classes followed
    # What one zone has worked out and the next would too, by the settings that it depends on.
    shared: dict[Hashable, Any] = field(default_factory=dict)


class Judge:
    """Decides, frame by frame, whether one zone's rule is broken. It knows nothing of arming."""

    follows: tuple[str, ...] = ()  # the classes whose tracks it needs
    detected = False  # in the last frame
    occupied = False  # with the delays
    unproven = False  # not occupied, but only for want of time to say so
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


class WarningZone(InZone):
    """An intrusion zone that stops nothing. The corner of a passer-by's box is empty air, so an
    overlap that slight must last a moment to raise the alarm. A stop zone does not wait.
    """

    def __init__(self, zone: Intrusion) -> None:
        super().__init__(zone)
        self._polygon = shapely.Polygon(zone.points)
        self._touched_for = 0.0

    def observe(self, scene: Scene, members: Bools) -> Sequence[str]:
        self.detected = bool(members.any())
        self._touched_for = self._touched_for + scene.step if self.detected else 0.0
        counts = self.detected and (
            self.occupied
            or self._touched_for >= _GRAZE_SECONDS - EPSILON
            or not self._only_grazed(scene.detections.boxes[members] / scene.size.xyxy)
        )
        self.occupied = self._presence.update(counts, scene.step)
        return ()

    def _only_grazed(self, boxes: Floats) -> bool:
        shared = shapely.area(shapely.intersection(self._polygon, shapely.box(*boxes.T)))
        return bool((shared < _GRAZE_SHARE * np.minimum(areas(boxes), self._polygon.area)).all())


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

    unproven = True

    def __init__(self, zone: ObjectMissing) -> None:
        presence = Presence(zone.clear_after, zone.raise_after, present=True)
        super().__init__(presence, f"no {either(zone.classes)} in the zone")

    def observe(self, scene: Scene, members: Bools) -> Sequence[str]:
        self.detected = not members.any()
        self.unproven &= self.detected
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
