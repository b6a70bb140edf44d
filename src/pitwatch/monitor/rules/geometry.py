"""Which detections are in which zones, for all of a camera's zones at once."""

from collections.abc import Collection, Sequence

import numpy as np
import shapely

from pitwatch.boxes import Bools, Detections, Floats, Size
from pitwatch.monitor.site.zones import AnyZone, Intrusion, LineCrossing


def class_mask(wanted: Collection[str], classes: Sequence[str]) -> Bools:
    """A flag for each of the model's `classes`, to be indexed by class ids."""
    folded, known = {name.casefold() for name in wanted}, [name.casefold() for name in classes]
    if missing := folded.difference(known):
        raise ValueError(f"the model lacks the classes {sorted(missing)}")
    return np.array([name in folded for name in known], np.bool_)


def feet(boxes: Floats) -> Floats:
    """The middle of each box's bottom edge."""
    return np.stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]], axis=1)


def gaps(first: Floats, second: Floats) -> Floats:
    """The distance from edge to edge of each pair of boxes, as (n, m); 0 where they touch."""
    across, down = (
        np.maximum(
            first[:, None, axis] - second[None, :, axis + 2],
            second[None, :, axis] - first[:, None, axis + 2],
        ).clip(min=0)
        for axis in (0, 1)
    )
    distances: Floats = np.hypot(across, down)
    return distances


class ZoneMap:
    """Zones as prepared polygons. A line has no inside, so nothing is ever in one."""

    def __init__(self, zones: Sequence[AnyZone], classes: Sequence[str]) -> None:
        shapes = [None if isinstance(z, LineCrossing) else shapely.Polygon(z.points) for z in zones]
        self._polygons = np.array(shapes, object)
        shapely.prepare(self._polygons)
        self._bounds = shapely.bounds(self._polygons).T[:, :, None]  # NaN for a line
        self._by_feet = np.array(
            [isinstance(zone, Intrusion) and zone.judge_by == "feet" for zone in zones], np.bool_
        )
        masks = [class_mask(zone.classes, classes) for zone in zones]
        self._wanted = np.array(masks, np.bool_).reshape(len(zones), len(classes))

    def members(self, size: Size, detections: Detections) -> Bools:
        """For each zone and detection: is it of the zone's classes, and in the zone?"""
        members = self._wanted[:, detections.class_ids]
        if not members.any():
            return members
        boxes = (detections.boxes / size.xyxy.astype(np.float64)).clip(0, 1)
        left, top, right, bottom = self._bounds
        members &= (boxes[:, 0] <= right) & (boxes[:, 2] >= left)
        members &= (boxes[:, 1] <= bottom) & (boxes[:, 3] >= top)

        zones, found = np.nonzero(members & self._by_feet[:, None])
        if len(zones):
            members[zones, found] = shapely.intersects_xy(self._polygons[zones], feet(boxes)[found])
        zones, found = np.nonzero(members & ~self._by_feet[:, None])
        if len(zones):
            shapes = shapely.box(*boxes.T)
            members[zones, found] = shapely.intersects(self._polygons[zones], shapes[found])
        return members


def found_in(
    zone: AnyZone, classes: Sequence[str], size: Size, detections: Detections
) -> Detections:
    """Those of one picture's detections that are of the zone's classes, and in it."""
    return detections[ZoneMap([zone], classes).members(size, detections)[0]]
