"""Telling other systems: MQTT, Prometheus, a health endpoint and systemd's watchdog."""

from pitwatch.monitor.reporting.client import make_client
from pitwatch.monitor.reporting.state import BoxState, CameraState, MachineState, StandingAlarm

__all__ = ["BoxState", "CameraState", "MachineState", "StandingAlarm", "make_client"]
