import gc
import pickle

import numpy as np
import pytest

from pitwatch.datasets import load_dataset
from pitwatch.errors import InputError
from tests.support.label_files import BOX, ROW, labels_in, write_files, write_yolo
from tests.support.scenes import write_shapes_dataset


@pytest.fixture
def sets(tmp_path):
    rows = f"0 {ROW}\n1 0.5 0.5 1 1"
    return [
        write_yolo(tmp_path / "site", {"night/a.jpg": None}, rows, "[person, helmet]"),
        write_yolo(tmp_path / "heads", {"b.jpg": None}, rows, "[Helmet, head]"),
    ]


def test_sets_join_by_name_and_remember_what_they_label(sets):
    dataset = load_dataset([*sets, sets[0]])
    assert dataset.classes == ("person", "helmet", "head")
    assert [sample.class_ids.tolist() for sample in dataset.train] == [[0, 1], [1, 2]]
    assert [sample.labelled.tolist() for sample in dataset.train] == [[1, 1, 0], [0, 1, 1]]
    assert [sample.folder for sample in dataset.train] == ["site/night", "heads"]


def test_an_alias_may_be_for_one_set(sets):
    dataset = load_dataset(sets, aliases={"heads:helmet": "helmeted head", "person": "miner"})
    assert dataset.classes == ("miner", "helmet", "helmeted head", "head")


def test_classes_choose_and_order(sets):
    dataset = load_dataset(sets, ["head", "person"])
    assert dataset.classes == ("head", "person")
    assert labels_in(dataset) == {
        "train/a.jpg": [("person", BOX)],
        "train/b.jpg": [("head", (0, 0, 1, 1))],
    }


def test_a_set_that_labels_no_chosen_class_is_left_out(sets, logged):
    assert len(load_dataset(sets, ["person"]).train) == 1
    assert "'heads' labels none of person, so its 1 images are left out" in logged.text


@pytest.mark.parametrize(
    ("classes", "aliases", "nearest"),
    [
        (["persn"], {}, "person"),
        (None, {"helmit": "a"}, "helmet"),
        (None, {"head:head": "a"}, "heads:head"),
    ],
)
def test_an_unknown_name_gets_the_nearest(sets, classes, aliases, nearest):
    with pytest.raises(InputError, match=f"Did you mean '{nearest}'"):
        load_dataset(sets, classes, aliases)


def test_a_class_that_a_set_names_but_never_uses_is_told_and_can_be_masked(sets, tmp_path, logged):
    helmets = write_yolo(tmp_path / "helmets", {"c.jpg": None}, f"1 {ROW}")
    load_dataset([sets[0], helmets])
    assert "--alias 'helmets:person=unused'" in logged.text
    masked = load_dataset([sets[0], helmets], ["person", "helmet"], {"helmets:person": "unused"})
    assert masked.train[1].labelled.tolist() == [False, True]


def test_sets_in_folders_of_one_name_stay_apart(tmp_path):
    paths = [write_yolo(tmp_path / parent / "data", {"a.jpg": None}) for parent in "ab"]
    assert [name for name, _ in load_dataset(paths).sets()] == ["data", "data-2"]


@pytest.fixture
def dslmf(tmp_path):
    class_ids = {
        "coal_miner_data2023_yolo": 0,
        "mine_safety_helmet__data2023_yolo": 0,
        "large_coal_data2023_yolo": 0,
        "towline _data2023_yolo": 0,
        "miner_behavior _data2023_yolo": 6,
        "hydraulic_support_guard_plate _data2023_yolo": 8,
    }
    for folder, class_id in class_ids.items():
        for name in ("train/0000001", "val/p12-2"):
            files = {f"images/{name}.jpg": None, f"labels/{name}.txt": f"{class_id} {ROW}"}
            write_files(tmp_path / "DsLMF/data2023_yolo" / folder, files)
    write_files(tmp_path, {"DsLMF/data2023_coco/instances_train2017.json": "not read"})
    return tmp_path


def names_in(dataset):
    return [[dataset.classes[index] for index in sample.class_ids] for sample in dataset.val]


@pytest.mark.parametrize("below", ["", "DsLMF", "DsLMF/data2023_yolo"])
def test_dslmf_is_six_sets_and_a_fallen_miner_is_a_miner(dslmf, below):
    dataset = load_dataset(dslmf / below)
    assert names_in(dataset) == [
        ["coal miner"],
        ["helmet"],
        ["large coal"],
        ["towline"],
        ["tumble", "coal miner"],
        ["guard plate 8"],
    ]
    assert [sample.labelled.sum() for sample in dataset.train] == [1, 1, 1, 1, 9, 9]
    assert [sample.labelled[0] for sample in dataset.train] == [1, 0, 0, 0, 1, 0]


def test_dslmf_classes_can_be_named(dslmf):
    aliases = {"guard plate 8": "shearer", "tumble": "person"}
    dataset = load_dataset(dslmf, ["person", "shearer"], aliases)
    assert names_in(dataset) == [["person"], ["person"], ["shearer"]]


def test_a_renamed_dslmf_folder_is_not_lost_silently(dslmf, logged):
    load_dataset(dslmf)
    assert not logged.text
    folder = dslmf / "DsLMF/data2023_yolo/towline _data2023_yolo"
    folder.rename(folder.with_name("cables"))
    assert "towline" not in load_dataset(dslmf).classes
    assert "cables: this is not one of" in logged.text


def test_one_dslmf_folder_is_a_set(dslmf):
    assert load_dataset(dslmf / "DsLMF/data2023_yolo/towline _data2023_yolo").classes == (
        "towline",
    )


def test_samples_behave_as_a_sequence(tmp_path):
    samples = load_dataset(write_shapes_dataset(tmp_path, train=5, val=0)).train
    rearranged = pickle.loads(pickle.dumps(samples[3:] + samples[2::-2]))
    for sample, index in zip(rearranged, (3, -1, 2, 0), strict=True):
        assert sample.path == samples[index].path
        np.testing.assert_array_equal(sample.boxes, samples[index].boxes)
    samples[0].boxes[:] = 0
    assert samples[0].boxes.any()


def test_a_loaded_set_has_no_object_for_each_image(tmp_path):
    write_yolo(tmp_path, {f"{index}.jpg": b"" for index in range(500)})
    load_dataset(tmp_path)  # fills caches
    gc.collect()
    before = len(gc.get_objects())
    dataset = load_dataset(tmp_path)
    gc.collect()
    assert len(gc.get_objects()) - before < len(dataset.train) / 2
