import cv2
import numpy as np
import PIL.Image
import pytest

from pitwatch import images
from pitwatch.boxes import Size
from pitwatch.errors import InputError
from pitwatch.images import list_images, read_image, read_size, read_small_grey, resize, size_of
from tests.support.scenes import background

COLOUR = background(np.random.default_rng(0), (96, 64))
GREY = COLOUR[..., 0]


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (GREY, np.dstack([GREY] * 3)),
        (GREY.astype(np.uint16) * 257, np.dstack([GREY] * 3)),
        (COLOUR.astype(np.uint16) * 257, COLOUR),
        (np.dstack([COLOUR, np.full_like(GREY, 255)]), COLOUR),
    ],
    ids=["grey", "16-bit grey", "16-bit", "alpha"],
)
def test_any_depth_reads_as_bgr(stored, expected, suffix, tmp_path):
    path = tmp_path / f"井下 1{suffix.upper()}"
    path.write_bytes(cv2.imencode(suffix, stored)[1].tobytes())
    np.testing.assert_array_equal(read_image(path), expected)
    assert read_small_grey(path, 32).dtype == np.uint8


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_exif_turns_the_pixels_and_the_size_alike(orientation, suffix, tmp_path):
    path, exif = tmp_path / f"a{suffix}", PIL.Image.Exif()
    exif[0x0112] = orientation
    PIL.Image.fromarray(GREY).save(path, exif=exif)
    upright = np.rot90(GREY, {1: 0, 3: 2, 6: 3, 8: 1}[orientation])
    np.testing.assert_allclose(read_image(path)[..., 0], upright, atol=20)
    assert read_size(path) == size_of(upright)
    assert size_of(read_small_grey(path, 32)).fitted_in(Size(96, 96)) == size_of(upright)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.7])
def test_a_cut_file_is_refused(kept, suffix, tmp_path):
    path, whole = tmp_path / f"a{suffix}", cv2.imencode(suffix, COLOUR)[1].tobytes()
    path.write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(InputError, match=f"a{suffix}"):
        read_image(path)


def test_a_huge_image_is_refused_before_it_is_decoded(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    images.write_image(tmp_path / "a.png", COLOUR)
    with pytest.raises(InputError, match="over the limit"):
        read_image(tmp_path / "a.png")


def test_listing_skips_hidden_files_and_follows_links_once(tmp_path):
    for name in ("set/b.JPG", "set/._b.JPG", "set/.cache/c.jpg", "set/b.txt", "other/a.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "set/linked").symlink_to(tmp_path / "other")
    (tmp_path / "set/loop").symlink_to(tmp_path / "set")
    assert list_images(tmp_path / "set") == [tmp_path / "set/b.JPG", tmp_path / "set/linked/a.png"]


def test_shrinking_averages_and_does_not_skip():
    stripes = np.zeros((256, 256, 3), np.uint8)
    stripes[:, ::8] = 240
    np.testing.assert_allclose(resize(stripes, Size(32, 32)), 30, atol=1)
