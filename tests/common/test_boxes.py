import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask

from pitwatch.boxes import Detections, Size, iou
from pitwatch.errors import InputError

sizes = st.builds(Size, st.integers(1, 5000), st.integers(1, 5000))
xywh = st.lists(st.tuples(*[st.integers(1, 40)] * 4), min_size=1, max_size=6).map(np.float32)


@pytest.mark.parametrize("text", ["640x480", " 640 X 480 ", "640*480", "640\u00d7480"])
def test_a_size_is_read_as_people_type_it(text):
    assert Size.parse(text) == Size(width=640, height=480)


def test_one_number_is_a_square():
    assert str(Size.parse("320")) == "320x320"


@pytest.mark.parametrize("text", ["", "big", "640x", "-640", "6.4", "1x2x3", "9" * 5000])
def test_what_is_not_a_size_is_refused(text):
    with pytest.raises(InputError, match="WIDTHxHEIGHT"):
        Size.parse(text)


@pytest.mark.parametrize("text", ["31", "640x0", "4097x640"])
def test_a_size_out_of_range_is_refused(text):
    with pytest.raises(InputError, match="from 32 to 4096"):
        Size.parse(text)


@given(sizes, sizes)
def test_a_fitted_size_fills_one_side_and_keeps_its_shape(size, limit):
    fitted = size.fitted_in(limit)
    assert 1 <= fitted.width <= limit.width
    assert 1 <= fitted.height <= limit.height
    assert fitted.width == limit.width or fitted.height == limit.height
    assert abs(fitted.width * size.height - fitted.height * size.width) <= max(size)


def test_rounding_up_leaves_a_multiple_alone():
    assert Size(640, 361).rounded_up(32) == (640, 384)


@given(xywh, xywh)
def test_iou_agrees_with_pycocotools(first, second):
    corners = [np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]) for boxes in (first, second)]
    assert iou(*corners) == pytest.approx(mask.iou(first, second, [0] * len(second)), abs=1e-6)


def test_iou_of_nothing_and_of_points():
    point = np.ones((1, 4), np.float32)
    assert iou(Detections.empty().boxes, point).shape == (0, 1)
    assert iou(point, point).tolist() == [[0]]


def test_selecting_detections_keeps_their_parts_together():
    found = Detections(np.float32([[0, 0, 1, 1], [2, 2, 3, 3]]), np.float32([1, 0.5]), np.arange(2))
    kept = found[found.scores < 0.7]
    assert len(kept) == 1
    assert (kept.boxes.tolist(), kept.class_ids.tolist()) == ([[2, 2, 3, 3]], [1])
