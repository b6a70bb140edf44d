import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.datasets import leaks, likeness, load_dataset, warn_if_split_leaks
from pitwatch.datasets.splitting import split
from pitwatch.errors import InputError
from tests.support.label_files import ROW, clip, coco, write_files, write_yolo
from tests.support.scenes import background, write_shapes_dataset


def names(samples):
    return [sample.path.name for sample in samples]


def photographs(count, folder=""):
    return {f"{folder}{index:04}.png": None for index in range(count)}


def test_an_unsplit_set_gets_the_same_validation_part_whatever_the_classes(tmp_path):
    write_shapes_dataset(tmp_path, train=30, val=0)
    ready = load_dataset(tmp_path).for_training()
    assert (len(ready.train), len(ready.val)) == (24, 6)
    assert names(load_dataset(tmp_path, ["helmet"]).for_evaluation("val")) == names(ready.val)


def test_a_given_split_is_kept(tmp_path):
    dataset = load_dataset(write_shapes_dataset(tmp_path, train=3, val=5))
    assert (
        names(dataset.for_training().val) == names(dataset.for_evaluation()) == names(dataset.val)
    )
    assert len(dataset.for_evaluation("all")) == 8
    with pytest.raises(InputError, match="no test part"):
        dataset.for_evaluation("test")


@pytest.mark.parametrize(("train", "val", "warned"), [(10, 0, True), (0, 10, False)])
def test_a_set_of_one_part_is_evaluated_whole_and_split_to_train(
    train, val, warned, tmp_path, logged
):
    dataset = load_dataset(write_shapes_dataset(tmp_path, train, val))
    assert len(dataset.for_evaluation()) == 10
    assert ("flatters the model" in logged.text) == warned
    assert [len(part) for part in dataset.for_training().parts.values()] == [8, 2, 0]


def test_an_unsplit_set_is_validated_even_beside_a_split_one(tmp_path):
    public, own = write_shapes_dataset(tmp_path / "public"), tmp_path / "own"
    ready = load_dataset([public, write_yolo(own, photographs(10))]).for_training()
    assert [sample.folder for sample in ready.val].count("own") == 2


def test_another_sets_validation_part_does_not_stand_in_for_ones_own(tmp_path):
    public = write_shapes_dataset(tmp_path / "public", 0, 10, classes=("person", "car"))
    ready = load_dataset([public, write_yolo(tmp_path / "own", photographs(10))], ["person"])
    assert [sample.folder for sample in ready.for_training().val] == ["public"] * 2 + ["own"] * 2


def test_two_halves_of_one_set_are_not_split_again(tmp_path):
    files = {"a.jpg": None, "b.jpg": None, "train.json": coco("a.jpg"), "val.json": coco("b.jpg")}
    write_files(tmp_path, files)
    dataset = load_dataset([tmp_path / "train.json", tmp_path / "val.json"])
    assert names(dataset.for_training().val) == names(dataset.for_evaluation()) == ["b.jpg"]


@pytest.mark.parametrize(
    ("copies", "rows", "message"),
    [(1, f"0 {ROW}", "too small"), (6, f"0 {ROW}", "too small"), (0, "", "no box")],
)
def test_a_set_that_cannot_train_is_refused(copies, rows, message, tmp_path):
    images = dict.fromkeys(photographs(copies), next(clip(0, 1))) or photographs(4)
    with pytest.raises(InputError, match=message):
        load_dataset(write_yolo(tmp_path, images, rows)).for_training()


def parts_of(folder, images, group_of, shares=(0.6, 0.2, 0.2)):
    """The groups in each part, after checking that no image was lost and no group divided."""
    parts = split(load_dataset(write_yolo(folder, images)).everything, shares)
    assert sum(map(len, parts)) == len(images)
    groups = [{group_of(sample.path) for sample in part} for part in parts]
    assert sum(map(len, groups)) == len(set().union(*groups))
    return groups


def test_frames_of_a_clip_stay_together_whatever_their_names(tmp_path, monkeypatch):
    monkeypatch.setattr(likeness, "_TILE", 16)  # so that groups span tiles
    frames = [(seed, frame) for seed in range(10) for frame in clip(seed, 6)]
    numbers = np.random.default_rng(0).permutation(len(frames))
    images = {f"{number}.jpg": frame for number, (_, frame) in zip(numbers, frames, strict=True)}
    clip_of = {name: seed for name, (seed, _) in zip(images, frames, strict=True)}
    assert list(map(len, parts_of(tmp_path, images, lambda path: clip_of[path.name]))) == [6, 2, 2]


@pytest.mark.parametrize(
    "pattern",
    [
        "{g}_walk_{n:03}.jpg",
        "{g}/{n}.jpg",
        "{g}a{n}b3c4d-{g}_{n}.jpg",
        "IMG_{g}_jpg.rf.{n}f{n}.jpg",
    ],
)
def test_names_keep_together_frames_that_look_unlike(pattern, tmp_path):
    group_of = {
        pattern.format(g=group, n=number): group for group in range(5) for number in range(4)
    }
    folder = tmp_path / "images"
    groups = parts_of(
        tmp_path, dict.fromkeys(group_of), lambda path: group_of[str(path.relative_to(folder))]
    )
    assert list(map(len, groups)) == [3, 1, 1]


def test_folders_of_numbered_photographs_are_not_taken_for_clips(tmp_path):
    images = photographs(20, "dusk/") | photographs(20, "lamp/") | photographs(20, "behavior/")
    for part in split(load_dataset(write_yolo(tmp_path, images)).train, (0.6, 0.4)):
        assert {sample.folder for sample in part} == {"dusk", "lamp", "behavior"}


def test_a_long_clip_stays_together_through_a_change_of_scene(tmp_path):
    images = {
        f"{name}_{index}.jpg": frame
        for seed, name in enumerate("abcde")
        for index, frame in enumerate([*clip(seed, 6), *clip(seed + 5, 6)])
    }
    assert list(map(len, parts_of(tmp_path, images, lambda path: path.name[0]))) == [3, 1, 1]


def test_one_camera_is_split_between_its_clips(tmp_path, logged):
    frames = list(clip(0, 20))
    images = {f"{'abcde'[index // 4]}_{index}.jpg": frame for index, frame in enumerate(frames)}
    assert list(map(len, parts_of(tmp_path, images, lambda path: path.name[0]))) == [3, 1, 1]
    assert "no split is free of leaks" in logged.text


def test_the_cost_of_holding_out_one_of_two_cameras_is_told(tmp_path, logged):
    images = {f"cam{seed}_{n}.jpg": each for seed in (0, 1) for n, each in enumerate(clip(seed, 5))}
    assert len(load_dataset(write_yolo(tmp_path, images)).for_training().train) == 5
    assert "Only 5 of the 10 images are left to train on" in logged.text


def test_one_clip_has_its_end_held_out(tmp_path, logged):
    images = {f"frame_{index}.jpg": frame for index, frame in enumerate(clip(0, 20))}
    ready = load_dataset(write_yolo(tmp_path, images)).for_training()
    assert names(ready.val) == [f"frame_{index}.jpg" for index in range(16, 20)]
    assert "no split is free of leaks" in logged.text


def test_a_rare_class_reaches_every_part(tmp_path):
    write_yolo(tmp_path, photographs(60))
    write_files(tmp_path, {f"labels/{index:04}.txt": f"1 {ROW}" for index in range(5)})
    parts = split(load_dataset(tmp_path).train, (0.6, 0.2, 0.2))
    assert [part.class_ids.sum() for part in parts] == [3, 1, 1]


@pytest.fixture(scope="module")
def forty(tmp_path_factory):
    return load_dataset(write_yolo(tmp_path_factory.mktemp("forty"), photographs(40))).train


@given(st.integers(2, 40), st.floats(0.01, 0.9), st.integers(0, 99))
def test_any_share_is_met_and_no_part_is_empty(forty, count, share, seed):
    train, val = split(forty[:count], (1 - share, share), seed)
    assert sorted(names(train + val)) == names(forty[:count])
    assert train
    assert val
    assert abs(len(val) - share * count) <= 1


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image,
        lambda image: image[:, ::-1],
        lambda image: image // 3,
        lambda image: image[4:, 6:],
        lambda image: cv2.resize(image, (128, 128)),
    ],
    ids=["copy", "mirrored", "darker", "cropped", "resized"],
)
def test_a_near_duplicate_across_the_split_is_told(change, tmp_path, logged):
    image = background(np.random.default_rng(1), (320, 240))
    write_yolo(tmp_path, photographs(8, "train/") | photographs(4, "val/"))
    warn_if_split_leaks(load_dataset(tmp_path))
    assert not logged.text
    write_yolo(tmp_path, {"train/first.png": image, "val/second.jpg": change(image)})
    warn_if_split_leaks(load_dataset(tmp_path))
    assert "of 5 held-out images looked at, 1 are" in logged.text
    assert "second.jpg" in logged.text


def test_a_leak_into_the_test_part_is_told(tmp_path, logged):
    first, second = clip(0, 2)
    write_yolo(tmp_path, {"train/a.jpg": first, "val/b.jpg": None, "test/c.jpg": second})
    warn_if_split_leaks(load_dataset(tmp_path))
    assert "c.jpg" in logged.text


def test_unlike_scenes_with_a_lamp_in_one_place_are_not_alike():
    rng = np.random.default_rng(0)
    scenes = [background(rng, (320, 240))[..., 0] // 8 for _ in range(2)]
    first, second = (
        likeness.signature(cv2.circle(each, (160, 100), 20, 255, -1)) for each in scenes
    )
    assert likeness.likeness(first[None], second[None]) < likeness.NEAR_DUPLICATE


def test_the_quick_look_at_a_large_set_finds_frames_by_their_names(tmp_path, logged, monkeypatch):
    monkeypatch.setattr(leaks, "QUICK_TRAIN", 4)
    first, second = clip(0, 2)
    write_yolo(
        tmp_path, photographs(40, "train/") | {"train/0017.png": first, "val/0017b.png": second}
    )
    warn_if_split_leaks(load_dataset(tmp_path))
    assert "0017.png" in logged.text


def test_a_public_set_that_was_split_with_care_does_not_leak(shared, logged):
    warn_if_split_leaks(load_dataset(shared / "data/ppe"))
    assert not logged.text
