"""Cropping and skipping: what they save, and all that they must never miss."""

from collections import Counter
from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.api import open_detector
from pitwatch.boxes import Size
from pitwatch.images import Still
from pitwatch.inference.letterbox import Letterbox
from pitwatch.monitor.runtime.analyser import Analyser
from pitwatch.monitor.runtime.attention import Beat
from pitwatch.monitor.runtime.replay import replay
from pitwatch.monitor.runtime.window import Window
from pitwatch.monitor.site import Camera, site_for_source
from pitwatch.monitor.site.zones import Intrusion, TooClose
from pitwatch.video.frame import Frame
from tests.support.blob_model import write_blob_model
from tests.support.clips import RED
from tests.support.roadway import Roadway

SIZE = Size(320, 240)
WHOLE, CORNER = "0,0 1,0 1,1 0,1", "0,0.6 0.3,0.6 0.3,1 0,1"
BELT, WALL = (150, 200), (30, 170)  # places in the roadway


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_blob_model(tmp_path_factory.mktemp("model") / "blob.onnx", size=SIZE)


@pytest.fixture(scope="module")
def detector(model):
    return open_detector(model, threads=2)


@pytest.fixture(scope="module")
def empty():
    """Fourteen seconds of a running belt and sensor noise."""
    roadway = Roadway(SIZE, 3, spray=False, vibration=False, lamps=False)
    return [roadway.image(index / 10) for index in range(140)]


def film(images, box_at=lambda index: None, colour=RED):
    for index, image in enumerate(images):
        if box := box_at(index):
            left, top, right, bottom = box
            image = image.copy()
            image[max(0, top) : bottom, max(0, left) : right] = colour
        yield Frame(av.VideoFrame.from_ndarray(image, "bgr24"), index, index / 10)


def from_frame(first, place, size=(6, 14)):
    return lambda index: (*place, *np.add(place, size)) if index >= first else None


def analyser_for(detector, zone=WHOLE, stops=(), **keys):
    zones = {"zone": {"rule": "intrusion", "points": zone, "stops": stops}}
    return Analyser("tail", Camera(source="video.mp4", zones=zones, **keys), detector)


def analyse(analyser, frames):
    """Each frame's look and detections."""
    for frame in frames:
        if analyser.warm_for is None:
            analyser.warm_up(frame)
        yield analyser.detect(analyser.take(frame, frame.time))


def looks_of(analyser, frames):
    return [look for look, _ in analyse(analyser, frames)]


@pytest.fixture(scope="module")
def looks(detector, empty):
    return looks_of(analyser_for(detector), film(empty))


@pytest.fixture(scope="module")
def skipped(looks):
    """A frame that is skipped if nobody comes."""
    return looks.index("none", 70)


def test_a_running_belt_and_noise_need_only_the_steady_looks(looks):
    assert "none" not in looks[:50]  # until the belt is known
    assert 14 <= Counter(looks[70:])["whole"] <= 20


def test_a_guarding_camera_skips_only_what_has_not_changed_at_all(detector, empty):
    assert "none" not in looks_of(analyser_for(detector, stops="belt"), film(empty[:90]))
    looks = looks_of(analyser_for(detector, stops="belt"), film(empty[:1] * 10))
    assert looks == ["whole", "none"] * 5


def test_both_savings_can_be_switched_off(detector, empty):
    analyser = analyser_for(detector, CORNER, crop=False, skip_still=False)
    assert set(looks_of(analyser, film(empty[:1] * 10))) == {"whole"}


@pytest.mark.parametrize("place", [WALL, BELT])
def test_a_distant_miner_is_found_in_his_first_frame(detector, empty, skipped, place):
    seen = analyse(analyser_for(detector), film(empty[: skipped + 4], from_frame(skipped, place)))
    assert [len(found) for _, found in seen] == [0] * skipped + [1] * 4


def test_a_faint_small_change_counts(detector, empty, skipped):
    faint = empty[skipped].copy()
    faint[170:178, 30:34] += 15
    assert looks_of(analyser_for(detector), film([*empty[:skipped], faint]))[-1] == "whole"


def test_in_the_dark_a_fainter_change_counts(detector, empty):
    dark = empty[0] // 8
    miner = dark.copy()
    miner[170:184, 30:36] //= 2
    assert looks_of(analyser_for(detector), film([dark, dark, miner])) == ["whole", "none", "whole"]


def test_nothing_is_skipped_while_someone_stands_still_nor_just_after(detector, empty):
    def stands(index):
        return (30, 150, 50, 200) if index < 30 else None

    looks = looks_of(analyser_for(detector), film(empty[:1] * 60, stands))
    assert looks.index("none") in (49, 51)
    looks = looks_of(analyser_for(detector, stops="belt"), film(empty[:1] * 64, stands))
    assert looks.index("none") in (59, 61)  # all of the 3 s that a reset needs


def test_a_glimpse_below_the_threshold_keeps_it_looking(tmp_path, empty):
    unsure = open_detector(write_blob_model(tmp_path / "blob.onnx", score=0.15))
    seen = list(analyse(analyser_for(unsure), film(empty[:1] * 9, from_frame(0, WALL, (20, 40)))))
    assert [(look, len(found)) for look, found in seen] == [("whole", 0)] * 9


def test_flicker_over_the_whole_picture_hides_nothing(detector, empty):
    flashing = [empty[0] // 2 + 100 * np.uint8(index % 2) for index in range(90)]
    assert "none" not in looks_of(analyser_for(detector), film(flashing))


def test_after_a_failure_no_frame_counts_as_analysed_until_the_network_works(model, empty):
    analyser = analyser_for(detector := open_detector(model))
    frames = list(film(empty[:1] * 5, lambda i: (9, 9, 30, 30) if i == 2 else None, (0, 255, 0)))
    assert looks_of(analyser, frames[:2]) == ["whole", "none"]
    engine, detector.engine = detector.engine, lambda image: 1 / 0
    for frame in frames[2:4]:
        with pytest.raises(ZeroDivisionError):
            looks_of(analyser, [frame])
    detector.engine = engine
    assert looks_of(analyser, frames[4:]) == ["whole"]


def test_a_dropped_frame_does_not_drop_its_whole_look(detector, empty):
    analyser, frames = analyser_for(detector), list(film(empty[:1] * 7))
    looks_of(analyser, frames[:5])
    assert analyser.take(frames[5], 0.5).begins_beat
    assert looks_of(analyser, frames[6:]) == ["whole"]


@given(rate=st.floats(4.1, 60), guards=st.booleans(), seed=st.integers(0, 99))
def test_whole_looks_keep_their_beat_at_any_frame_rate(rate, guards, seed):
    beat, jitter = Beat(guards), 0.02 / rate
    times = np.arange(200) / rate + np.random.default_rng(seed).uniform(0, jitter, 200)
    gaps = np.diff([time for time in times if beat.advance(time)])
    period = 0.25 if guards else 0.5
    assert gaps.max() <= period + 0.14 / rate
    assert np.median(gaps) > period - 1.1 / rate


def test_the_window_sees_a_walker_as_the_whole_frame_does(detector, empty):
    def walker(index):
        return 4 * index, 160, 4 * index + 14, 200

    cropped = list(analyse(analyser_for(detector, CORNER), film(empty[:22], walker)))
    plain = analyse(analyser_for(detector, CORNER, crop=False), film(empty[:22], walker))
    assert Counter(look for look, _ in cropped) == {"whole": 5, "window": 17}
    for (_, found), (_, expected) in zip(cropped, plain, strict=True):
        assert found.boxes == pytest.approx(expected.boxes, abs=1)


def test_someone_too_large_for_the_window_is_seen_whole_at_once(detector, empty):
    seen = analyse(
        analyser_for(detector, CORNER), film(empty[:9], from_frame(2, (20, 9), (60, 160)))
    )
    for look, found in list(seen)[2:]:
        assert look == "whole"
        assert found.boxes[0] == pytest.approx((20, 9, 80, 169), abs=2)


def test_a_hazard_may_be_anywhere_so_its_rule_is_never_cropped():
    whole = Letterbox.fit(SIZE, SIZE, 32)
    assert Window.fit([Intrusion(points=CORNER)], whole, 32)
    assert not Window.fit([TooClose(points=CORNER, to="shearer", distance=0.1)], whole, 32)


@given(
    frame=st.tuples(st.integers(64, 900), st.integers(64, 900)),
    corner=st.tuples(st.floats(0, 0.9), st.floats(0, 0.9)),
)
def test_a_window_holds_its_zone_and_is_a_part_of_the_whole_input(frame, corner):
    whole = Letterbox.fit(Size(*frame), SIZE, 32)
    points = np.add(corner, [(0, 0), (0.1, 0), (0.1, 0.1)]).clip(0, 1).tolist()
    if not (window := Window.fit([Intrusion(points=points)], whole, 32)):
        return
    assert (window.box[:2] <= window.zones[:2]).all()
    assert (window.box[2:] >= window.zones[2:] - 1e-3).all()
    picture = Still(np.random.default_rng(0).integers(256, size=(*frame[::-1], 3), dtype=np.uint8))
    left, top = np.subtract(whole.corner, window.letterbox.corner)
    width, height = window.letterbox.padded
    expected = whole.apply(picture)[top : top + height, left : left + width]
    assert np.array_equal(window.letterbox.apply(picture), expected)


def test_a_replay_gives_the_same_alarms_with_any_workers_and_without_the_savings(
    model, detector, empty
):
    def visits(index):
        if 80 <= index < 90:
            return 130 - 9 * (index - 80), 170, 140 - 9 * (index - 80), 200
        return (10, 5, 70, 180) if 123 <= index < 128 else None

    def run(detector, **keys):
        site = site_for_source("video.mp4", model, [CORNER], **keys)
        steps = list(replay(site, "camera", detector, film(empty, visits)))
        alarms = [(e.state, e.frame) for step in steps for e in step.events if e.zone]
        return alarms, [step.analysis.detections.boxes.tolist() for step in steps[:-1]]

    alarms, boxes = run(detector)
    assert (alarms, boxes) == run(open_detector(model, threads=1))
    assert alarms == run(detector, crop=False, skip_still=False)[0]
    assert all(first[0] != second[0] for first, second in pairwise(alarms))
    assert len(alarms) == 4
