import cv2
import pytest

from pitwatch.boxes import Size
from pitwatch.images import list_images
from pitwatch.monitor.health import CameraHealth
from pitwatch.monitor.site.health import Health
from pitwatch.video.files import read_frames
from tests.support import camera_faults as inject
from tests.support.camera_faults import during, replay, story, unencoded, watch, with_clock
from tests.support.encoding import Encoding
from tests.support.roadway import Roadway

H264 = Encoding("h264", preset="superfast")
H265 = Encoding("hevc", crf=28, preset="ultrafast")

OBSCURED = [
    ("lights_out", "black", H264),
    ("dark_cover", "black", H265),
    ("lamp_in_lens", "blinded", H264),
    ("white_out", "blinded", H265),
    ("grey_cover", "covered", H265),
    ("cloth", "covered", H264),
]


@pytest.mark.parametrize(("fault", "name", "encoding"), [*OBSCURED, ("mud", "fouled", H264)])
def test_loss_of_sight_is_raised_within_a_second_and_clears(fault, name, encoding):
    scene = with_clock(during(1.1, 2.5, getattr(inject, fault), Roadway(seed=1).grey))
    events = watch(scene, 4, encoding)
    assert story(events) == [f"{name} raised", f"{name} cleared"]
    assert 1.1 < events[0].time <= 2.1


@pytest.mark.parametrize(("fault", "name", "encoding"), OBSCURED)
def test_a_camera_that_is_blind_from_the_start_is_never_healthy(fault, name, encoding):
    health = CameraHealth("tail", Health(), live=False)
    scene = with_clock(during(0, 1.5, getattr(inject, fault), Roadway(seed=2).grey))
    frames = list(encoding.transmit(inject.film(scene, 3.6)))
    (raised,) = replay(frames[:15], health)
    assert (raised.rule, health.ready, health.view) == (name, False, None)
    assert raised.time <= 1
    assert story(replay(frames[15:], health)) == [f"{name} cleared"]
    assert health.healthy


def test_a_long_cover_is_one_fault_though_the_picture_is_also_still():
    def blank(scene, start):
        return lambda time: scene(start) * 0

    scene = during(1, 9, blank, inject.still(Roadway(seed=1).grey(0)))
    assert story(watch(scene, 13, H264)) == ["black raised", "black cleared"]


@pytest.mark.parametrize("fault", [inject.half_cover, inject.out_of_focus])
def test_a_partial_loss_is_a_fault_if_it_stays(fault):
    scene = Roadway(seed=3).grey
    assert replay(unencoded(during(1, 4, fault, scene), 6, rate=5)) == []
    events = replay(unencoded(during(1, 8, fault, scene), 10, rate=5))
    assert [event.state for event in events] == ["raised", "cleared"]


def test_fouling_over_an_hour_is_not_learnt_as_normal():
    scene = during(0, 3600, inject.fouling_over(3600), Roadway(seed=4).grey)
    events = replay(unencoded(scene, 3640, rate=0.125))
    assert story(events) == ["fouled raised", "fouled cleared"]
    assert 900 < events[0].time < 3200


@pytest.mark.parametrize("change", ["infrared", "dimmed", "cap_lamp"])
def test_a_change_of_light_is_not_a_fault(change):
    scene = during(1, 8, getattr(inject, change), Roadway(seed=5).grey)
    assert watch(scene, 9, H264) == []


def test_hazy_and_glaring_mine_frames_are_healthy(shared):
    for index, path in enumerate(list_images(shared / "data/mine")):
        image = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
        scene = inject.still(cv2.resize(image, (384, 288), interpolation=cv2.INTER_AREA))
        health = CameraHealth("face", Health(), live=False)
        assert watch(scene, 2.1, (H264, H265)[index % 2], health) == [], path.name
        assert health.healthy, path.name


def test_real_footage_is_healthy(shared):
    assert replay(read_frames(shared / "data/video/pets.avi")) == []


@pytest.mark.parametrize(("fault", "name"), [("cloth", "covered"), ("lamp_in_lens", "blinded")])
def test_loss_of_sight_in_real_footage(shared, fault, name):
    pets = inject.footage(shared / "data/video/pets.avi", Size(384, 288))
    events = watch(during(1, 2.2, getattr(inject, fault), pets), 3.6, H264)
    assert story(events) == [f"{name} raised", f"{name} cleared"]
