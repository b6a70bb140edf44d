"""From one camera's frames to its alarms. Live cameras and files both pass through here."""

from pitwatch.boxes import Detections, Size
from pitwatch.inference import Detector
from pitwatch.monitor.events import Event
from pitwatch.monitor.rules import CameraRules, Signals
from pitwatch.monitor.runtime.state import Analysis
from pitwatch.monitor.site import Camera
from pitwatch.video.frame import Frame

_EARLY = 0.25  # of the period: timestamps jitter, and a frame just short of due is the best one


class Analyser:
    """Three steps, each called in frame order: `wants`, `detect` and `judge`.

    Only `detect` is slow, and only it may run for several frames at once. What is looked at, and
    how, is decided here and nowhere else.
    """

    def __init__(self, name: str, camera: Camera, detector: Detector) -> None:
        self.detector = detector
        self.rules = CameraRules(name, camera.zones, detector.classes)
        self.warm_for: Size | None = None
        self._period = 1 / camera.fps if camera.fps else 0.0
        self._due = float("-inf")

    def wants(self, time: float) -> bool:
        """Whether the frame at this time is to be analysed."""
        if time < self._due - _EARLY * self._period:
            return False
        behind = time - self._due >= self._period
        self._due = (time if behind else self._due) + self._period
        return True

    def warm_up(self, frame: Frame) -> None:
        """Compile for frames like this one, and get the slow first call over with."""
        self.detector.warm_up(frame.size)
        self.detect(frame)
        self.warm_for = frame.size

    def detect(self, frame: Frame) -> Detections:
        return self.detector(frame)

    def judge(
        self, frame: Frame, time: float, detections: Detections, signals: Signals
    ) -> tuple[Analysis, list[Event]]:
        events = self.rules.update(time, frame.index, frame.size, detections, signals)
        return Analysis(frame, time, detections, self.rules.states), events
