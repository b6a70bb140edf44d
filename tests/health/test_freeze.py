import itertools

import cv2
import numpy as np
import pytest

from pitwatch.boxes import Size
from pitwatch.monitor.health import CameraHealth
from pitwatch.monitor.health.freeze import Freeze
from pitwatch.monitor.site.health import Health
from tests.support import camera_faults as inject
from tests.support.camera_faults import (
    during,
    film,
    frozen,
    replay,
    still,
    story,
    watch,
    with_clock,
)
from tests.support.encoding import Encoding
from tests.support.roadway import Roadway, SensorNoise

H264 = Encoding("h264", keyframe_every=1, crf=23)
H265 = Encoding("hevc", keyframe_every=1, crf=28, preset="ultrafast")
CONSTANT_RATE = Encoding("h264", keyframe_every=1, bits_per_pixel=0.2)
B_FRAMES = Encoding("h264", keyframe_every=1, low_delay=False)
MJPEG = Encoding("mjpeg")

EMPTY = Roadway(seed=1, spray=False, noise=0).grey(0)
FROZEN_ONCE = ["frozen raised", "frozen cleared"]


def walker(place):
    """A dark figure at `place(time)` pixels from the left of a still roadway."""
    sensor = SensorNoise(EMPTY.shape, 2)
    return lambda time: sensor.add_to(
        cv2.ellipse(EMPTY.copy(), (int(place(time)), 120), (12, 40), 0, 0, 360, 20, -1)
    )


@pytest.mark.parametrize("encoding", [H264, H265, CONSTANT_RATE, B_FRAMES, MJPEG])
def test_a_busy_scene_frozen_under_a_ticking_clock(encoding):
    events = watch(with_clock(during(2.4, 5.5, frozen, Roadway(seed=1).grey)), 6, encoding)
    assert story(events) == FROZEN_ONCE
    assert events[0].time <= 2.4 + 2 * encoding.keyframe_every
    assert events[1].time == 5.5


@pytest.mark.parametrize("encoding", [H264, H265])
def test_real_footage_frozen_under_a_ticking_clock(shared, encoding):
    pets = inject.footage(shared / "data/video/pets.avi", Size(384, 288))
    events = watch(with_clock(during(3.4, 5.5, frozen, pets)), 6, encoding)
    assert story(events) == FROZEN_ONCE
    assert events[0].time <= 5


@pytest.mark.parametrize("encoding", [H264, H265, MJPEG])
def test_a_still_scene_is_frozen_when_its_noise_goes(encoding):
    events = watch(with_clock(during(3.4, 6.5, frozen, still(EMPTY, 4))), 11, encoding)
    assert story(events) == FROZEN_ONCE
    assert 3.4 < events[0].time <= 5.5
    assert events[1].time >= 6.5


def test_a_chance_burst_of_noise_before_a_freeze_does_not_stop_it_clearing():
    """As under H.265: only keyframes carry noise, but for a few tiles early on."""
    random, freeze, faults = np.random.default_rng(0), Freeze(), []
    picture = cv2.resize(EMPTY, (160, 120))
    for index in range(121):
        if index % 10 == 0:
            keyframe = picture + random.integers(2 if 50 <= index < 80 else 8, size=picture.shape)
        sample = keyframe.astype(np.uint8)
        if index < 40 and index % 2:
            sample[48:64] += random.integers(4, size=(16, 160), dtype=np.uint8) * (index % 10 < 9)
        freeze.observe(picture, sample, index % 10 == 0, index / 10)
        faults.append(freeze.fault)
    assert [bool(fault) for fault, _ in itertools.groupby(faults)] == [False, True, False]


@pytest.mark.parametrize("encoding", [B_FRAMES, MJPEG])
def test_frozen_from_the_start(encoding):
    assert story(watch(with_clock(frozen(still(EMPTY), 0)), 5, encoding)) == ["frozen raised"]


def test_a_still_scene_that_repeats_exactly_between_keyframes_is_live():
    encoding = Encoding("hevc", crf=32, preset="ultrafast", low_delay=False)
    frames = list(encoding.transmit(film(still(EMPTY, 1.5), 13)))
    repeats = [(a.luma() == b.luma()).all() for a, b in itertools.pairwise(frames)]
    assert sum(repeats) > len(frames) / 2
    assert replay(frames) == []


@pytest.mark.parametrize("encoding", [H264, H265])
@pytest.mark.parametrize(
    "place", [lambda time: 50 * min(time, 4.5), lambda time: 80 * time], ids=["stops", "leaves"]
)
def test_a_scene_that_goes_quiet_is_live(encoding, place):
    assert watch(walker(place), 9, encoding) == []


@pytest.mark.parametrize("encoding", [H264, H265])
def test_one_keyframe_sent_again_and_again(encoding):
    packets = list(encoding.encode(film(Roadway(seed=1).grey, 4)))
    events = replay(encoding.decode(packets[:20] + packets[20:21] * 30 + packets[30:]))
    assert story(events) == FROZEN_ONCE
    assert events[0].time <= 4


def test_a_still_picture_whose_keyframes_stop():
    stuck = Encoding("h264", keyframe_every=100)
    live = list(H264.encode(film(still(EMPTY), 4)))
    events = replay(H264.decode(live + list(stuck.encode(film(frozen(still(EMPTY), 0), 5)))))
    assert story(events) == ["frozen raised"]
    assert events[0].time <= 6.2


def test_a_long_wait_for_keyframes_is_not_a_fault():
    encoding = Encoding("h264", rate=5, keyframe_every=25, crf=32, preset="ultrafast")
    assert watch(still(EMPTY, 1.5), 28, encoding) == []


def test_a_region_that_must_keep_changing_decides_alone():
    def blinking(time):
        """No noise at all: without the region this would be frozen throughout."""
        lit = time % 1 < 0.5 and not 4 <= time < 8
        return cv2.circle(EMPTY.copy(), (290, 200), 3, 255 * lit, -1)

    corners = [[0.85, 0.78], [0.95, 0.78], [0.95, 0.88], [0.85, 0.88]]
    health = CameraHealth("tail", Health(must_change={"points": corners}), live=False)
    events = watch(with_clock(blinking), 9, H264, health)
    assert story(events) == FROZEN_ONCE
    assert [event.time for event in events] == pytest.approx([5.5, 8], abs=0.15)
    assert health.healthy
