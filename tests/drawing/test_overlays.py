import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.boxes import Detections
from pitwatch.drawing.colours import GREEN, RED, class_colour
from pitwatch.drawing.overlays import Mark, draw_detections, draw_marks
from pitwatch.drawing.text import render_label


def black(width=320, height=240):
    return np.zeros((height, width, 3), np.uint8)


def where(image, colour):
    return (image == colour).all(axis=2)


def one_detection(box):
    return Detections(np.float32([box]), np.float32([0.9]), np.int64([1]))


def test_a_box_is_drawn_on_a_copy_with_its_caption_above():
    image = black()
    drawn = draw_detections(image, one_detection([100, 80, 200, 180]), ["helmet", "person"])
    coloured = where(drawn, class_colour(1))
    assert not image.any()
    assert np.flatnonzero(coloured[130]).tolist() == [100, 101, 198, 199]
    assert not drawn[82:178, 102:198].any()
    label = render_label("person 0.90", class_colour(1), 12, 320)
    assert (drawn[80 - len(label) : 80, 100 : 100 + label.shape[1]] == label).all()


def test_nothing_detected_draws_nothing():
    assert not draw_detections(black(), Detections.empty(), []).any()


def test_captions_keep_their_share_of_a_larger_picture():
    shares = []
    for scale in (1, 4):
        found = one_detection(np.multiply([100, 100, 300, 300], scale))
        drawn = draw_detections(black(960 * scale, 540 * scale), found, ["a", "b"])
        shares.append(drawn[: 100 * scale].any(axis=(1, 2)).mean())
    assert shares[1] == pytest.approx(shares[0], rel=0.1)


def test_two_captions_of_one_box_are_both_whole():
    image, box = black(), np.float32([100, 80, 160, 180])
    draw_marks(image, [Mark(box, "person", RED), Mark(box, "person", GREEN)])
    for colour in (RED, GREEN):
        assert (
            where(image, colour).sum()
            >= where(render_label("person", colour, 12, 320), colour).sum()
        )


@given(
    st.integers(1, 80),
    st.integers(1, 80),
    st.lists(st.floats(-1e6, 1e6), min_size=4, max_size=4).map(sorted),
    st.text(max_size=30),
)
def test_any_box_and_name_show_on_any_picture(width, height, box, name):
    assert draw_detections(black(width, height), one_detection(box), ["", name]).any()


@pytest.mark.parametrize("letters", ["矿工帽", "łąś", "жэю"])
def test_letters_have_their_own_shapes(letters):
    """A font draws every letter that it lacks as one same box."""
    assert len({render_label(letter, RED, 20, 100).tobytes() for letter in letters}) == 3


def test_a_long_caption_keeps_both_ends():
    labels = [
        render_label(f"{start}{'-' * 5000}{end}", RED, 14, 200) for start, end in ("ab", "xb", "ax")
    ]
    assert all(150 < label.shape[1] <= 200 for label in labels)
    assert len({label.tobytes() for label in labels}) == 3
