"""A recording through a camera's own code: no frame dropped, timed by its timestamps."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from pitwatch.boxes import Detections
from pitwatch.inference import Detector
from pitwatch.monitor.events import Event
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

    def chosen() -> Iterator[tuple[Frame, bool]]:
        size = None
        for frame in frames:
            if frame.size != size:
                analyser.detector.warm_up(size := frame.size)
            yield frame, analyser.wants(frame.time)

    def detect(choice: tuple[Frame, bool]) -> tuple[Frame, Detections | None]:
        frame, wanted = choice
        return frame, analyser.detect(frame) if wanted else None

    time = 0.0
    try:
        for frame, found in ordered_map(detect, chosen(), workers):
            time = frame.time
            watch.received(frame, time)
            if found is not None:
                watch.detected(analyser, frame, time, found, time)
                assert watch.state.analysis
                yield watch.state.analysis
    finally:
        watch.finish(time)
