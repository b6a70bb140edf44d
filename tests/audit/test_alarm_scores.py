from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.boxes import Size
from pitwatch.evaluation.alarms import (
    BoxLabels,
    Span,
    score_alarms,
    truth_from_boxes,
    truth_from_times,
)

RIGHT_HALF = [(0.5, 0), (1, 0), (1, 1), (0.5, 1)]
TIMES = [frame / 10 for frame in range(200)]


def score(alarms, incidents, **options):
    truth = truth_from_times([Span(*pair) for pair in incidents], **options)
    return score_alarms([Span(*pair) for pair in alarms], truth, 1800)


def truth(*visits, points=RIGHT_HALF, counted=True, **options):
    """Each visit is some frames, and how many pixels the box reaches into the right half."""
    frames = np.int64([frame for frames, _ in visits for frame in frames])
    boxes = [(450 + depth, 100, 500 + depth, 300) for frames, depth in visits for _ in frames]
    labels = BoxLabels(Path(), frames, np.float32(boxes), np.full(len(frames), counted))
    return truth_from_boxes(labels, points, Size(1000, 500), TIMES, **options)


def test_each_kind_of_mistake_is_counted_once():
    incidents = [(10, 20), (30, 40), (50, 60), (70, 75), (80, 85)]
    result = score([(10.3, 22), (49, 53), (56, 62), (71, 87), (100, 102)], incidents)
    assert result.mistakes() == {
        "missed": ((30, 40),),
        "false": ((100, 102),),
        "split": ((50, 60),),
        "merged": ((80, 85),),
    }
    assert result.delays == pytest.approx([0.3, 0, 1, 0])
    assert (result.incidents, result.prompt, result.false_an_hour) == (5, 3, 2)
    assert result.to_json()["delay"] == {"median": 0, "p95": 1, "max": 1}


def test_a_rule_that_is_set_to_wait_may_alarm_after_its_incident():
    assert score([(15, 17)], [(10, 12)], late=5).delays == (5,)
    assert len(score([(15, 17)], [(10, 12)]).missed) == 1


def test_with_nothing_to_count_there_is_no_delay():
    assert score([], []).to_json()["delay"] == {"median": None, "p95": None, "max": None}


def test_an_intrusion_is_ten_pixels_deep_for_a_second():
    assert truth((range(10, 20), 11)).incidents == [(1, 1.9)]
    assert not truth((range(10, 19), 11)).incidents
    assert not truth((range(10, 50), 9)).incidents


def test_gaps_under_two_seconds_are_closed():
    assert len(truth((range(10), 20), (range(28, 40), 20)).incidents) == 1
    assert len(truth((range(10), 20), (range(30, 40), 20)).incidents) == 2


def test_a_box_within_ten_pixels_or_marked_dont_care_excuses_an_alarm_and_needs_none():
    alarm = [Span(1, 4)]
    for visit, counted, false in [(-9, True, 0), (-11, True, 1), (30, False, 0)]:
        result = score_alarms(alarm, truth((range(10, 30), visit), counted=counted), 20)
        assert (result.incidents, len(result.false)) == (0, false)


def test_a_zone_judged_by_feet_is_scored_by_feet():
    assert not truth((range(20), 20), feet=True).incidents
    assert truth((range(20), 40), feet=True).incidents


def test_a_zone_too_thin_to_be_ten_pixels_deep_still_has_intrusions():
    strip = [(0.5, 0), (0.51, 0), (0.51, 1), (0.5, 1)]
    assert truth((range(20), 20), points=strip).incidents


def test_an_alarm_that_stands_while_someone_waits_at_the_edge_is_shared_and_not_merged():
    waiting = truth((range(20), 20), (range(20, 60), 3), (range(60, 80), 20))
    result = score_alarms([Span(0, 10)], waiting, 20)
    assert (result.incidents, result.shared, result.merged) == (2, 1, ())


_SPANS = st.sets(st.integers(0, 40).map(lambda n: 3 * n), max_size=16).map(
    lambda ends: list(zip(sorted(ends)[::2], sorted(ends)[1::2], strict=False))
)


@given(_SPANS, _SPANS)
def test_the_score_agrees_with_counting_every_pair(alarms, incidents):
    meets = np.array(
        [[start <= last and first <= end for start, end in alarms] for first, last in incidents]
    ).reshape(len(incidents), len(alarms))
    result = score(alarms, incidents)
    assert len(result.missed) == (meets.sum(axis=1) == 0).sum()
    assert len(result.split) == (meets.sum(axis=1) > 1).sum()
    assert len(result.false) == (meets.sum(axis=0) == 0).sum()
    assert len(result.merged) == (meets.sum(axis=0) - 1).clip(min=0).sum()
