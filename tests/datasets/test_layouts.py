"""Each tool's export of the same two images is read as the same set."""

import pytest

from pitwatch.datasets import load_dataset
from pitwatch.errors import InputError
from tests.support.label_files import BOX, ROW, coco, labels_in, voc, write_files

NAMES, HELMET = "person\nhelmet\n", f"1 {ROW}\n"


def pairs(train, val):
    """An image and its labels in each folder, with `images` changed to `labels` for the labels."""
    files = {}
    for folder, stem in ((train, "a"), (val, "b")):
        files[f"{folder}/{stem}.jpg"] = None
        files[f"{folder.replace('images', 'labels')}/{stem}.txt"] = HELMET
    return files


def ultralytics(text):
    return {**pairs("images/train", "images/val"), "data.yaml": f"{text}\nnames: [person, helmet]"}


def roboflow_coco(file_name):
    document = coco(file_name)
    children = [{**each, "supercategory": "site"} for each in document["categories"]]
    parent = {"id": 0, "name": "site", "supercategory": "none"}
    return {**document, "categories": [parent, *children]}


SPLIT = {
    "ultralytics": ultralytics("train: images/train\nval: [images/val]\ntest:"),
    "another machine": ultralytics(
        "path: /srv/gone\ntrain: /srv/gone/images/train\nval: images/val"
    ),
    "windows": ultralytics("train: D:\\sets\\x\\Images\\Train\\\nval: .\\images\\val"),
    "names alone": ultralytics(""),
    "roboflow": {
        **pairs("train/images", "valid/images"),
        "data.yaml": "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n"
        "nc: 2\nnames: ['person', 'helmet']\nroboflow: {version: 1}",
    },
    "roboflow darknet": {
        **pairs("train", "valid"),
        "train/_darknet.labels": NAMES,
        "valid/_darknet.labels": NAMES,
    },
    "roboflow coco": {
        "train/a.jpg": None,
        "valid/b.jpg": None,
        "train/_annotations.coco.json": roboflow_coco("a.jpg"),
        "valid/_annotations.coco.json": roboflow_coco("b.jpg"),
    },
    "roboflow voc": {
        "train/a.jpg": None,
        "valid/b.jpg": None,
        "train/a.xml": voc("a.jpg"),
        "valid/b.xml": voc("renamed since.jpg"),
    },
    "cvat yolo 1.1": {
        **pairs("obj_train_data", "obj_valid_data"),
        "obj.data": "classes = 2 # both\ntrain = 'data/train.txt'\nvalid = data/valid.txt\n"
        "names = data/obj.names\nbackup = backup/\n",
        "obj.names": NAMES,
        "train.txt": "data/obj_train_data/a.jpg\n",
        "valid.txt": "data/obj_valid_data/b.jpg\n",
    },
    "cvat ultralytics": {
        **pairs("images/Train", "images/Validation"),
        "data.yaml": "Train: Train.txt\nValidation: Validation.txt\npath: .\n"
        "names:\n  1: helmet\n  0: person\n",
        "Train.txt": "data/images/Train/a.jpg\n",
        "Validation.txt": "./images/Validation/b.jpg\n",
    },
    "cvat coco": {
        "images/Train/a.jpg": None,
        "images/Validation/b.jpg": None,
        "annotations/instances_Train.json": coco("a.jpg"),
        "annotations/instances_Validation.json": coco("b.jpg"),
    },
    "coco": {
        "train2017/a.jpg": None,
        "val2017/b.jpg": None,
        "annotations/instances_train2017.json": coco("a.jpg"),
        "annotations/instances_val2017.json": coco("b.jpg"),
        "annotations/captions_val2017.json": {"images": [{"file_name": "b.jpg"}]},
    },
    "voc": {
        "JPEGImages/a.jpg": None,
        "JPEGImages/b.jpg": None,
        "SegmentationClass/a.png": None,
        "Annotations/a.xml": voc("a.jpg"),
        "Annotations/b.xml": voc("b.jpg"),
        "ImageSets/Main/trainval.txt": "a\nb\n",
        "ImageSets/Main/val.txt": "b\n",
        "ImageSets/Main/helmet_val.txt": "b 1\n",
        "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\nhelmet:1,2,3::\n",
    },
    "lists": {
        **pairs("images", "images"),
        "classes.txt": NAMES,
        "train.txt": "C:\\sets\\images\\a.jpg\n",
        "val.txt": "/srv/gone/images/B.JPG\n",
    },
}
UNSPLIT = {
    "label studio yolo": {**pairs("images", "images"), "classes.txt": NAMES, "notes.json": {}},
    "label studio coco": {"images/a.jpg": None, "result.json": coco("../../media/upload/1/a.jpg")},
    "label studio voc": {"images/a.jpg": None, "Annotations/a.xml": voc("a.jpg")},
    "labelimg": {"a.jpg": None, "a.txt": HELMET, "classes.txt": NAMES},
    "cvat coco": {
        "images/default/a.jpg": None,
        "annotations/instances_default.json": coco("a.jpg"),
    },
}


def as_windows_saves(files):
    return {
        name: "\ufeff" + content.replace("\n", "\r\n\r\n") if isinstance(content, str) else content
        for name, content in files.items()
    }


@pytest.mark.parametrize("saved", [dict, as_windows_saves])
@pytest.mark.parametrize("layout", SPLIT)
def test_split_layouts(layout, saved, tmp_path, logged):
    write_files(tmp_path / "井下 数据" / "export", saved(SPLIT[layout]))
    dataset = load_dataset(tmp_path / "井下 数据")
    assert labels_in(dataset) == {"train/a.jpg": [("helmet", BOX)], "val/b.jpg": [("helmet", BOX)]}
    assert dataset.classes == (("helmet",) if "voc" in layout else ("person", "helmet"))
    assert {sample.folder for sample in dataset.everything} == {""}
    assert not logged.text


@pytest.mark.parametrize("layout", UNSPLIT)
def test_a_set_that_names_no_parts_is_all_train(layout, tmp_path, logged):
    dataset = load_dataset(write_files(tmp_path, UNSPLIT[layout]))
    assert labels_in(dataset)["train/a.jpg"] == [("helmet", BOX)]
    assert not dataset.val
    assert not logged.text


@pytest.mark.parametrize(
    ("layout", "file", "images"),
    [
        ("roboflow", "data.yaml", ["train/a.jpg", "val/b.jpg"]),
        ("cvat yolo 1.1", "obj.data", ["train/a.jpg", "val/b.jpg"]),
        ("coco", "annotations/instances_val2017.json", ["val/b.jpg"]),
        ("roboflow coco", "valid/_annotations.coco.json", ["val/b.jpg"]),
        ("lists", "train.txt", ["train/a.jpg"]),
    ],
)
def test_a_file_may_be_given(layout, file, images, tmp_path):
    assert list(labels_in(load_dataset(write_files(tmp_path, SPLIT[layout]) / file))) == images


def test_a_description_may_lie_apart_from_its_set(tmp_path):
    write_files(tmp_path / "sets/mine", pairs("images/train", "images/val"))
    text = "path: ../sets/mine\ntrain: images/train\nval: images/val\nnames: [person, helmet]"
    write_files(tmp_path, {"configs/mine.yaml": text})
    assert len(load_dataset(tmp_path / "configs/mine.yaml").val) == 1


def test_roboflow_paths_do_not_lead_to_a_neighbouring_set(tmp_path):
    write_files(tmp_path, {"train/images/other.jpg": None, "train/labels/other.txt": ""})
    dataset = load_dataset(write_files(tmp_path / "set", SPLIT["roboflow"]))
    assert dataset.train[0].path.name == "a.jpg"


def test_a_lost_part_is_not_taken_for_the_whole_set(tmp_path):
    write_files(tmp_path, ultralytics("train: images/train\nval: gone/valid/images"))
    with pytest.raises(InputError, match=r"data\.yaml, line 2: the val images"):
        load_dataset(tmp_path)


def test_training_images_named_as_validation_are_no_validation_part(tmp_path, logged):
    dataset = load_dataset(write_files(tmp_path, ultralytics("train: images\nval: images")))
    assert (len(dataset.train), len(dataset.val)) == (2, 0)
    assert "line 2: these are the train images again" in logged.text


def test_labels_that_a_set_in_a_subfolder_hides_are_named(tmp_path, logged):
    write_files(tmp_path / "old", SPLIT["ultralytics"])
    assert len(load_dataset(write_files(tmp_path, UNSPLIT["label studio coco"])).everything) == 2
    assert "result.json: this is not read" in logged.text


def test_coco_files_of_one_set_must_name_the_same_classes(tmp_path, logged):
    helmets = coco("b.jpg") | {"categories": [{"id": 9, "name": "helmet"}]}
    files = {"a.jpg": None, "b.jpg": None, "a.json": coco("a.jpg"), "b.json": helmets}
    load_dataset(write_files(tmp_path, files))
    assert "b.json: unlike the set's other files, this has no class 'person'" in logged.text


def test_names_stay_as_they_were_typed(tmp_path):
    files = {**ultralytics(""), "data.yaml": "names: [00_30, 90, no, 安全帽, coal\xa0miner, 1.50]"}
    classes = load_dataset(write_files(tmp_path, files)).classes
    assert classes == ("00_30", "90", "no", "安全帽", "coal miner", "1.50")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.jpg": None, "a.txt": HELMET}, "Nothing names the classes"),
        ({"a.jpg": None}, "has images, but no labels"),
        ({"a.jpg": None, "a.json": {"shapes": []}}, r"a\.json is not COCO"),
        ({"classes.txt": "a", "train.txt": "\n"}, r"train\.txt: this lists no image"),
        ({"classes.txt": "# ours\na"}, "line 1: a comment here"),
        ({"classes.txt": "a", "images/.keep": "", "labels/a.txt": ""}, "no image has this name"),
        ({"notes.md": ""}, "Found no images"),
        ({"data.yaml": "train: images"}, "has no 'names'"),
        ({"data.yaml": "nc: 3\nnames: [a, b]"}, "line 1: 'nc' is 3, but there are 2 names"),
        ({"data.yaml": "names: {0: a, 2: b}"}, "line 1: 'names' has no class 1"),
        ({"data.yaml": "names: a, b"}, "line 1: 'names' must list"),
        ({"data.yaml": "names: [a]"}, "Found no labelled images"),
        ({"data.yaml": "pitwatch_format: 2"}, "Update pitwatch"),
        ({"a.yaml": "names: [a]", "b.yaml": "names: [b]"}, r"both a\.yaml and b\.yaml"),
        ({"a/data.yaml": "", "b/data.yaml": ""}, "several sets"),
        ({"train/classes.txt": "a", "val/classes.txt": "b"}, "name different classes"),
        ({"obj.data": "names = gone.names"}, "line 1: there is no file of class names"),
        ({"classes.txt": "a", "train.txt": "\ngone.jpg"}, r"train\.txt, line 2: there is no image"),
        ({"classes.txt": "安全帽".encode("gbk")}, "not UTF-8"),
    ],
)
def test_what_cannot_be_read_is_named(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_dataset(write_files(tmp_path, files))


@pytest.mark.parametrize(
    ("name", "parts", "boxes"),
    [("ppe", (800, 255), 6605), ("heads", (400, 100), 3598), ("coco50", (0, 50), 382)],
)
def test_public_sets(shared, name, parts, boxes):
    dataset = load_dataset(shared / "data" / name)
    assert (len(dataset.train), len(dataset.val)) == parts
    assert len(dataset.everything.boxes) == boxes
