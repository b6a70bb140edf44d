"""Scripted detections through a camera's rules."""

import numpy as np

from pitwatch.boxes import Detections, Size
from pitwatch.monitor.rules import CameraRules

SIZE = Size(1000, 1000)
CLASSES = ("person", "helmet", "tumble", "climb over", "large coal", "towline", "shearer", "plate")
MIDDLE = ((0.4, 0.4), (0.8, 0.4), (0.8, 0.8), (0.4, 0.8))
INSIDE, OUTSIDE = (500, 500, 560, 700), (100, 100, 160, 300)


def detections(things):
    """`things` are pairs of a class and a box."""
    boxes = np.float32([box for _, box in things]).reshape(-1, 4)
    class_ids = np.int64([CLASSES.index(name) for name, _ in things])
    return Detections(boxes, np.ones(len(things), np.float32), class_ids)


class Stage:
    """One zone, shown scene after scene at a steady frame rate."""

    def __init__(self, zone, rate=10):
        self.rules = CameraRules("camera", {"zone": zone}, CLASSES)
        self.rate, self.frame, self.events, self.signals = rate, 0, [], {}

    def show(self, seconds, *things):
        return self.play([things] * round(seconds * self.rate))

    def play(self, frames):
        for things in frames:
            found = detections(things)
            self.events += self.rules.update(self.time, self.frame, SIZE, found, self.signals)
            self.frame += 1
        return self

    @property
    def time(self):
        return self.frame / self.rate

    @property
    def state(self):
        return self.rules.states["zone"]

    @property
    def alarms(self):
        return [(e.state, round(e.time, 2)) for e in self.events if e.state != "noted"]
