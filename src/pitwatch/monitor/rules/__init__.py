"""The safety rules: pure state machines, timed in seconds."""

from pitwatch.monitor.rules.camera import CameraRules, Signals, ZoneState, outlines
from pitwatch.monitor.rules.geometry import detects

__all__ = ["CameraRules", "Signals", "ZoneState", "detects", "outlines"]
