"""Camera faults, as pure state machines: frames and time in, events out."""

from pitwatch.monitor.health.camera import CameraHealth
from pitwatch.monitor.health.view import View

__all__ = ["CameraHealth", "View"]
