from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.monitor.health import CameraHealth
from pitwatch.monitor.health.delivery import Delivery
from pitwatch.monitor.site.health import Health
from tests.support.camera_faults import deliver, story, unencoded
from tests.support.roadway import Roadway


@pytest.fixture(scope="module")
def frames():
    return list(unencoded(Roadway((160, 120)).grey, 12))


def on_time(frames):
    return [(frame, frame.time) for frame in frames]


def test_a_camera_is_healthy_only_once_it_has_been_seen(frames):
    health = CameraHealth("tail", Health())
    assert deliver(on_time(frames[:2]), health) == []
    assert not health.healthy
    assert deliver(on_time(frames[2:8]), health) == []
    assert health.healthy


def test_offline_is_raised_within_a_second_and_clears(frames):
    events = deliver(on_time(frames[:41] + frames[70:]))
    assert story(events) == ["offline raised", "offline cleared"]
    assert 4 < events[0].time <= 5
    assert (events[0].camera, events[0].severity) == ("tail", "critical")


def test_a_trickle_of_frames_is_one_outage(frames):
    events = deliver(on_time(frames[:20] + frames[20:100:12] + frames[100:]))
    assert story(events) == ["offline raised", "offline cleared"]


def test_a_camera_that_never_answers_is_offline():
    health = CameraHealth("tail", Health())
    assert health.tick(100) == health.tick(105) == []
    assert story(health.tick(110)) == ["offline raised"]


def test_a_known_disconnection_is_raised_at_once_and_only_once():
    health = CameraHealth("tail", Health())
    (event,) = health.disconnected(1, "connection refused")
    assert (event.rule, event.detail) == ("offline", "connection refused")
    assert health.disconnected(2, "timed out") == []


def test_a_file_is_never_offline_or_late(frames):
    health = CameraHealth("tail", Health(), live=False)
    assert deliver([(frame, 30 + 3 * frame.time) for frame in frames], health) == []


def test_late_stands_until_the_stream_catches_up(frames):
    events = deliver((frame, max(frame.time, min(3 * frame.time - 8, 8.5))) for frame in frames)
    assert story(events) == ["late raised", "late cleared"]
    assert 5.5 < events[0].time < 6.5  # a second behind at 5.5
    assert events[1].time > 8.5


@pytest.mark.parametrize("slower", [3, 4, 7])
def test_late_is_raised_between_frames_that_are_far_apart(frames, slower):
    (event,) = deliver((frame, slower * frame.time) for frame in frames[:10])
    second_behind = slower / (slower - 1)
    assert event.rule == "late"
    assert second_behind < event.time < second_behind + 0.5


def test_a_new_connection_starts_its_timestamps_afresh(frames):
    health = CameraHealth("tail", Health())
    assert story(deliver([(f, 2 * f.time) for f in frames[:30]], health)) == ["late raised"]
    health.reconnected()
    again = [(replace(frame, time=frame.time - 3), frame.time + 3) for frame in frames[30:]]
    assert story(deliver(again, health)) == ["late cleared"]


def test_a_delay_that_was_carried_over_stands_until_it_is_accepted(frames):
    health = CameraHealth("tail", Health())
    deliver([(f, 2 * f.time) for f in frames[:30]], health)
    assert health.is_behind
    health.reconnected(stay_late=True)
    again = [(frame, frame.time + 3) for frame in frames[30:]]
    assert story(deliver(again[:60], health)) == ["timing_in_doubt noted"]
    assert story(health.accept_timing(12)) == ["late cleared"]
    assert deliver(again[60:], health) == []


def test_a_steady_delay_is_never_put_down_to_drift():
    delivery = Delivery(Health())
    for second in range(86_400):
        delivery.observe(second, second + 2 * (second > 5))
    assert delivery.late


@pytest.mark.parametrize("leap", [-47_721.9, 3600])
def test_a_leap_in_the_timestamps_is_not_delay(frames, leap):
    leapt = [(replace(f, time=f.time + leap * (3 < f.time < 6)), f.time) for f in frames]
    assert deliver(leapt) == []


def test_a_slow_crystal_never_adds_up_to_late():
    delivery = Delivery(Health())
    for second in range(86_400):
        delivery.observe(second * (1 - 1e-4), second)
    assert delivery.late is None


@given(st.lists(st.floats(0, 0.6), min_size=50, max_size=50))
def test_jitter_is_not_a_fault(delays):
    delivery, now = Delivery(Health()), 0.0
    for index, delay in enumerate(delays):
        now = max(now, index / 10 + delay)
        delivery.tick(now)
        delivery.observe(index / 10, now)
        assert (delivery.offline, delivery.late) == (None, None)
