import pytest

from pitwatch.monitor.site.zones import NoHelmet
from tests.support.staging import MIDDLE, Stage


def person(x=500, y=500):
    return ("person", (x, y, x + 60, y + 200))


def helmet(x=500, y=500):
    return ("helmet", (x + 15, y - 2, x + 45, y + 22))


@pytest.mark.parametrize("rate", [2, 5, 10, 25])
def test_a_bare_head_is_raised_after_two_seconds_at_any_frame_rate(rate):
    shown = Stage(NoHelmet(), rate).show(2).show(3, person())
    assert shown.alarms == [("raised", 4)]
    assert shown.events[0].detail == "person with no helmet"


def test_a_helmet_that_is_found_in_one_frame_of_four_is_worn():
    assert not Stage(NoHelmet()).play(([[person(), helmet()]] + [[person()]] * 3) * 100).events


def test_a_carried_helmet_does_not_count():
    assert Stage(NoHelmet()).show(3, person(), helmet(y=600)).state.alarm


def test_a_neighbours_helmet_does_not_count():
    assert Stage(NoHelmet()).show(3, person(), helmet(), person(550)).state.alarm


@pytest.mark.parametrize(
    "unknown",
    [
        [("person", (500, 500, 520, 560))],  # too small
        [person(y=0)],  # cut off by the top of the frame
        [person(x=0)],
        [person(x=940)],
        [("person", (500, 500, 700, 600)), ("helmet", (670, 570, 695, 595))],  # lying down
        [person(), person(510, 505), helmet()],  # one head behind another
    ],
)
def test_a_head_that_cannot_be_judged_is_no_violation(unknown):
    assert not Stage(NoHelmet()).show(10, *unknown).events


def test_time_is_kept_for_each_person():
    shown = Stage(NoHelmet())
    pair = person(200), person(700)
    for _ in range(5):
        shown.show(1.5, *pair, helmet(200)).show(1.5, helmet(700), *reversed(pair))
    assert not shown.events


def test_a_walker_is_followed_through_a_moment_out_of_sight():
    walk = [[person(100 + 15 * step)] for step in range(30)]
    shown = Stage(NoHelmet()).play(walk[:15] + [[]] * 5 + walk[20:])
    assert shown.alarms == [("raised", 2.5)]


def test_putting_the_helmet_on_clears_the_alarm():
    shown = Stage(NoHelmet()).show(30, person()).show(5, person(), helmet())
    assert shown.alarms == [("raised", 2), ("cleared", 32.3)]


def test_one_false_helmet_or_a_lost_track_does_not_split_the_alarm():
    shown = Stage(NoHelmet()).show(3, person()).show(0.1, person(), helmet()).show(3, person())
    assert shown.show(1).show(5, person(100, 100)).alarms == [("raised", 2)]


def test_only_heads_in_the_zone_are_judged():
    shown = Stage(NoHelmet(points=MIDDLE)).show(5, person(100), person(), helmet())
    assert not shown.events
