"""Rows, objects and annotations as people write them."""

import contextlib
import io

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.datasets import load_dataset
from pitwatch.errors import InputError
from tests.support.label_files import BOX, ROW, SIZE, coco, labels_in, voc, write_files, write_yolo


def read_rows(folder, rows):
    return labels_in(load_dataset(write_yolo(folder, {"a.jpg": None}, rows)))["train/a.jpg"]


@pytest.mark.parametrize(
    "rows",
    [
        f"\ufeff\r\n  1 {ROW}  \r\n\r\n",
        "1,0.5,0.4,0.5,0.4",
        "1, 0.5, 0.4, 0.5, 0.4,",
        "1 0,5 0,4 0,5 0,4",
        "1;0,5;0,4;0,5;0,4",
        "1.0\t5e-1\t.4\t0.5\t0.4",
        f"# by the belt\n1 {ROW} 12",
        "1 0.25 0.2 0.75 0.3 0.5 0.6",
        "1 0.25,0.2 0.75,0.2 0.75,0.6 0.25,0.6",
    ],
)
def test_ordinary_rows_read_as_clean_ones(rows, tmp_path, logged):
    assert read_rows(tmp_path, rows) == [("helmet", BOX)]
    assert not logged.text


def test_keypoints_are_not_a_polygon(tmp_path):
    write_yolo(tmp_path, {"a.jpg": None}, f"0 {ROW} 0.9 0.9", names="[person]\nkpt_shape: [1, 2]")
    assert labels_in(load_dataset(tmp_path))["train/a.jpg"] == [("person", BOX)]


@pytest.mark.parametrize(
    ("rows", "boxes", "warning"),
    [
        ("", [], ""),
        ("0 0.9 0.5 0.24 1.02", [(0.78, 0, 1, 1)], ""),
        ("0 1 0.5 0.6 1", [(0.7, 0, 1, 1)], "a.txt, line 1: the box runs 30%"),
        (f"0 {ROW}\n0 {ROW}", [BOX], "a.txt, line 2: this repeats"),
        ("0 0.5 0.5 0 0.2", [], "a.txt, line 1: the box has no area"),
        ("0 0.5 0.5 1e-12 0.2", [], "a.txt, line 1: the box has no area"),
    ],
)
def test_boxes_are_mended_and_any_loss_is_told(rows, boxes, warning, tmp_path, logged):
    assert [box for _, box in read_rows(tmp_path, rows)] == boxes
    assert warning in logged.text if warning else not logged.text


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (f"2 {ROW}", "there is no class 2"),
        (f"-1 {ROW}", "there is no class -1"),
        (f"helmet {ROW}", "not all numbers"),
        ("0 0.5 0.5 0.2", "neither a box nor a polygon"),
        ("0 40 30 20 20", "If they are pixels"),
        ("0 nan 0.5 0.2 0.2", "not fractions"),
        ("0,0,5,0,4,0,5,0,4", "not fractions"),
        ("0 0.5 0.5 -0.2 0.2", "negative"),
        ("0 1.5 0.5 0.2 0.2", "outside the image"),
        (f"0 {ROW} 0.83", "a model's score"),
    ],
)
def test_a_broken_row_is_named(row, problem, tmp_path):
    with pytest.raises(InputError, match=rf"a\.txt, line 3: .*{problem}"):
        read_rows(tmp_path, f"0 {ROW}\n\n{row}")


@given(st.lists(st.sampled_from([*"01  ,;\n-e", "0.5 ", "0.2 ", "1e-12 ", "inf"])).map("".join))
def test_any_text_gives_sound_boxes_or_a_message(tmp_path_factory, text):
    with contextlib.suppress(InputError):
        folder = write_yolo(tmp_path_factory.mktemp("rows"), {"a.jpg": None}, text)
        for x1, y1, x2, y2 in load_dataset(folder).train[0].boxes:
            assert 0 <= x1 < x2 <= 1
            assert 0 <= y1 < y2 <= 1


def test_an_unlabelled_image_is_not_background(tmp_path, logged):
    write_yolo(tmp_path, {"夜班 1.JPG": None})
    write_files(tmp_path, {"images/new.jpg": None, "images/._a.jpg": "", "labels/train7.txt": ""})
    assert list(labels_in(load_dataset(tmp_path))) == ["train/夜班 1.JPG"]
    assert "new.jpg: this image has no labels, so it is left out" in logged.text
    assert "train7.txt: no image has this name" in logged.text


def test_a_listed_image_with_no_label_file_is_background(tmp_path, logged):
    write_files(tmp_path, {"classes.txt": "a", "train.txt": "a.jpg\na.jpg", "a.jpg": None})
    assert labels_in(load_dataset(tmp_path)) == {"train/a.jpg": []}
    assert "so it is background" in logged.text
    assert "listed again" in logged.text


def read_one(folder, labels, image=None):
    name = "a.xml" if isinstance(labels, str) else "labels.json"
    return load_dataset(write_files(folder, {"a.jpg": image, name: labels})).train[0]


@pytest.mark.parametrize(
    ("labels", "crowd"),
    [
        (coco("a.jpg", iscrowd=1), True),
        (coco("a.jpg", size=(None, None), image_id="7"), False),
        (coco("a.jpg", size=(160, 120), bbox=[40, 24, 80, 48]), False),
        (coco("a.jpg", bbox=[], segmentation=[[20, 12, 60, 12, 30, 36]]), False),
        (voc("a.jpg", size=(0, 0), extra="<difficult>1</difficult>"), True),
        (
            voc("a.jpg", extra="<part><name>lamp</name><bndbox><xmin>1</xmin></bndbox></part>"),
            False,
        ),
    ],
)
def test_pixels_become_fractions(labels, crowd, tmp_path):
    sample = read_one(tmp_path, labels)
    np.testing.assert_allclose(sample.boxes, [BOX])
    assert sample.crowd.tolist() == [crowd]


def turned_jpeg(orientation):
    """White at BOX as it is stored; and where that is once Pillow has made it upright."""
    image, exif, file = PIL.Image.new("L", SIZE), PIL.Image.Exif(), io.BytesIO()
    image.paste(255, (8, 12, 60, 36))
    exif[0x0112] = orientation
    image.save(file, "JPEG", exif=exif)
    upright = PIL.ImageOps.exif_transpose(PIL.Image.open(file))
    return file.getvalue(), upright.point(lambda value: 255 * (value > 128)).getbbox()


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("drawn_on", ["stored", "upright", "label studio"])
def test_boxes_follow_an_exif_turn(orientation, drawn_on, tmp_path):
    jpeg, (x1, y1, x2, y2) = turned_jpeg(orientation)
    upright_box = [x1, y1, x2 - x1, y2 - y1]
    labels = {
        "stored": voc("a.jpg", pixels=(8, 12, 60, 36)),
        "upright": coco("a.jpg", size=(60, 80), bbox=upright_box),
        "label studio": coco("a.jpg", bbox=upright_box) | {"info": {"contributor": "Label Studio"}},
    }
    boxes = read_one(tmp_path, labels[drawn_on], jpeg).boxes * (60, 80, 60, 80)
    np.testing.assert_allclose(boxes, [(x1, y1, x2, y2)], atol=0.01)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (coco("gone.jpg"), r"images\[0\]: there is no image 'gone.jpg'"),
        (coco("a.jpg", size=(60, 80)), r"the labels are for 60x80, but a\.jpg is 80x60"),
        (coco("a.jpg", category_id=4), r"annotations\[0\] \(id 1\): no category has the id 4"),
        (coco("a.jpg", image_id=8), "no image has the id 8"),
        (coco("a.jpg", bbox=[1, 2, 3]), "four numbers"),
        (coco("a.jpg", bbox=[1, 2, 3, None]), "must be a number"),
        (coco("a.jpg", bbox=[0.2, 0.2, 0.5, 0.5]), "looks like fractions"),
        (b'{"file_name":\n\n}', "line 3: not valid JSON"),
        (b'{"file_name":' + b"[" * 100_000, "nesting"),
        (voc("a.jpg", pixels=(60, 12, 20, 36)), r"a\.xml, line 4: the box's size is negative"),
        (voc("a.jpg", pixels=("", 12, 20, 36)), r"a\.xml, line 4: 'xmin' must be a number"),
        (voc("a.jpg", extra="<open>"), r"a\.xml, line 4: not valid XML"),
        ('<!DOCTYPE a [<!ENTITY b "c">]>' + voc("a.jpg"), "XML entities"),
        ("<annotations/>", "not Pascal VOC"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str | bytes) else None,
)
def test_broken_coco_and_voc_are_named(labels, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_one(tmp_path, labels)
