import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.monitor.site.zones import LineCrossing
from tests.support.staging import Stage

GATE = ((0.5, 0.3), (0.5, 0.9))


def walk(start, end, frames=40):
    """A frame for each step of someone's feet."""
    return [[("person", (x - 30, y - 200, x + 30, y))] for x, y in np.linspace(start, end, frames)]


def together(*walks):
    return [[thing for things in frame for thing in things] for frame in zip(*walks, strict=True)]


def counts(shown):
    return shown.state.count_in, shown.state.count_out


EASTWARD, WESTWARD = walk((300, 600), (700, 600)), walk((700, 600), (300, 600))


@pytest.mark.parametrize("points", [GATE, GATE[::-1]])
@pytest.mark.parametrize(("inward", "count"), [("right", (1, 0)), ("left", (0, 1)), (None, (1, 0))])
def test_direction_follows_inward_and_not_the_order_of_the_points(points, inward, count):
    assert counts(Stage(LineCrossing(points=points, inward=inward)).play(EASTWARD)) == count


@pytest.mark.parametrize(
    ("alarm_on", "raised"), [("any", [2.2, 9.2]), ("in", [2.2]), ("out", [9.2]), ("never", [])]
)
def test_every_crossing_is_noted_and_only_the_chosen_way_alarms(alarm_on, raised):
    shown = Stage(LineCrossing(points=GATE, inward="right", alarm_on=alarm_on))
    shown.play(EASTWARD).show(3).play(WESTWARD).show(3)
    assert [time for state, time in shown.alarms if state == "raised"] == raised
    assert [event.detail for event in shown.events if event.state == "noted"] == [
        "crossed in; 1 in and 0 out so far",
        "crossed out; 1 in and 1 out so far",
    ]


def test_standing_on_the_line_counts_nothing():
    sway = (walk((485, 600), (515, 600), 3) + walk((515, 600), (485, 600), 3)) * 30
    assert not Stage(LineCrossing(points=GATE)).play(walk((300, 600), (485, 600)) + sway).events


def test_walking_round_the_end_counts_nothing():
    assert not Stage(LineCrossing(points=GATE)).play(walk((300, 950), (700, 950))).events


def test_one_person_leaving_and_another_coming_far_off_is_no_crossing():
    assert not Stage(LineCrossing(points=GATE)).play(EASTWARD[:5] + WESTWARD[:5]).events


def test_two_who_pass_each_other_at_the_line_both_count():
    shown = Stage(LineCrossing(points=GATE)).play(together(EASTWARD, walk((700, 620), (300, 620))))
    assert counts(shown) == (1, 1)


def test_two_boxes_on_one_person_count_once():
    boxes = [box for [(_, box)] in EASTWARD]
    doubled = [[("person", box), ("tumble", np.add(box, (2, 0, -2, -60)))] for box in boxes]
    shown = Stage(LineCrossing(points=GATE, classes=["person", "tumble"])).play(doubled)
    assert counts(shown) == (1, 0)


def test_a_crossing_behind_a_post_counts():
    shown = Stage(LineCrossing(points=GATE)).play(EASTWARD[:15] + [[]] * 10 + EASTWARD[25:])
    assert counts(shown) == (1, 0)


@given(st.floats(0, 0.7), st.floats(0.4, 0.6))
def test_feet_cut_off_by_the_frame_cross_a_line_that_ends_at_its_edge(top, foot):
    shown = Stage(LineCrossing(points=((0.5, top), (foot, 1)), inward="right"))
    assert counts(shown.play(walk((203, 1000), (800, 1000), 20))) == (1, 0)


@given(st.sampled_from([2, 5, 10, 25]), st.integers(1, 4), st.integers(0, 2**32 - 1))
def test_a_file_of_people_is_counted_at_any_frame_rate_and_in_any_order(rate, people, seed):
    random = np.random.default_rng(seed)
    starts = [(400 - 120 * place, 600) for place in range(people)]
    frames = together(*(walk((x, y), (x + 550, y), 5 * rate) for x, y in starts))
    for things in frames:
        random.shuffle(things)
    assert counts(Stage(LineCrossing(points=GATE), rate).play(frames)) == (people, 0)
