"""The parts of `scripts.builtin` that need no download."""

from pathlib import Path

import numpy as np

from pitwatch.datasets import Sample, load_dataset
from pitwatch.images import read_image
from scripts.builtin.labels import HELMET, PERSON, relabelled
from scripts.builtin.sets import SHEET, sheets, unlike, write_set
from tests.support.scenes import COLOURS, write_shapes_dataset


def test_what_the_models_miss_or_doubt_is_ignored_and_what_they_invent_is_dropped():
    heads = np.float32([[0.1, 0.1, 0.2, 0.2], [0.5, 0.1, 0.6, 0.2], [0.8, 0.1, 0.9, 0.2]])
    sample = Sample(Path("a.jpg"), heads, np.zeros(3, int), np.zeros(3, bool), np.ones(2, bool))
    people = np.float32([[0, 0.1, 0.3, 1, 0.99], [0.7, 0.1, 1, 1, 0.95], [0.3, 0.5, 0.4, 1, 0.9]])
    people = np.vstack([people, np.float32([0.05, 0.1, 0.25, 0.4, 0.9])])  # part of the first
    on_first, on_bare_head = [0.1, 0.1, 0.2, 0.15], [0.8, 0.1, 0.9, 0.15]
    helmets = np.float32([[0.1, 0.1, 0.2, 0.2, 0.4], [*on_first, 0.8], [*on_bare_head, 0.9]])
    made = relabelled(sample, np.array([True, True, False]), people, helmets)

    def boxes(class_id, ignored):
        return made.boxes[(made.class_ids == class_id) & (made.crowd == ignored)]

    np.testing.assert_allclose(boxes(PERSON, False), people[:2, :4])
    np.testing.assert_allclose(boxes(PERSON, True), [people[2, :4], [0.4, 0.1, 0.7, 0.8]], 1e-5)
    np.testing.assert_allclose(boxes(HELMET, False), [on_first])
    np.testing.assert_allclose(boxes(HELMET, True), heads[1:2])


def test_sheets_keep_their_labels_on_their_objects(tmp_path):
    given = load_dataset(write_shapes_dataset(tmp_path / "given", train=10, val=1))
    write_set(tmp_path / "set", sheets(given.train, 3, tmp_path / "sheets"), given.val)
    (sheet,) = load_dataset(tmp_path / "set").train
    assert len(sheet.boxes) == 18
    corners = sheet.boxes * SHEET.xyxy
    x, y = ((corners[:, :2] + corners[:, 2:]) / 2).astype(int).T
    colours = read_image(sheet.path)[y, x]
    np.testing.assert_allclose(colours, np.array(COLOURS)[sheet.class_ids], atol=30)


def test_images_like_held_out_ones_are_left_out(tmp_path):
    samples = load_dataset(write_shapes_dataset(tmp_path, train=12, val=0)).train
    kept = unlike(samples, samples[:3], 12)
    assert 6 <= len(kept) <= 9
    assert not set(kept.paths) & set(samples[:3].paths)
