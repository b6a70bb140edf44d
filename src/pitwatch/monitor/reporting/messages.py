"""The payloads of the retained topics."""

from dataclasses import asdict
from typing import Any

from pitwatch.monitor.reporting.state import BoxState
from pitwatch.monitor.reporting.topics import topic
from pitwatch.monitor.site.records import Mqtt

FORMAT = 1
INTERVAL = 5  # seconds between repeats of the status

Payload = dict[str, Any]


def envelope(settings: Mqtt) -> Payload:
    return {"format": FORMAT, "box": settings.box}


def status_topic(settings: Mqtt) -> str:
    return topic(settings.prefix, settings.box, "status")


def state_messages(settings: Mqtt, state: BoxState) -> dict[str, Payload]:
    """By topic. The status is last, so that what it vouches for is already there."""
    messages: dict[str, Payload] = {}
    for name, camera in state.cameras.items():
        messages[topic(settings.prefix, settings.box, "cameras", name)] = {
            "camera": name,
            "healthy": camera.healthy,
            "faults": list(camera.faults),
            "alarms": [asdict(alarm) for alarm in camera.alarms],
        }
    for name, machine in state.machines.items():
        facts = {"machine": name} | asdict(machine) | {"reasons": list(machine.reasons)}
        messages[topic(settings.prefix, settings.box, "machines", name)] = facts
    messages[status_topic(settings)] = _status(state)
    return {name: envelope(settings) | payload for name, payload in messages.items()}


def offline_status(settings: Mqtt, state: BoxState, reason: str) -> Payload:
    facts = {"online": False, "healthy": False, "faults": [], "reason": reason}
    return envelope(settings) | _status(state) | facts


def _status(state: BoxState) -> Payload:
    return {
        "online": True,
        "interval": INTERVAL,
        "link": state.link,
        "healthy": not state.problems,
        "faults": ["hung"] * (not state.alive) + list(state.faults),
        "cameras": list(state.cameras),
        "machines": list(state.machines),
    }
