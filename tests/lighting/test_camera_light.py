from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.api import open_detector
from pitwatch.images import Still
from pitwatch.inference.lighting.camera import HOLD_SECONDS, CameraLight, LightChanges
from pitwatch.inference.lighting.choice import choose, elect
from pitwatch.inference.lighting.enhancement import OFF
from tests.support.light_meter import DARK, DAZZLING, FOR_DARK, LIT, scene


@pytest.fixture
def detector(meter, monkeypatch):
    """It counts the runs of its head."""
    detector = open_detector(meter, threads=1)
    detector.looks, lighting = [], detector.engine.lighting
    monkeypatch.setattr(
        detector.engine, "lighting", lambda image: detector.looks.append(1) or lighting(image)
    )
    return detector


def settings(detector, levels):
    """Each setting with the second at which it began, given a level of light for each second."""
    light, used = CameraLight("tail", detector), []
    for second, level in enumerate(levels):
        frame = Still(scene(level, second))
        light.follow(frame, second)(frame)
        used.append((str(light.enhancement), second))
    return [next(run) for _, run in groupby(used, key=lambda each: each[0])]


def test_the_head_runs_once_in_steady_light_whatever_lamps_pass(detector):
    assert settings(detector, ([DARK] * 3 + [LIT] * 10) * 5) == [(FOR_DARK, 0)]
    assert len(detector.looks) == 1


def test_light_that_stays_changed_is_chosen_for_again(detector):
    levels = [LIT] * 5 + [DARK] * 30 + [LIT] * 20
    assert settings(detector, levels) == [("off", 0), (FOR_DARK, 20), ("off", 50)]


def test_a_slow_dusk_is_noticed(detector):
    assert settings(detector, [*range(LIT, DARK, -1), *[DARK] * 20])[-1][0] == FOR_DARK


def test_the_thread_that_reads_the_camera_never_runs_the_head(detector):
    light, dark, lit = CameraLight("tail", detector), Still(scene(DARK)), Still(scene(LIT))
    enhancers = [light.follow(frame, time) for time, frame in enumerate([dark] + [lit] * 20)]
    assert not detector.looks
    # Used late and out of order, each frame still gets its own choice.
    assert enhancers[-1](lit) is lit
    assert enhancers[1](lit) is not lit


def test_light_that_the_head_never_saw_gets_off(detector):
    assert detector.engine.lighting(scene(DAZZLING)).argmax() == 2
    assert choose(detector, [Still(scene(DAZZLING))]) == OFF
    assert choose(detector, [Still(np.zeros((64, 96, 3), np.uint8))]) == OFF


def test_a_narrow_lead_or_a_split_vote_gets_off():
    assert elect([[0.4, 0.6]]) == elect([[0, 1], [1, 0]]) == elect([]) == 0
    assert elect([[0.1, 0.2, 0.7]]) == 2


def test_a_few_strays_do_not_outvote_pictures_that_are_torn_between_like_candidates():
    assert elect([[0, 0.3, 0.4, 0.3]] * 3 + [[1, 0, 0, 0]]) == 2


def test_an_outage_does_not_count_as_staying_changed():
    changes = LightChanges()
    seen = [(0, DARK), (1, LIT), (100, LIT), (101, LIT)]
    assert [changes.has_settled(time, np.full(3, level)) for time, level in seen] == [1, 0, 0, 0]


@given(st.lists(st.tuples(st.integers(4, 255), st.integers(1, 40)), min_size=1, max_size=12))
def test_choices_are_never_closer_than_the_hold(spells):
    changes = LightChanges()
    levels = [level for level, seconds in spells for _ in range(seconds)]
    times = [
        time for time, level in enumerate(levels) if changes.has_settled(time, np.full(3, level))
    ]
    assert times[0] == 0
    assert all(later - earlier > HOLD_SECONDS for earlier, later in pairwise(times))
