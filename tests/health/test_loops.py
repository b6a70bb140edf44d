import tracemalloc

import cv2
import numpy as np
import pytest

from pitwatch.boxes import Size
from pitwatch.monitor.health import CameraHealth
from pitwatch.monitor.site.health import Health
from tests.support import camera_faults as inject
from tests.support.camera_faults import during, film, looped, replay, story, watch, with_clock
from tests.support.encoding import Encoding
from tests.support.roadway import Roadway, SensorNoise, glow

H264 = Encoding("h264", preset="superfast")
H265 = Encoding("hevc", crf=28, preset="ultrafast")
SMALL = (256, 192)
LOOPED_ONCE = ["looping raised", "looping cleared"]


@pytest.mark.parametrize(("seconds", "encoding"), [(1, H264), (2, H265), (3.3, H264), (10, H264)])
def test_a_loop_encoded_anew_is_raised_by_its_third_pass(seconds, encoding):
    end = 1 + 3 * seconds
    scene = with_clock(during(1, end, looped(seconds), Roadway(SMALL, seed=1).grey))
    events = watch(scene, end + seconds + 1, encoding)
    assert story(events) == LOOPED_ONCE
    assert 1 + seconds < events[0].time < end <= events[1].time
    assert f"every {seconds:.1f} s" in events[0].detail


def test_real_footage_that_loops_from_the_start(shared):
    pets = inject.footage(shared / "data/video/pets.avi", Size(384, 288))
    events = watch(with_clock(during(0, 8.1, looped(2.7), pets)), 11, H264)
    assert story(events) == LOOPED_ONCE


@pytest.mark.parametrize("frames", [10, 30])
def test_the_same_packets_sent_again(frames):
    encoding = Encoding("h264", keyframe_every=1)
    packets = list(encoding.encode(film(Roadway(SMALL, seed=2).grey, 8)))
    again = packets[:10] + packets[10 : 10 + frames] * (90 // frames) + packets[40:]
    assert story(replay(encoding.decode(again))) == LOOPED_ONCE


def test_a_still_scene_sent_again_is_one_fault():
    encoding = Encoding("h264", keyframe_every=1)
    packets = list(encoding.encode(film(inject.still(Roadway(SMALL).grey(0)), 3)))
    (event,) = replay(encoding.decode(packets * 3))
    assert event.rule in ("frozen", "looping")


def _belt(image, index):
    image[120:170, 40:200] = np.roll(image[120:170, 40:200], round(5 * index), axis=1)
    return image


def _short_belt(image, index):
    return _belt(image, 3.2 * index)


def _beacon(image, index):
    return image + (index % 20 < 10) * 80 * glow(SMALL, 0.8, 0.2, 0.3)


def _sweep(image, index):
    return image * (1 + 0.8 * glow(SMALL, 0.5 + 0.5 * np.sin(index * np.pi / 15), 0.5, 0.25))


def _shake(image, index):
    shift = np.array([[1, 0, np.sin(0.7 * np.pi * index)], [0, 1, np.cos(0.4 * np.pi * index)]])
    return cv2.warpAffine(image, shift, SMALL, borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize("machine", [_belt, _short_belt, _beacon, _sweep, _shake])
def test_machinery_that_repeats_exactly_is_not_a_loop(machine):
    empty = Roadway(SMALL, seed=3, noise=0).grey(0).astype(np.float32)
    sensor = SensorNoise(empty.shape, 2)
    assert watch(lambda t: sensor.add_to(machine(empty.copy(), round(t * 10))), 11, H264) == []


def test_a_busy_empty_roadway_is_healthy_in_bounded_memory():
    frames = H264.transmit(film(with_clock(Roadway(SMALL, seed=4).grey), 70))
    health, events, used = CameraHealth("tail", Health(), live=False), [], {}
    tracemalloc.start()
    try:
        for frame in frames:
            events += health.observe(frame, frame.time)
            used[frame.index] = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert events == []
    assert used[690] - used[390] < 300_000
