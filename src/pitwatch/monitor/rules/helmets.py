"""The no-helmet rule: who wears one in this frame, and who has gone without for too long."""

from collections.abc import Sequence

import numpy as np

from pitwatch.boxes import Bools, Floats, Size
from pitwatch.monitor.rules.geometry import class_mask
from pitwatch.monitor.rules.judge import Judge, Scene, either
from pitwatch.monitor.rules.timers import EPSILON, Presence
from pitwatch.monitor.site.zones import NoHelmet

_HEAD_SHARE = 0.25  # of a person's box, from its top: a helmet lower down is being carried
_EDGE = 0.01  # of the frame: a box this near its top or side may have lost its head
# A detector misses helmets far more often than it invents them.
_WORN_WEIGHT = 4.0


def heads(people: Floats, helmets: Floats, size: Size, min_head: float) -> tuple[Bools, Bools]:
    """Who surely wears a helmet, and who surely does not. The others are unknown."""
    left, top, right, bottom = people.T[:, :, None]
    width, height = right - left, bottom - top
    x, y = (helmets[:, :2] + helmets[:, 2:]).T / 2
    helmet_size = (helmets[:, 2:] - helmets[:, :2]).max(axis=1)

    upon = (x >= left) & (x <= right) & (y >= top - helmet_size / 2) & (y <= bottom)
    on_head = upon & (y <= top + np.maximum(_HEAD_SHARE * height, 0.75 * helmet_size))
    worn = np.zeros(len(people), np.bool_)
    if on_head.any():
        distances = np.where(on_head, np.hypot(x - (left + right) / 2, y - top), np.inf)
        worn[distances.argmin(axis=0)[on_head.any(axis=0)]] = True

    # A neighbour's helmet may hide this head, and the head of someone lying may be anywhere.
    perhaps_worn = (on_head | (upon & (width > height))).any(axis=1)
    head_size = np.maximum(np.maximum(width, height) / 7.5, np.minimum(width, height) / 3)
    in_frame = (top > _EDGE * size.height) & (left > _EDGE * size.width)
    in_frame &= right < (1 - _EDGE) * size.width
    return worn, ~perhaps_worn & (in_frame & (head_size >= min_head))[:, 0]


class Helmets(Judge):
    def __init__(self, zone: NoHelmet, classes: Sequence[str]) -> None:
        cause = f"{either(zone.classes)} with no {either(zone.helmet)}"
        super().__init__(Presence(0, zone.clear_after), cause)
        self.follows = zone.classes
        self._zone = zone
        self._is_helmet = class_mask(zone.helmet, classes)
        self._bare_seconds = np.zeros(0)
        self._offending = np.zeros(0, np.bool_)

    def observe(self, scene: Scene, members: Bools) -> Sequence[str]:
        tracks = scene.tracks[self.follows]
        self._bare_seconds = tracks.carry(self._bare_seconds, 0)
        self._offending = tracks.carry(self._offending, False)
        inside = members[tracks.found]
        if not inside.any():
            self._settle(False, scene)
            return ()

        worn, bare = self._heads(scene)
        bare = bare & inside
        seen = slice(len(inside))
        is_new = tracks.previous[seen] < 0
        seconds, offending = self._bare_seconds[seen], self._offending[seen]  # views
        seconds += scene.step * ~is_new * (bare - _WORN_WEIGHT * worn)
        seconds.clip(0, self._zone.raise_after, out=seconds)
        offending |= bare & (seconds >= self._zone.raise_after - EPSILON)
        # A new bare head during an alarm is likely the same one, whose track was lost.
        offending |= bare & is_new & self.occupied
        offending &= ~(worn & (seconds <= EPSILON))
        self._settle(bool((offending & inside).any()), scene)
        return ()

    def _heads(self, scene: Scene) -> tuple[Bools, Bools]:
        key = (heads, self.follows, self._zone.helmet, self._zone.min_head)
        if key not in scene.shared:
            people = scene.detections.boxes[scene.tracks[self.follows].found]
            helmets = scene.detections.boxes[self._is_helmet[scene.detections.class_ids]]
            scene.shared[key] = heads(people, helmets, scene.size, self._zone.min_head)
        worn, bare = scene.shared[key]
        return worn, bare
