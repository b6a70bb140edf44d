import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.api import open_detector
from pitwatch.boxes import iou
from pitwatch.errors import InputError, PitwatchError
from pitwatch.inference.nms import suppress
from tests.support.blob_model import write_blob_model


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "blob.onnx"
    return open_detector(write_blob_model(path, ("person", "helmet")))


@given(width=st.integers(100, 700), height=st.integers(100, 700))
def test_boxes_come_back_in_source_pixels(detector, width, height):
    image = np.full((height, width, 3), 60, np.uint8)
    left, top, right, bottom = box = (width // 5, height // 2, width * 3 // 5, height * 9 // 10)
    image[top:bottom, left:right] = (0, 255, 0)
    found = detector(image)
    assert found.class_ids.tolist() == [1]
    assert found.boxes[0] == pytest.approx(box, abs=3 * max(width, height) / 160)


def test_choosing_classes_keeps_their_ids(detector):
    image = np.zeros((64, 64, 3), np.uint8)
    image[:32, :, 2] = image[32:, :, 1] = 255
    assert sorted(detector(image).class_ids) == [0, 1]
    assert detector.with_settings(classes=["helmet"])(image).class_ids.tolist() == [1]
    assert not len(detector.with_settings(conf=0.95)(image))


def test_nan_is_a_fault_and_not_an_empty_scene(tmp_path):
    broken = open_detector(write_blob_model(tmp_path / "nan.onnx", score=np.nan))
    with pytest.raises(PitwatchError, match="NaN"):
        broken(np.zeros((64, 64, 3), np.uint8))


def test_an_array_that_is_no_image_is_refused(detector):
    with pytest.raises(InputError, match="BGR uint8"):
        detector(np.zeros((64, 64, 3), np.float32))


@pytest.mark.parametrize("count", [40, 500])
@given(seed=st.integers(0, 10_000))
def test_nms_keeps_what_the_greedy_rule_keeps(count, seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 30, (count, 2))
    boxes = np.float32(np.hstack([corners, corners + rng.uniform(10, 40, (count, 2))]))
    scores, overlaps, expected = rng.random((count, 2), np.float32), iou(boxes, boxes), []
    for column in scores.T:
        kept = []
        for place in np.argsort(-column):
            if column[place] >= 0.3 and (overlaps[place, kept] <= 0.5).all():
                kept.append(place)
        expected += column[kept].tolist()
    assert suppress(boxes, scores, 0.3, 0.5).scores.tolist() == sorted(expected, reverse=True)


@pytest.mark.parametrize("pairs", [1, 200])
def test_nms_keeps_boxes_that_overlap_by_exactly_the_limit(pairs):
    boxes = np.float32([[4 * n, 0, 4 * n + wide, 1] for n in range(pairs) for wide in (1, 2)])
    assert len(suppress(boxes, np.ones((len(boxes), 1), np.float32), 0.3, 0.5)) == 2 * pairs
