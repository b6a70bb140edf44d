"""From one camera's frames to its alarms. Live cameras and files both pass through here."""

from collections.abc import Callable
from dataclasses import dataclass

from pitwatch.boxes import Detections, Size
from pitwatch.images import Image, Picture
from pitwatch.inference import Detector
from pitwatch.inference.lighting.camera import CameraLight
from pitwatch.monitor.events import Event
from pitwatch.monitor.health.thumbnails import THUMBNAIL
from pitwatch.monitor.interlock.guards import CLEAR_FOR
from pitwatch.monitor.rules import CameraRules, Signals
from pitwatch.monitor.rules.geometry import class_mask
from pitwatch.monitor.runtime.attention import Attention, Beat, Look
from pitwatch.monitor.runtime.state import Analysis
from pitwatch.monitor.runtime.stillness import Stillness
from pitwatch.monitor.runtime.window import Window
from pitwatch.monitor.site import Camera
from pitwatch.video.frame import Frame

_EARLY = 0.25  # of the period: timestamps jitter, and a frame just short of due is the best one
_GLIMPSE = 0.5  # of the least score: enough to keep looking, though not to raise an alarm
_PRESENT_FOR = 2.0  # seconds, at least
_CELL = 4  # the most pixels of the network's input, along a side, in one of the thumbnail

Enhance = Callable[[Picture], Picture]
Seen = tuple[Look, Detections]


@dataclass(frozen=True, eq=False)
class Shot:
    """A frame that is to be analysed, with all that had to be settled in frame order."""

    frame: Frame
    time: float
    enhance: Enhance  # its first call may run the lighting head
    thumbnail: Image
    beat: int
    begins_beat: bool
    attention: Attention  # for frames of its size


class Analyser:
    """What is looked at, and how, is decided here and nowhere else.

    The thread that reads the camera calls `wants` and `take`. Then come `detect`, which is the slow
    step, and `judge`: from any thread, but for one frame at a time and in order.
    """

    def __init__(self, name: str, camera: Camera, detector: Detector) -> None:
        self.detector = detector
        self.rules = CameraRules(name, camera.zones, detector.classes)
        self.light = CameraLight(name, detector, camera.lighting_asked)
        self.warm_for: Size | None = None
        self._camera = camera
        self._watched = class_mask(camera.classes() or detector.classes, detector.classes)
        self._period = 1 / camera.fps if camera.fps else 0.0
        self._due = float("-inf")
        self._beat = Beat(camera.guards_machine)
        self._enhance: Enhance | None = None
        self._attention = Attention(None, None, 0)
        self._thumbnail = THUMBNAIL

    def wants(self, time: float) -> bool:
        """Whether the frame at this time is to be analysed."""
        if time < self._due - _EARLY * self._period:
            return False
        behind = time - self._due >= self._period
        self._due = (time if behind else self._due) + self._period
        return True

    def warm_up(self, frame: Frame) -> None:
        """Compile for frames like this one, and get the slow first calls over with."""
        self.warm_for = None
        camera, detector = self._camera, self.detector
        whole = detector.letterbox(frame.size)
        zones = camera.zones.values() if camera.crop else ()
        window = Window.fit(zones, whole, detector.info.stride)
        for letterbox in (whole, window.letterbox) if window else (whole,):
            detector.engine.prepare(letterbox.padded)
            detector.look(frame, letterbox, detector.conf)
        self.light.warm_up(frame)
        stillness = Stillness(allows_belts=not camera.guards_machine) if camera.skip_still else None
        self._attention = Attention(window, stillness, _present_for(camera))
        cells = (side // _CELL for side in whole.scaled)
        self._thumbnail = Size(*map(max, THUMBNAIL, cells, strict=True)).rounded_up(4)
        self.warm_for = frame.size

    def take(self, frame: Frame, time: float) -> Shot:
        """For a wanted frame of the size that it is warm for."""
        before, self._enhance = self._enhance, self.light.follow(frame, time)
        begins = self._beat.advance(time, at_once=self._enhance is not before)
        thumbnail, beat = frame.thumbnail(self._thumbnail), self._beat.count
        return Shot(frame, time, self._enhance, thumbnail, beat, begins, self._attention)

    def look_ahead(self, shot: Shot) -> Seen:
        """Do what `detect` will probably need done, for any number of frames at once."""
        return self.look(shot, shot.attention.guess(shot.time, shot.begins_beat))

    def detect(self, shot: Shot, ahead: Seen | None = None) -> Seen:
        """The result is the same with `ahead` as without."""
        attention = shot.attention
        look = attention.choose(shot.time, shot.beat, shot.thumbnail)
        if look == "none":
            return look, Detections.empty()
        try:
            look, found = ahead if ahead and ahead[0] == look else self.look(shot, look)
            watched = self._watched[found.class_ids]
            needs_whole = attention.needs_whole(shot.time, found.boxes[watched])
            if needs_whole and look == "window":
                look, found = self.look(shot, "whole")
        except Exception:
            attention.failed()
            raise
        if attention.window and look == "whole" and not needs_whole:
            found = found[attention.window.holds(found.boxes)]  # or the rest would blink
        anyone = needs_whole or bool(self._watched[found.class_ids].any())
        attention.saw(shot.time, shot.beat, shot.thumbnail, anyone)
        return look, found[found.scores >= self.detector.conf]

    def judge(self, shot: Shot, seen: Seen, signals: Signals) -> tuple[Analysis, list[Event]]:
        frame, found = shot.frame, seen[1]
        events = self.rules.update(shot.time, frame.index, frame.size, found, signals)
        return Analysis(frame, shot.time, found, self.rules.states, shot.enhance), events

    def look(self, shot: Shot, look: Look) -> Seen:
        """One run of the network, which changes nothing here. Glimpses are still in it."""
        if look == "none":
            return look, Detections.empty()
        detector, window = self.detector, shot.attention.window
        whole = detector.letterbox(shot.frame.size)
        letterbox = window.letterbox if window and look == "window" else whole
        return look, detector.look(shot.enhance(shot.frame), letterbox, _GLIMPSE * detector.conf)


def _present_for(camera: Camera) -> float:
    """Every frame that goes to clear an alarm, or to allow a reset, is really looked at."""
    least = CLEAR_FOR if camera.guards_machine else _PRESENT_FOR
    return max([least, *(zone.clear_after for zone in camera.zones.values())])
