"""Simulated boxes, which publish what real ones do."""

import json
import time

from pitwatch.monitor.records import iso_time
from pitwatch.monitor.reporting import BoxState, CameraState, MachineState, StandingAlarm
from pitwatch.monitor.reporting.messages import state_messages
from pitwatch.monitor.site.records import Mqtt


def box_messages(name, cameras=16, alarm=None, link=None):
    """Payloads by topic. `alarm` names a zone of the first camera that has stopped the machine."""
    now = iso_time(time.time())
    standing = (StandingAlarm("intrusion", alarm, "critical", "person in the zone", now),)
    states = {
        f"camera {number}": CameraState(healthy=True, alarms=standing * bool(alarm and not number))
        for number in range(cameras)
    }
    reasons = (f"zone {alarm} of camera camera 0 is occupied",) if alarm else ()
    machine = MachineState(permit=not alarm, connected=True, reasons=reasons)
    state = BoxState(alive=True, cameras=states, machines={"conveyor": machine}, link=link)
    messages = state_messages(Mqtt(host="127.0.0.1", box=name), state)
    return {topic: json.dumps(one | {"wall_time": now}).encode() for topic, one in messages.items()}
