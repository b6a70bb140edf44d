import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.errors import PitwatchError
from pitwatch.monitor.events import Event
from pitwatch.web.alarms import AlarmList
from pitwatch.web.grouping import grouped


def event(state="raised", rule="intrusion", **more):
    usual = {"severity": "warning", "camera": "tail", "zone": "belt"}
    return Event(rule=rule, state=state, time=0, **usual | more)


def hearing(*events, clock=lambda: 0):
    alarms = AlarmList(clock)
    for one in events:
        alarms.hear(one)
    return alarms


def ids(alarms):
    return [alarm.id for alarm in alarms.listed()]


def states(alarms):
    return [group.state for group in grouped(alarms.listed())]


def test_a_flapping_alarm_is_one_entry_that_stays_until_acknowledged():
    alarms = hearing(*[event(), event("cleared")] * 500)
    [alarm] = alarms.listed()
    assert (alarm.count, alarm.standing) == (500, False)
    alarms.acknowledge([alarm.id], "ann")
    assert alarms.listed() == []


def test_nobody_acknowledges_a_raising_that_they_have_not_seen():
    alarms = hearing(event())
    seen = ids(alarms)
    alarms.hear(event("cleared"))
    alarms.hear(event())
    with pytest.raises(PitwatchError, match="raised again"):
        alarms.acknowledge(seen, "ann")
    assert states(alarms) == ["unacknowledged"]


def test_a_shelf_covers_later_raisings_and_runs_out():
    now = [0]
    alarms = hearing(event(), clock=lambda: now[0])
    alarms.shelve(ids(alarms), 10, "ann")
    alarms.acknowledge(ids(alarms), "ann")
    alarms.hear(event("cleared"))
    alarms.hear(event())
    alarms.acknowledge(ids(alarms), "ann")
    assert states(alarms) == ["shelved"]
    now[0] = 600
    assert states(alarms) == ["unacknowledged"]


def test_one_cause_is_one_group_and_the_unacknowledged_come_first():
    critical = {"severity": "critical"}
    alarms = hearing(
        *(event(rule="offline", camera=f"camera {n}", zone=None, **critical) for n in range(16)),
        event(rule="stop", camera="camera 3", zone=None, machine="crusher", **critical),
    )
    alarms.acknowledge(ids(alarms), "ann")
    for one in (
        event(zone="walkway"),
        event(rule="stop", machine="conveyor", **critical),
        event(**critical),
        event(rule="bypass"),
        event(zone="gate", severity="info"),
    ):
        alarms.hear(one)
    groups = grouped(alarms.listed())
    assert [(group.state, [alarm.rule for alarm in group.alarms]) for group in groups] == [
        ("unacknowledged", ["intrusion", "stop"]),
        ("unacknowledged", ["intrusion"]),
        ("acknowledged", ["offline"] * 16 + ["stop"]),
    ]


def test_a_stop_is_cleared_without_its_place():
    cleared = event("cleared", "stop", machine="belt", camera=None, zone=None, severity="info")
    [alarm] = hearing(event(rule="stop", machine="belt"), cleared).listed()
    assert not alarm.standing


def test_the_unacknowledged_outlive_a_restart(tmp_path, caplog):
    path, alarms = tmp_path / "alarms.json", hearing(event(zone="answered"))
    alarms.acknowledge(ids(alarms), "ann")
    alarms.hear(event())
    alarms.save(path)
    restarted = AlarmList()
    restarted.load(path)
    assert [(alarm.zone, alarm.standing) for alarm in restarted.listed()] == [("belt", False)]
    path.write_text('{"version": 1, "alarms": [{')
    damaged = AlarmList()
    damaged.load(path)
    assert damaged.listed() == []


@given(st.lists(st.tuples(st.sampled_from(["raised", "cleared", "ack"]), st.sampled_from("abc"))))
def test_an_alarm_is_listed_exactly_while_it_stands_or_waits(steps):
    alarms, standing, waiting = AlarmList(), set(), set()
    for step, zone in steps:
        if step != "ack":
            alarms.hear(event(step, zone=zone))
            standing = standing | {zone} if step == "raised" else standing - {zone}
            waiting |= {zone} if step == "raised" else set()
        elif chosen := [alarm.id for alarm in alarms.listed() if alarm.zone == zone]:
            alarms.acknowledge(chosen, "ann")
            waiting -= {zone}
        assert {alarm.zone for alarm in alarms.listed()} == standing | waiting
        assert states(alarms).count("unacknowledged") == len(waiting)
