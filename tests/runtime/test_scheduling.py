"""Who is analysed when, on simulated time."""

from collections import Counter
from types import SimpleNamespace

import pytest

from pitwatch.monitor.runtime.analyser import Analyser
from pitwatch.monitor.runtime.faults import AnalysisFaults
from pitwatch.monitor.runtime.scheduler import turn
from pitwatch.monitor.site import Camera


def rates(guarding, others, capacity, seconds=60):
    """Frames a second that each 10 fps camera gets from an engine of that capacity."""
    guards = [True] * guarding + [False] * others
    served_at, taken, counts = [-1.0] * len(guards), [-1] * len(guards), Counter()
    for call in range(round(seconds * capacity)):
        now = call / capacity
        if ready := [camera for camera, frame in enumerate(taken) if frame < int(now * 10)]:
            camera = max(ready, key=lambda one: turn(guards[one], now - served_at[one], 1.0))
            served_at[camera], taken[camera] = now, int(now * 10)
            counts[camera] += 1
    shares = [counts[camera] / seconds for camera in range(len(guards))]
    return shares[:guarding], shares[guarding:]


def test_with_room_every_frame_is_analysed():
    assert rates(2, 4, capacity=80) == ([10] * 2, [10] * 4)


@pytest.mark.parametrize(("guarding", "others"), [(6, 0), (0, 6)])
def test_equal_cameras_slow_evenly(guarding, others):
    assert max(rates(guarding, others, capacity=24)) == pytest.approx([4] * 6, abs=0.05)


def test_cameras_with_stop_zones_slow_last():
    guarding, others = rates(2, 4, capacity=32)
    assert guarding == pytest.approx([10] * 2, abs=0.05)
    assert others == pytest.approx([3] * 4, abs=0.1)


def test_the_others_keep_their_deadline_for_as_long_as_all_can():
    guarding, others = rates(2, 4, capacity=16)
    assert min(guarding) > 2 * max(others)
    assert min(others) > 1


def test_any_number_of_others_cannot_make_a_stop_zone_miss_its_deadline():
    guarding, _ = rates(2, 60, capacity=8)
    assert min(guarding) > 1


@pytest.mark.parametrize(
    ("fps", "expected"), [(None, 250), (50, 250), (25, 250), (10, 100), (4, 40)]
)
def test_a_rate_limit_gives_that_rate_despite_jitter(fps, expected):
    camera = Camera(source="video.mp4", fps=fps)
    analyser = Analyser(
        "tail", camera, SimpleNamespace(classes=(), info=SimpleNamespace(lighting=None))
    )
    times = [index / 25 + 0.004 * (index % 3) for index in range(250)]
    assert sum(map(analyser.wants, times)) == pytest.approx(expected, abs=1)


def changes(events):
    return [(event.rule, event.state) for event in events]


def test_a_missed_deadline_is_one_fault_until_two_good_seconds_pass():
    faults, events = AnalysisFaults("tail", deadline=1.0), []
    for tenth in range(100):
        now = tenth / 10
        faults.offered(now)
        stalled = 10 < tenth < 25 or 30 < tenth < 45
        events += faults.tick(now) if stalled else faults.analysed(now, now)
    assert changes(events) == [("slow", "raised"), ("slow", "cleared")]
    assert [event.time for event in events] == pytest.approx([2.15, 6.5], abs=0.11)


def test_a_camera_that_is_away_owes_no_analysis():
    faults = AnalysisFaults("tail", deadline=1.0)
    faults.offered(0)
    faults.analysed(0, 0.1)
    assert faults.tick(60) == []
    faults.offered(60)
    assert faults.analysed(60, 60.1) == []


def test_the_first_analysis_may_wait_for_compiling_but_not_for_ever():
    faults = AnalysisFaults("tail", deadline=1.0)
    faults.offered(0)
    assert faults.tick(5) == []
    assert changes(faults.tick(31)) == [("slow", "raised")]
