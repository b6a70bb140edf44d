import pytest

from pitwatch.monitor.events import Event
from pitwatch.monitor.rules import CameraRules, found_in
from pitwatch.monitor.site.zones import Intrusion
from tests.support.staging import CLASSES, INSIDE, MIDDLE, OUTSIDE, SIZE, Stage, detections

PERSON = ("person", INSIDE)


def stage(rate=10, **settings):
    return Stage(Intrusion(**{"points": MIDDLE} | settings), rate)


def test_the_first_detection_raises_and_two_empty_seconds_clear():
    shown = stage().show(1).show(1, PERSON).show(5)
    about = {"rule": "intrusion", "severity": "warning", "camera": "camera", "zone": "zone"}
    assert shown.events == [
        Event(state="raised", time=1.0, frame=10, detail="person in the zone", **about),
        Event(state="cleared", time=3.9, frame=39, **about),
    ]


@pytest.mark.parametrize("stops", [(), ("belt",)])
def test_a_box_one_pixel_over_the_edge_counts_at_once(stops):
    assert stage(stops=stops).show(0.1, ("person", (341, 500, 401, 700))).state.alarm
    assert not stage(stops=stops).show(5, ("person", (339, 500, 399, 700))).events


def test_a_graze_by_the_boxs_corner_stops_at_once_and_warns_if_it_lasts():
    graze = ("person", (343, 203, 403, 403))
    assert stage(stops="belt").show(0.1, graze).state.alarm
    assert stage().show(1).show(0.4, graze).show(0.6).show(9, graze).alarms == [("raised", 2.4)]


def test_a_box_that_swallows_the_zone_counts():
    assert stage().show(0.1, ("person", (0, 0, 1000, 1000))).state.alarm


def test_the_notch_of_a_concave_zone_is_outside():
    horseshoe = "0,0 0.4,0 0.4,0.8 0.7,0.8 0.7,0 1,0 1,1 0,1"
    assert not stage(points=horseshoe).show(1, PERSON).events
    assert stage(points=horseshoe).show(1, ("person", OUTSIDE)).state.alarm


def test_by_feet_a_head_over_the_zone_does_not_count():
    assert not stage(judge_by="feet").show(1, ("person", (500, 700, 560, 900))).events
    assert stage(judge_by="feet").show(1, ("person", (500, 210, 560, 410))).state.alarm


def test_feet_cut_off_by_the_frame_are_in_a_zone_that_reaches_its_edge():
    floor = stage(points="0,0.5 1,0.5 1,1 0,1", judge_by="feet")
    assert floor.show(1, ("person", (500, 800, 560, 1003))).state.alarm


def test_only_the_named_classes_count_whatever_their_case():
    assert not stage().show(1, ("helmet", INSIDE)).events
    assert stage(classes=["Person", "TUMBLE"]).show(1, ("tumble", INSIDE)).state.alarm


def test_someone_who_stands_still_or_is_hidden_for_a_moment_stays_present():
    assert stage().show(60, PERSON).show(1.9).show(1, PERSON).alarms == [("raised", 0)]


def test_a_warning_zone_comes_before_its_stop_zone_and_outlasts_it():
    zones = {
        "warn": Intrusion(points="0.2,0 1,0 1,1 0.2,1"),
        "stop": Intrusion(points="0.6,0 1,0 1,1 0.6,1", stops="belt"),
    }
    rules, events = CameraRules("camera", zones, CLASSES), []
    for frame, x in enumerate([*range(0, 700, 20), *range(700, 0, -20), *[0] * 30]):
        found = detections([("person", (x, 400, x + 60, 600))])
        events += rules.update(frame / 10, frame, SIZE, found)
    assert [(event.zone, event.state, event.severity) for event in events] == [
        ("warn", "raised", "warning"),
        ("stop", "raised", "critical"),
        ("stop", "cleared", "critical"),
        ("warn", "cleared", "warning"),
    ]


def test_a_break_in_the_video_is_not_time_seen_empty():
    shown = stage().show(1, PERSON)
    assert not shown.rules.tick(600)
    shown.frame = 6000
    assert shown.show(1.5).state.alarm
    assert not shown.show(0.5).state.alarm


def test_a_disarmed_zone_is_occupied_with_no_alarm_until_its_signal_comes():
    shown = stage(armed_by="belt running")
    shown.signals = {"belt running": False}
    assert (shown.show(1, PERSON).events, shown.state.occupied) == ([], True)
    assert [event.state for event in shown.rules.tick(1.0, {"belt running": True})] == ["raised"]


def test_the_belt_stopping_does_not_silence_the_alarm_that_stopped_it():
    shown = stage(armed_by="belt running")
    shown.signals = {"belt running": True}
    shown.show(1, PERSON).signals = {"belt running": False}
    assert shown.show(4, PERSON).show(3).alarms == [("raised", 0), ("cleared", 6.9)]


@pytest.mark.parametrize("signals", [{}, {"belt running": None}])
def test_a_signal_that_cannot_be_read_arms(signals):
    shown = stage(armed_by="belt running")
    shown.signals = signals
    assert shown.show(0.1, PERSON).state.alarm


def test_finishing_clears_a_standing_alarm_once_and_says_why():
    rules = stage().show(1, PERSON).rules
    assert [(e.state, e.detail) for e in rules.finish(1)] == [("cleared", "monitoring ended")]
    assert not rules.finish(2)


def test_found_in_picks_the_zones_own_detections():
    found = detections([("person", OUTSIDE), ("helmet", INSIDE), PERSON])
    inside = found_in(Intrusion(points=MIDDLE), CLASSES, SIZE, found)
    assert (inside.boxes.tolist(), inside.class_ids.tolist()) == ([list(INSIDE)], [0])


def test_a_camera_may_have_no_zones():
    assert not CameraRules("camera", {}, CLASSES).update(0, 0, SIZE, detections([PERSON]))
