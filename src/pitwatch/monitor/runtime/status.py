"""One camera's part of the monitor's status."""

from typing import Any

from pitwatch.monitor.runtime.camera_watch import CameraWatch
from pitwatch.monitor.runtime.capture import Capture


def camera_status(watch: CameraWatch, capture: Capture | None, now: float) -> dict[str, Any]:
    """`capture` is None for a file."""
    state, frame, deadline = watch.state, watch.newest_frame, watch.camera.deadline
    zones = watch.analyser.rules.states
    age = now - state.analysis.arrived if capture and state.analysis else None
    return {
        "source": str(capture.camera.source) if capture else watch.camera.source,
        "codec": capture and capture.camera.codec,
        "size": frame and list(frame.size),
        "healthy": state.healthy,
        "faults": sorted(state.faults),
        "problem": watch.connection_problem,
        "fps": 0.0 if age and age > deadline else round(watch.rate, 1),
        "age": age and round(age, 3),
        "delay": watch.delay and round(watch.delay, 3),
        "frames_received": watch.frames_received,
        "frames_analysed": watch.frames_analysed,
        "looks": dict(watch.looks),
        "lighting": str(watch.analyser.light.enhancement),
        "frames_damaged": capture.camera.damaged if capture else 0,
        "alarms": [name for name, zone in zones.items() if zone.alarm],
        "zones": {name: zone._asdict() for name, zone in zones.items()},
    }
