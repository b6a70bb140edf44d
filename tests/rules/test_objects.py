"""The rules for behaviour that lasts, objects present or missing, and things too close."""

import pytest

from pitwatch.monitor.site.zones import (
    ClimbingOver,
    ObjectInZone,
    ObjectMissing,
    PersonDown,
    TooClose,
)
from tests.support.staging import INSIDE, MIDDLE, OUTSIDE, Stage

FALLEN, TOWLINE, SHEARER = ("tumble", INSIDE), ("towline", INSIDE), ("shearer", (0, 500, 300, 700))


@pytest.mark.parametrize("rate", [2, 5, 10, 25])
def test_a_fall_must_last_two_seconds_at_any_frame_rate(rate):
    shown = Stage(PersonDown(classes="tumble"), rate).show(2).show(1, FALLEN).show(3)
    assert shown.show(3, FALLEN).alarms == [("raised", 8)]
    assert shown.events[0].severity == "critical"


def test_a_fall_that_the_model_sees_in_two_frames_of_three_is_raised():
    assert Stage(PersonDown(classes="tumble")).play([[FALLEN], [FALLEN], []] * 8).state.alarm


def test_stray_detections_over_a_second_apart_never_add_up_to_a_fall():
    assert not Stage(PersonDown(classes="tumble")).play(([[FALLEN]] + [[]] * 11) * 60).events


def test_a_fall_that_the_model_barely_sees_is_raised_late_rather_than_never():
    shown = Stage(PersonDown(classes="tumble")).play(([[FALLEN]] + [[]] * 4) * 20)
    assert shown.alarms == [("raised", 5)]


def test_climbing_over_counts_only_in_its_zone():
    shown = Stage(ClimbingOver(classes="climb over", points=MIDDLE))
    shown.show(2, ("climb over", OUTSIDE), ("person", INSIDE)).show(1, ("climb over", INSIDE))
    assert shown.alarms == [("raised", 2.5)]


def test_coal_must_be_large_and_stay_for_a_time():
    shown = Stage(ObjectInZone(classes="large coal", points=MIDDLE, min_size=0.1, raise_after=1))
    small, large = ("large coal", (500, 500, 599, 599)), ("large coal", (500, 500, 520, 601))
    shown.show(3, small, ("large coal", OUTSIDE)).show(0.9, large).show(2.1).show(2, small, large)
    assert shown.show(3, small).alarms == [("raised", 7), ("cleared", 9.9)]


def test_a_towline_out_of_its_trough_is_missing_until_it_is_back_for_good():
    shown = Stage(ObjectMissing(classes="towline", points=MIDDLE))
    shown.show(1, TOWLINE).show(4.9).show(0.1, TOWLINE)  # someone stood before it
    shown.show(6, ("towline", OUTSIDE)).show(0.5, TOWLINE).show(1.5).show(3, TOWLINE)
    assert shown.alarms == [("raised", 10.9), ("cleared", 16)]
    assert shown.events[0].detail == "no towline in the zone"


def test_a_towline_that_was_never_there_is_missing():
    assert Stage(ObjectMissing(classes="towline", points=MIDDLE)).show(6).alarms == [("raised", 5)]


@pytest.mark.parametrize(
    ("box", "close"),
    [
        ((399, 500, 460, 700), True),
        ((401, 500, 460, 700), False),
        ((100, 550, 160, 650), True),  # in front of it
        ((359, 779, 420, 900), True),  # corner to corner
        ((361, 781, 420, 900), False),
    ],
)
def test_too_close_measures_from_edge_to_edge(box, close):
    shown = Stage(TooClose(to="shearer", distance=0.1)).show(0.1, SHEARER, ("person", box))
    assert shown.state.alarm == close


def test_a_plate_that_is_still_out_alarms_as_the_shearer_comes_from_beyond_the_zone():
    shown = Stage(TooClose(classes="plate", to="shearer", distance=0.2, points=MIDDLE))
    shown.show(1, ("plate", INSIDE)).show(1, SHEARER, ("plate", (100, 500, 200, 600)))
    shown.play([("plate", INSIDE), ("shearer", (0, 500, x, 700))] for x in range(205, 400, 10))
    assert shown.alarms == [("raised", 3)]


def test_nobody_is_too_close_to_themselves():
    shown = Stage(TooClose(to="person", distance=0.1)).show(1, ("person", INSIDE))
    assert shown.show(1, ("person", INSIDE), ("person", (570, 500, 630, 700))).alarms == [
        ("raised", 1)
    ]
