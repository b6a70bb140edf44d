"""One camera's enhancement through time: chosen once, and again when the light stays changed."""

import logging
import threading

import cv2
import numpy as np

from pitwatch.boxes import Floats, Size
from pitwatch.images import Picture
from pitwatch.inference.detector import Detector
from pitwatch.inference.lighting.choice import choose, setting_for, warm_up
from pitwatch.inference.lighting.enhancement import OFF, Enhancement, Setting

log = logging.getLogger(__name__)

HOLD_SECONDS = 15.0  # longer than a passing lamp
_CHECK_SECONDS = 1.0
_LONGEST_GAP = 5.0  # with no frame for longer, nothing is known to have stayed
_CHANGE = 1.5  # times brighter or darker
_NOISE = 4.0  # grey levels, so that black does not double by a level
_THUMBNAIL = Size(64, 36)
_SHADOWS_MIDDLE_HIGHLIGHTS = (20, 50, 80)  # percentiles, which one person hardly moves


def light_of(picture: Picture) -> Floats:
    luma = cv2.cvtColor(picture.pixels(_THUMBNAIL), cv2.COLOR_BGR2GRAY)
    return np.asarray(np.percentile(luma, _SHADOWS_MIDDLE_HIGHLIGHTS) + _NOISE, np.float32)


def _differ(light: Floats, other: Floats) -> bool:
    return bool(np.maximum(light / other, other / light).max() > _CHANGE)


class LightChanges:
    """Pure: times and light in; out, whether the light has settled somewhere new."""

    def __init__(self) -> None:
        self._chosen_in: Floats | None = None
        self._new: tuple[float, Floats] | None = None  # since when, and what
        self._checked = float("-inf")

    def is_due(self, time: float) -> bool:
        return not 0 <= time - self._checked < _CHECK_SECONDS

    def has_settled(self, time: float, light: Floats) -> bool:
        unbroken = 0 <= time - self._checked <= _LONGEST_GAP
        self._checked = time
        if self._chosen_in is not None:
            if not _differ(light, self._chosen_in):
                self._new = None
                return False
            if not self._new or not unbroken or _differ(light, self._new[1]):
                self._new = time, light
            if time - self._new[0] < HOLD_SECONDS:
                return False
        self._chosen_in, self._new = light, None
        return True


class _Choice:
    """Made by the first thread that needs it, so the thread that reads the camera never waits."""

    def __init__(self, name: str, detector: Detector, picture: Picture) -> None:
        self.made: Enhancement | None = None
        self._name, self._detector, self._pictures = name, detector, [picture]
        self._lock = threading.Lock()

    def __call__(self, picture: Picture) -> Picture:
        with self._lock:
            if self.made is None:
                self.made = choose(self._detector, self._pictures)
                self._pictures.clear()
                log.info("%s: the lighting is set to %s.", self._name, self.made)
        return self.made(picture)


class CameraLight:
    """`asked` is the user's setting, or None for the model's default."""

    def __init__(self, name: str, detector: Detector, asked: Setting | None = None) -> None:
        self._name, self._detector = name, detector
        setting = setting_for(detector.info, asked)
        self._changes = LightChanges() if setting == "auto" else None
        self._enhance: Enhancement | _Choice = OFF if setting == "auto" else setting

    @property
    def enhancement(self) -> Enhancement:
        """The one in use."""
        enhance = self._enhance
        return (enhance.made or OFF) if isinstance(enhance, _Choice) else enhance

    def warm_up(self, frame: Picture) -> None:
        """Compile the head now, so that no later choice holds up a frame."""
        if self._changes:
            warm_up(self._detector, frame)

    def follow(self, frame: Picture, time: float) -> Enhancement | _Choice:
        """What enhances this frame, or any part of it: `detector(enhance(picture))`.

        Call this in frame order; it is quick. Any thread may use the result, at any time.
        """
        changes = self._changes
        if changes and changes.is_due(time) and changes.has_settled(time, light_of(frame)):
            self._enhance = _Choice(self._name, self._detector, frame)
        return self._enhance
