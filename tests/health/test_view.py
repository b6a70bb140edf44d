import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.boxes import Size
from pitwatch.monitor.health import CameraHealth, View
from pitwatch.monitor.site.health import Health
from tests.support import camera_faults as inject
from tests.support.camera_faults import during, knocked, replay, story, unencoded, watch
from tests.support.encoding import Encoding
from tests.support.roadway import Roadway

SAVED = View(Size(704, 576), *np.random.default_rng(0).integers(0, 256, (2, 120, 160), np.uint8))


def run(scene, seconds, health=None):
    return replay(unencoded(scene, seconds, rate=4), health)


def restarted(**settings):
    """A monitor that starts with the view of the roadway of seed 1."""
    before = CameraHealth("tail", Health(), live=False)
    run(Roadway(seed=1).grey, 2, before)
    view = View.from_bytes(before.view.to_bytes())
    return CameraHealth("tail", Health(**settings), live=False, view=view)


@pytest.mark.parametrize(
    "knock", [{"across": 0.04}, {"down": -0.3}, {"degrees": 10}, {"zoom": 1.4}], ids=str
)
def test_a_knock_is_raised_within_ten_seconds_and_clears(knock):
    scene = inject.with_clock(during(1, 8, knocked(**knock), Roadway(seed=1).grey))
    events = watch(scene, 12, Encoding(rate=4))
    assert story(events) == ["moved raised", "moved cleared"]


def test_a_slight_or_passing_knock_is_not_a_fault():
    assert run(during(1, 9, knocked(0.008, 0.008), Roadway(seed=1).grey), 9) == []
    assert run(during(1, 4, knocked(0.2), Roadway(seed=1).grey), 9) == []


def test_slow_creep_adds_up_though_the_view_is_renewed():
    roadway = Roadway(seed=1)
    health = CameraHealth("tail", Health(), live=False)
    creeping = unencoded(lambda t: np.roll(roadway.grey(t), int(t / 600), axis=1), 9000, 1 / 60)
    assert story(replay(creeping, health)) == ["moved raised"]
    assert not np.array_equal(health.view.first, health.view.recent)


def test_a_scene_that_changes_bit_by_bit_is_followed():
    old, new = Roadway(seed=1), Roadway(seed=2)

    def rebuilt(time):
        return np.where(np.arange(320) < time / 20, new.grey(time), old.grey(time))

    assert replay(unencoded(rebuilt, 7200, rate=1 / 60)) == []


def test_a_camera_on_a_support_may_move_but_not_go_blind():
    health = restarted(fixed_view=False)
    scene = during(8, 10, inject.grey_cover, Roadway(seed=2).grey)
    assert story(run(scene, 10, health)) == ["covered raised"]


def test_the_same_view_is_healthy_after_a_restart():
    health = restarted()
    assert run(Roadway(seed=1).grey, 1, health) == []
    assert health.healthy


def test_a_swapped_camera_is_never_healthy_until_its_view_is_accepted():
    health = restarted()
    frames = list(unencoded(Roadway(seed=2).grey, 9, rate=4))
    for frame in frames[:30]:
        health.observe(frame, frame.time)
        assert not health.healthy
    assert health.faults == {"moved"}
    assert story(health.accept_view(7.5)) == ["moved cleared"]
    assert not health.healthy
    assert replay(frames[30:], health) == []
    assert health.healthy


def test_a_lens_fouled_while_the_monitor_was_down_is_caught():
    assert story(run(inject.mud(Roadway(seed=1).grey, 0), 2, restarted())) == ["fouled raised"]


def test_a_new_shape_is_a_fault_and_a_new_size_is_not():
    def scene(time):
        size = [(320, 240), (640, 480), (426, 240), (320, 240)][int(time / 2)]
        return cv2.resize(roadway.grey(time), size)

    roadway = Roadway(seed=1)
    events = run(scene, 8)
    assert story(events) == ["aspect raised", "aspect cleared"]
    assert [event.time for event in events] == [4, 6]


@given(st.integers(0, len(SAVED.to_bytes()) - 1))
def test_a_damaged_view_is_refused(place):
    data = bytearray(SAVED.to_bytes())
    with pytest.raises(ValueError, match="damaged"):
        View.from_bytes(bytes(data[:place]))
    data[place] ^= 1
    with pytest.raises(ValueError, match="damaged"):
        View.from_bytes(bytes(data))


def test_a_view_of_another_version_is_refused():
    body = SAVED.to_bytes()[:-4].replace(b"view\x01", b"view\x02", 1)
    with pytest.raises(ValueError, match="version 2"):
        View.from_bytes(body + zlib.crc32(body).to_bytes(4))
