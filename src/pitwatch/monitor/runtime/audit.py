"""Replaying footage through the monitor, and scoring its alarms against labels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pitwatch.boxes import Size
from pitwatch.errors import InputError, suggest
from pitwatch.evaluation.alarms import (
    AlarmScore,
    BoxLabels,
    Span,
    TimeLabels,
    Truth,
    read_labels,
    score_alarms,
    truth_from_boxes,
    truth_from_times,
)
from pitwatch.inference import Detector
from pitwatch.monitor.events import Event
from pitwatch.monitor.runtime.replay import replay
from pitwatch.monitor.site import AnyZone, Site
from pitwatch.monitor.site.zones import Intrusion
from pitwatch.progress import track
from pitwatch.video.files import read_frames
from pitwatch.video.frame import Frame


@dataclass(frozen=True)
class Audit:
    camera: str
    zones: Mapping[str, AlarmScore]
    faults: Sequence[Event]  # of the camera; each would have stopped its machines too

    @property
    def total(self) -> AlarmScore:
        return AlarmScore.total(list(self.zones.values()))

    def to_json(self) -> dict[str, Any]:
        zones = {
            name: score.to_json() | {"mistakes": score.mistakes()}
            for name, score in self.zones.items()
        }
        return {
            "camera": self.camera,
            "seconds": round(self.total.seconds, 3),
            **self.total.to_json(),
            "zones": zones,
            "faults": [{"fault": event.rule, "time": event.time} for event in self.faults],
        }


class _Footage:
    """Notes the time of every frame as it passes, whether or not it is then analysed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.times: list[float] = []
        self.size = Size(0, 0)

    def __iter__(self) -> Iterator[Frame]:
        for frame in track(read_frames(self.path), "Replaying frames"):
            self.times.append(frame.time)
            self.size = frame.size
            yield frame

    @property
    def seconds(self) -> float:
        return self.times[-1] * len(self.times) / (len(self.times) - 1)


def audit(
    site: Site,
    detector: Detector,
    labels_path: Path,
    *,
    camera: str | None = None,
    footage: Path | None = None,
    only: Sequence[str] = (),
) -> Audit:
    """Score one camera's zones, all armed, or `only` some. Footage is its source unless given."""
    camera = _choose_camera(site, camera)
    settings = site.cameras[camera]
    if footage is None and not settings.is_file:
        raise InputError(f"The camera '{camera}' is live. Give a recording of it with --footage.")
    labels = read_labels(labels_path)
    zones = _choose_zones(settings.zones, only, labels)

    frames = _Footage(footage or Path(settings.source))
    events = [event for step in replay(site, camera, detector, frames) for event in step.events]
    if len(frames.times) < 2:
        raise InputError(f"{frames.path} holds a single picture. Give a video.")
    if isinstance(labels, BoxLabels):
        labels.check_fits(len(frames.times), frames.size)
    else:
        labels.check_fits(frames.seconds)

    scores = {}
    for name, zone in zones.items():
        truth = _truth(labels, name, zone, frames)
        scores[name] = score_alarms(alarm_spans(events, name), truth, frames.seconds)
    faults = [event for event in events if event.zone is None and event.state == "raised"]
    return Audit(camera, scores, faults)


def alarm_spans(events: Iterable[Event], zone: str) -> list[Span]:
    times = [event.time for event in events if event.zone == zone and event.state != "noted"]
    return [Span(*pair) for pair in zip(times[::2], times[1::2], strict=True)]


def _truth(labels: BoxLabels | TimeLabels, name: str, zone: AnyZone, footage: _Footage) -> Truth:
    if isinstance(labels, TimeLabels):
        spans = [row.span for row in labels.rows if row.is_for(name)]
        return truth_from_times(spans, zone.clear_after, getattr(zone, "raise_after", 0))
    assert isinstance(zone, Intrusion)
    feet = zone.judge_by == "feet"
    return truth_from_boxes(
        labels, zone.points, footage.size, footage.times, feet=feet, gap=zone.clear_after
    )


def _choose_camera(site: Site, name: str | None) -> str:
    if name is None and len(site.cameras) == 1:
        return next(iter(site.cameras))
    if name is None:
        raise InputError(f"Say whose footage it is with --camera. {suggest('', site.cameras)}")
    if name not in site.cameras:
        raise InputError(f"The site has no camera '{name}'. {suggest(name, site.cameras)}")
    return name


def _choose_zones(
    zones: Mapping[str, AnyZone], only: Sequence[str], labels: BoxLabels | TimeLabels
) -> Mapping[str, AnyZone]:
    if not zones:
        raise InputError("That camera has no zones, so it has no alarms to score.")
    for name in only:
        if name not in zones:
            raise InputError(f"The camera has no zone '{name}'. {suggest(name, zones)}")
    chosen = {name: zones[name] for name in only or zones}
    if isinstance(labels, BoxLabels):
        intrusions = {name: zone for name, zone in chosen.items() if isinstance(zone, Intrusion)}
        if not intrusions or (only and intrusions != chosen):
            raise InputError(
                "MOT boxes can score intrusion zones only. "
                "For another rule, give a list of start and end times."
            )
        return intrusions
    for row in labels.rows:
        if row.zone is None and len(chosen) > 1:
            raise InputError(
                f"{labels.path} does not say which zone its times are for. Give it the header "
                f"start,end,zone, or name one with --only. {suggest('', chosen)}"
            )
        if row.zone and not any(map(row.is_for, zones)):
            raise InputError(
                f"{labels.path}, line {row.line}: the camera has no zone {row.zone!r}. "
                f"{suggest(row.zone, zones)}"
            )
    return chosen
