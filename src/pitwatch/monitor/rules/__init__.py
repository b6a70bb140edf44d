"""The safety rules: pure state machines, timed in seconds."""

from pitwatch.monitor.rules.camera import CameraRules, Signals, ZoneState, outlines
from pitwatch.monitor.rules.geometry import found_in

__all__ = ["CameraRules", "Signals", "ZoneState", "found_in", "outlines"]
