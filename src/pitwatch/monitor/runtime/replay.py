"""A recording through a camera's own code: no frame dropped, timed by its timestamps."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from pitwatch.inference import Detector
from pitwatch.monitor.events import Event
from pitwatch.monitor.runtime.analyser import Seen, Shot
from pitwatch.monitor.runtime.camera_watch import CameraWatch
from pitwatch.monitor.runtime.state import Analysis
from pitwatch.monitor.site import Site
from pitwatch.parallel import ordered_map
from pitwatch.video.files import read_frames
from pitwatch.video.frame import Frame


class Step(NamedTuple):
    analysis: Analysis | None  # None in the last step, which closes what still stands
    events: list[Event]  # alarms, which have a zone, and camera faults, which have none


def replay(
    site: Site, name: str, detector: Detector, frames: Iterable[Frame] | None = None
) -> Iterator[Step]:
    """A step for each analysed frame of the camera's file, or of `frames` in its place."""
    events: list[Event] = []
    camera = site.cameras[name]
    watch = CameraWatch(name, camera, detector, lambda _, new: events.extend(new), live=False)
    frames = read_frames(Path(camera.source)) if frames is None else frames
    with closing(play(watch, frames, detector.workers)) as analyses:
        for analysis in analyses:
            yield Step(analysis, events.copy())
            events.clear()
    yield Step(None, events)


def play(watch: CameraWatch, frames: Iterable[Frame], workers: int) -> Generator[Analysis]:
    """Give `watch` every frame, with `workers` detections running ahead, and then finish it."""
    analyser = watch.analyser

    def chosen() -> Iterator[tuple[Frame, Shot | None]]:
        for frame in frames:
            if frame.size != analyser.warm_for:
                analyser.warm_up(frame)
            yield frame, analyser.take(frame, frame.time) if analyser.wants(frame.time) else None

    def look_ahead(choice: tuple[Frame, Shot | None]) -> tuple[Frame, Shot | None, Seen | None]:
        frame, shot = choice
        return frame, shot, analyser.look_ahead(shot) if shot else None

    time = 0.0
    try:
        for frame, shot, ahead in ordered_map(look_ahead, chosen(), workers):
            time = frame.time
            watch.received(frame, time)
            if shot:
                watch.detected(analyser, shot, analyser.detect(shot, ahead), time)
                assert watch.state.analysis
                yield watch.state.analysis
    finally:
        watch.finish(time)
