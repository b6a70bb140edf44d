import threading

from pitwatch.monitor.events import Event
from pitwatch.monitor.runtime.event_log import growing_log, readable_line
from pitwatch.monitor.runtime.outlet import Outlet
from tests.support.rtsp import wait_for

EVENT = Event(rule="intrusion", state="raised", severity="critical", time=1.5, camera="机尾")


def test_a_live_log_survives_half_a_line_and_rotation(tmp_path):
    path = tmp_path / "events.jsonl"
    path.write_text('{"whole": 1}\n{"half')
    write = growing_log(path, lambda: "noon")
    write(EVENT)
    rotated = path.rename(tmp_path / "old").read_text(encoding="utf-8").splitlines()
    write(EVENT)
    assert rotated[:2] == ['{"whole": 1}', '{"half']
    assert rotated[2].startswith('{"camera": "机尾", "rule": "intrusion", "zone": null')
    assert path.read_text(encoding="utf-8").splitlines() == rotated[2:]


def test_text_cannot_forge_a_line_or_steer_the_terminal():
    event = Event(rule="bypass", state="noted", severity="info", time=0, detail="a\nb\x1b[2J")
    assert readable_line(event).endswith("bypass: a b [2J")


def test_a_stuck_listener_costs_its_own_items_and_nothing_else():
    taken, released = [], threading.Event()
    outlet = Outlet(lambda item: (taken.append(item), released.wait()), "stuck", limit=3)
    outlet.put(0)
    wait_for(lambda: taken)
    for item in range(1, 10):
        outlet.put(item)
    released.set()
    outlet.close(None)
    assert (taken, outlet.dropped) == ([0, 1, 2, 3], 6)


def test_a_listener_that_fails_is_tried_again():
    taken = []
    outlet = Outlet(lambda item: taken.append(1 / item), "failing", limit=9)
    for item in (1, 0, 0, 2):
        outlet.put(item)
    outlet.close(None)
    assert taken == [1, 0.5]
