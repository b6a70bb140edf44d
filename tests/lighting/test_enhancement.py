import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.boxes import Size
from pitwatch.errors import InputError
from pitwatch.images import Still, resize
from pitwatch.inference.info import PADDING
from pitwatch.inference.letterbox import Letterbox
from pitwatch.inference.lighting.enhancement import OFF, Enhancement, parse_setting
from tests.support.scenes import background

IMAGE = background(np.random.default_rng(0), (320, 200)) // 2 + 20
ENHANCEMENTS = st.builds(
    Enhancement,
    st.integers(1, 400).map(lambda tenths: tenths / 10),
    st.integers(1, 16),
    st.booleans(),
)


def test_it_is_clahe_on_the_luma_at_the_networks_size_and_spares_the_padding():
    letterbox = Letterbox.fit(Size(320, 200), Size(160, 160), 32)
    planes = cv2.cvtColor(resize(IMAGE, letterbox.scaled), cv2.COLOR_BGR2YCrCb)
    planes[..., 0] = cv2.createCLAHE(2, (8, 8)).apply(planes[..., 0].copy())
    expected = letterbox.apply(Still(cv2.cvtColor(planes, cv2.COLOR_YCrCb2BGR)))
    given_to_network = letterbox.apply(Enhancement(2, 8)(Still(IMAGE)))
    assert np.abs(given_to_network.astype(int) - expected).max() <= 3
    assert np.abs(given_to_network.astype(int) - letterbox.apply(Still(IMAGE))).max() > 20
    assert (given_to_network[0] == PADDING).all()


def test_off_does_no_work_at_all():
    picture = Still(IMAGE)
    assert OFF(picture) is picture


def test_soft_leaves_less_noise_and_colour():
    noisy = IMAGE + np.random.default_rng(0).integers(0, 12, IMAGE.shape, np.uint8)
    plain, soft = (Enhancement(2, 4, soft)(Still(noisy)).pixels() for soft in (False, True))
    assert (
        np.diff(soft.astype(int), 2, axis=0).std() < np.diff(plain.astype(int), 2, axis=0).std() / 2
    )
    assert np.ptp(soft, axis=2).mean() < 0.6 * np.ptp(plain, axis=2).mean()


@given(ENHANCEMENTS, st.integers(1, 70), st.integers(1, 70))
def test_any_setting_suits_any_size_and_leaves_the_source_alone(enhancement, width, height):
    source = IMAGE[:height, :width]
    before = source.copy()
    result = enhancement(Still(source)).pixels()
    assert (result.shape, result.dtype) == (source.shape, np.uint8)
    assert (source == before).all()
    assert parse_setting(str(enhancement)) == enhancement


@pytest.mark.parametrize("text", ["2,8", " 2.0, 8 ", "2\uff0c8", "2 8", "(2,8)", "[2, 8]"])
def test_a_setting_is_read_as_people_type_it(text):
    assert parse_setting(text) == Enhancement(2, 8)


@pytest.mark.parametrize("text", ["", "on", "2", "0,8", "2,0", "2,99", "nan,8", "-2,8", "2,5,8"])
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="CLIP,GRID"):
        parse_setting(text)
