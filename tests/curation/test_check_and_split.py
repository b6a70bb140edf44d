import json

import numpy as np
import pytest

from pitwatch.datasets import load_dataset
from pitwatch.images import read_image
from tests.support.label_files import ROW, clip, coco, labels_in, write_files, write_yolo
from tests.support.scenes import write_shapes_dataset


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_check_counts_and_draws(cli, tmp_path):
    write_shapes_dataset(tmp_path / "site", train=6, val=2)
    write_files(tmp_path, {"site/labels/val/val0000.txt": "", "site/images/val/new.jpg": None})
    outcome = cli("data", "check", "site", "--json")
    report = json.loads(outcome.out)
    assert (outcome.status, report["usable"]) == (0, True)
    assert (report["images"], report["left_out"]) == (9, 1)
    assert report["boxes"] == {"person": 7, "helmet": 7}
    assert report["parts"]["val"]["background"] == 1
    assert report["near_duplicates"] == []
    assert read_image(tmp_path / report["sheet"]).shape[1] > 1000


def test_check_lists_every_fault(cli, tmp_path):
    write_yolo(tmp_path / "site", dict.fromkeys(["a.jpg", "b.jpg", "c.jpg"]))
    whole = (tmp_path / "site/images/c.jpg").read_bytes()
    broken = {"labels/a.txt": f"7 {ROW}\nperson", "images/b.jpg": "", "images/c.jpg": whole[:-200]}
    write_files(tmp_path / "site", broken)
    outcome = cli("data", "check", "site", "--json")
    found = [(each["file"][-5:], each["line"]) for each in json.loads(outcome.out)["faults"]]
    assert found == [("a.txt", 1), ("a.txt", 2), ("b.jpg", None), ("c.jpg", None)]
    assert outcome.status == 2
    assert "first of 4 errors" in outcome.err
    assert "a.txt, line 2" in cli("data", "check", "site").out


def test_a_quick_check_reads_headers_and_says_what_it_leaves_unknown(cli, tmp_path):
    image = next(clip(0, 1))
    write_yolo(tmp_path / "site", {"train/a.jpg": image, "train/b.jpg": None, "val/c.jpg": image})
    write_files(tmp_path / "site", {"images/train/b.jpg": "not a picture"})
    outcome = cli("data", "check", "site", "--quick", "--json")
    report = json.loads(outcome.out)
    assert [each["file"][-5:] for each in report["faults"]] == ["b.jpg"]
    assert (outcome.status, report["images"], report["near_duplicate_count"]) == (2, 3, None)
    assert "The split leaks" in outcome.err
    assert "No near-duplicates" not in cli("data", "check", "site", "--quick").out


def test_check_does_not_flood_the_terminal(cli, tmp_path):
    write_yolo(tmp_path / "site", {"a.jpg": None}, "bad\n" * 30)
    out = cli("data", "check", "site").out
    assert out.count("a.txt, line") == 20
    assert "30 errors in all" in out


def test_any_kind_of_image_is_the_same_picture(cli, tmp_path):
    image = next(clip(0, 1))
    kinds = {
        "grey.JPG": image[..., 1],
        "16 bit.png": image.astype(np.uint16) * 257,
        "16 bit.b.TIFF": image.astype(np.uint16) * 257,
        "透明.PNG": np.dstack([image, np.full_like(image[..., 0], 255)]),
    }
    write_yolo(tmp_path / "site", {"train/a.jpg": image} | {f"val/{n}": kinds[n] for n in kinds})
    report = json.loads(cli("data", "check", "site", "--json").out)
    assert (report["faults"], report["images"], report["near_duplicate_count"]) == ([], 5, 4)


def test_check_finds_leaks_between_any_parts(cli, tmp_path):
    (first, second), (third, fourth) = clip(0, 2), clip(1, 2)
    images = {"train/a.jpg": first, "val/b.jpg": second, "val/c.jpg": third, "test/d.jpg": fourth}
    write_yolo(tmp_path / "site", images)
    report = json.loads(cli("data", "check", "site", "--json").out)
    pairs = [(leak["image"][-5:], leak["twin"][-5:]) for leak in report["near_duplicates"]]
    assert pairs == [("b.jpg", "a.jpg"), ("d.jpg", "c.jpg")]
    outcome = cli("data", "check", "site")
    assert outcome.status == 0
    assert "The split leaks: 2" in outcome.out


def test_the_sheet_never_joins_the_set(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.chdir(write_yolo(tmp_path / "site", {"a.jpg": None}))
    for _ in range(2):
        assert json.loads(cli("data", "check", ".", "--json").out)["images"] == 1


def by_name(dataset):
    return {key.partition("/")[2]: labels for key, labels in labels_in(dataset).items()}


def test_split_mends_a_leaking_set_and_keeps_its_labels(cli, tmp_path):
    images = {
        f"{'val' if index % 2 else 'train'}/{seed * 4 + index}.jpg": frame
        for seed in range(10)
        for index, frame in enumerate(clip(seed, 4))
    }
    write_yolo(tmp_path / "site", images, names='["no", "安全帽: a"]')
    outcome = cli("data", "split", "site", "-o", "made", "--val", 0.2, "--test", 0.1, "--json")
    assert json.loads(outcome.out) == {"out": "made", "train": 28, "val": 8, "test": 4}
    assert by_name(load_dataset("made")) == by_name(load_dataset("site"))
    assert load_dataset("made").classes == ("no", "安全帽: a")
    assert json.loads(cli("data", "check", "made", "--json").out)["near_duplicate_count"] == 0


def test_split_keeps_masks_crowds_and_images_of_one_name(cli, tmp_path):
    write_yolo(
        tmp_path / "site", dict.fromkeys(["train/a.jpg", "val/a.jpg", "val/b.jpg"]), names="[lamp]"
    )
    write_files(tmp_path / "crowds", {"c.jpg": None, "labels.json": coco("c.jpg", iscrowd=1)})
    assert cli("data", "split", "site", "crowds", "-o", "made", "--test", 0).status == 0
    assert json.loads(cli("data", "check", "made", "--json").out)["ignored"] == 1
    made = load_dataset("made")
    assert made.classes == ("lamp", "person", "helmet")
    assert sorted((s.folder, s.labelled.tolist(), s.crowd.tolist()) for s in made.everything) == [
        ("crowds", [False, True, True], [True]),
        *[("site", [True, False, False], [False])] * 3,
    ]
    assert labels_in(made.for_training()) == labels_in(made)
    assert len(made.for_evaluation()) == len(made.val)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "site"], "already exists"),
        (["-o", "made", "--val", 20], "shares of the set"),
        (["-o", "made"], "too few different images"),
    ],
)
def test_a_refused_split_leaves_nothing(arguments, message, cli, tmp_path):
    write_yolo(tmp_path / "site", {"a.jpg": None})
    outcome = cli("data", "split", "site", *arguments)
    assert outcome.status == 2
    assert message in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["site"]
