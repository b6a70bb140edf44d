"""From labels to the times when a zone must alarm, and when it may."""

from collections.abc import Iterable, Sequence

import numpy as np
import shapely

from pitwatch.boxes import Ints, Size
from pitwatch.evaluation.alarms.labels import BoxLabels
from pitwatch.evaluation.alarms.scoring import EPSILON, Span, Truth, close_gaps

MARGIN_PIXELS = 10.0  # neither a label's edge nor a detection's is surer than this
LEAST_SECONDS = 1.0
TYPED_SLACK = 1.0  # people note times to the second


def truth_from_times(spans: Iterable[Span], gap: float = 2.0, late: float = 0.0) -> Truth:
    """`late` is how long the rule is set to wait before it raises an alarm."""
    incidents = close_gaps(spans, gap)
    widened = (Span(start - TYPED_SLACK, end + TYPED_SLACK + late) for start, end in incidents)
    return Truth(incidents, incidents, close_gaps(widened, 0), TYPED_SLACK + late)


def truth_from_boxes(
    labels: BoxLabels,
    points: Sequence[tuple[float, float]],
    size: Size,
    times: Sequence[float],
    *,
    feet: bool = False,
    gap: float = 2.0,
) -> Truth:
    """An incident is a counted box 10 px deep in the zone for a second, with gaps closed.

    An alarm is excused while any box is within 10 px. `times` has the time of every frame.
    """
    zone = shapely.Polygon(np.array(points) * size)
    core, surround = _core(zone), zone.buffer(MARGIN_PIXELS)
    boxes, bounds = labels.boxes.clip(0, size.xyxy), np.array(surround.bounds)
    # Making a shape of every box, for each of many zones, would be most of the work.
    close = ((boxes[:, :2] <= bounds[2:]) & (boxes[:, 2:] >= bounds[:2])).all(axis=1)
    frames, (left, top, right, bottom) = labels.frames[close], boxes[close].T
    shapes = (
        shapely.points((left + right) / 2, bottom)
        if feet
        else shapely.box(left, top, right, bottom)
    )
    shapely.prepare([core, zone, surround])
    deep = frames[shapely.intersects(core, shapes) & labels.counted[close]]
    touching = frames[shapely.intersects(zone, shapes)]
    near = frames[shapely.intersects(surround, shapes)]

    period = float(np.median(np.diff(times))) if len(times) > 1 else 0.0
    incidents = [
        span
        for span in close_gaps(_runs(deep, times), gap)
        if span.end - span.start + period >= LEAST_SECONDS - EPSILON
    ]
    return Truth(incidents, close_gaps(_runs(touching, times), gap), _runs(near, times))


def _core(zone: shapely.Polygon) -> shapely.Geometry:
    """What lies deep in the zone. A thin zone keeps its middle, or it could never miss anyone."""
    half_width = shapely.maximum_inscribed_circle(zone).length
    return zone.buffer(-min(MARGIN_PIXELS, half_width / 2))


def _runs(frames: Ints, times: Sequence[float]) -> list[Span]:
    frames = np.unique(frames)
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
    return [Span(times[run[0]], times[run[-1]]) for run in runs if len(run)]
