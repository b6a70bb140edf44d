"""The interlock's rules, one example each. test_any_order.py tries them in every order."""

import pytest

from pitwatch.errors import InputError
from pitwatch.monitor.interlock.permit import Interlock
from pitwatch.monitor.interlock.places import Place, Plan, Sighting

BELT, DRUM = Place("tail", "belt"), Place("head", "drum")
PLAN = Plan({"conveyor": [BELT, DRUM]}, {BELT: "a", DRUM: "a"}, {"tail": 1, "head": 1})


class Mine:
    def __init__(self):
        self.events, self.now = [], 0.0
        self.interlock = Interlock(self.events.append)
        self.interlock.configure(PLAN, 0)
        for place in (BELT, DRUM):
            self.interlock.health(place.camera, frozenset(), True, 0)
            self.interlock.proved(place, "a", "proved", 0)

    def run(self, seconds, watched=(BELT, DRUM), occupied=()):
        for _ in range(round(seconds * 8)):
            self.now += 1 / 8
            for place in watched:
                sighting = Sighting(place in occupied, place in occupied)
                self.interlock.analysed(place.camera, self.now, {place.zone: sighting}, self.now)
            self.interlock.polled("conveyor", None, self.now)
        return self.interlock.verdict("conveyor", self.now)

    def reset(self):
        return self.interlock.reset("conveyor", "operator", self.now)


@pytest.fixture
def running():
    mine = Mine()
    assert not mine.run(4).permit
    assert mine.reset() == []
    mine.events.clear()
    return mine


def test_a_stop_holds_until_a_reset_after_three_clear_seconds(running):
    assert not running.run(0.125, occupied=[BELT]).permit
    running.run(2.5)
    assert running.reset() == ["zone belt of camera tail has not been seen clear for 3 s"]
    assert not running.run(10).permit, "a refused reset must not take effect later"
    running.reset()
    assert running.run(1).permit
    assert [(event.rule, event.state) for event in running.events] == [
        ("stop", "raised"),
        ("reset_refused", "noted"),
        ("reset", "noted"),
        ("stop", "cleared"),
    ]
    stop = running.events[0]
    assert (stop.machine, stop.camera, stop.zone) == ("conveyor", "tail", "belt")


def test_the_heartbeat_needs_fresh_analysis_from_every_camera(running):
    assert running.run(1).beats < running.run(1).beats
    assert running.run(1.25, [BELT]).beats == running.run(5, [BELT]).beats
    assert running.run(1, []).beats < running.run(1).beats


def test_the_same_frame_again_is_no_beat(running):
    before = running.run(1).beats
    running.interlock.analysed("tail", running.now, {"belt": Sighting(False, False)}, running.now)
    assert running.run(0).beats == before


def test_a_frame_out_of_order_can_stop_but_cannot_clear(running):
    running.interlock.analysed("tail", running.now - 1, {"belt": Sighting(True, True)}, running.now)
    running.interlock.analysed("tail", running.now, {"belt": Sighting(False, False)}, running.now)
    assert running.reset() == ["zone belt of camera tail is occupied"]


def test_a_pause_that_trips_the_watchdog_is_latched_though_the_deadline_allows_it(running):
    running.interlock.configure(PLAN._replace(deadlines={"tail": 1.5, "head": 1.5}), running.now)
    assert running.run(1, []).permit
    assert not running.run(0.125, []).permit
    assert "heartbeat" in running.events[0].detail


def test_a_frame_that_leaves_out_a_stop_zone_counts_for_nothing(running):
    assert not running.run(1.25, [Place("tail", "other"), DRUM]).permit


def test_bypassed_cameras_keep_the_watchdog_fed_until_the_bypass_ends(running):
    for camera in ("tail", "head"):
        running.interlock.bypass(Place(camera), 10, "fitter", "new cable", running.now)
    first, second = running.run(4, []), running.run(4, [])
    assert (second.permit, second.bypassed) == (True, True)
    assert second.beats > first.beats
    ended = running.run(2, [])
    assert (ended.permit, ended.bypassed) == (False, False)
    assert running.run(2, []).beats == ended.beats
    assert running.events[0].detail == "by fitter for 0.167 min: new cable"


@pytest.mark.parametrize(
    ("place", "seconds", "by", "reason", "message"),
    [
        (BELT, 8 * 3600 + 1, "fitter", "repair", "one shift"),
        (BELT, float("nan"), "fitter", "repair", "one shift"),
        (BELT, 0, "fitter", "repair", "more than 0"),
        (BELT, 60, " ", "repair", "Give a name"),
        (BELT, 60, "fitter", "", "Give a reason"),
        (BELT, 60, "fitter", "\x1b[2J", "printable"),
        (Place("tial"), 60, "fitter", "repair", "Did you mean 'tail'"),
        (Place("tail", "blet"), 60, "fitter", "repair", "Did you mean 'belt'"),
    ],
)
def test_a_bad_bypass_is_refused(running, place, seconds, by, reason, message):
    with pytest.raises(InputError, match=message):
        running.interlock.bypass(place, seconds, by, reason, running.now)
    assert not running.run(0).bypassed


def test_a_proof_that_is_not_renewed_runs_out(running):
    assert running.run(65).permit
    assert not running.run(2).permit


def test_a_machine_with_no_stop_zone_is_refused(running):
    with pytest.raises(ValueError, match="no stop zone"):
        running.interlock.configure(PLAN._replace(machines={"conveyor": []}), running.now)
