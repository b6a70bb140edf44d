from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.boxes import Size
from pitwatch.datasets import load_dataset
from pitwatch.workshop.training import effects
from pitwatch.workshop.training.recipe import PRESETS, Augmentation, Recipe
from pitwatch.workshop.training.scenes import make_scene
from tests.support.scenes import COLOURS, draw_scene, write_shapes_dataset

SIZE = Size(160, 96)
GEOMETRY_ONLY = Augmentation(colour=0, noise=0, mine=0)


@pytest.fixture(scope="module")
def joined(tmp_path_factory):
    """The second set shows red people, but labels only its green helmets."""
    folder = tmp_path_factory.mktemp("sets")
    both = write_shapes_dataset(folder / "both", train=4, val=1)
    helmets = write_shapes_dataset(folder / "helmets", train=4, val=1, seed=1)
    (helmets / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [helmet]\n")
    for labels in helmets.glob("labels/*/*.txt"):
        labels.write_text("0" + labels.read_text().splitlines()[1][1:])
    return load_dataset([both, helmets]).train


def covered(regions, class_id):
    mask = np.zeros(SIZE[::-1], bool)
    for left, top, right, bottom in regions.boxes[regions.classes[:, class_id]].astype(int):
        mask[max(0, top - 1) : bottom + 2, max(0, left - 1) : right + 2] = True
    return mask


@given(seed=st.integers(0, 10_000))
def test_labels_follow_their_objects_and_nothing_unlabelled_is_background(joined, seed):
    scene = make_scene(joined, seed % 8, SIZE, GEOMETRY_ONLY, np.random.default_rng(seed))
    for class_id in (0, 1):
        drawn = (scene.image == COLOURS[class_id]).all(axis=2)
        assert not (
            drawn & ~covered(scene.objects, class_id) & ~covered(scene.unknown, class_id)
        ).any()
        for box in scene.objects.boxes[scene.objects.classes[:, class_id]]:
            left, top, right, bottom = box.round().astype(int)
            assert drawn[top:bottom, left:right].mean() > 0.3


@given(seed=st.integers(0, 10_000))
def test_a_close_up_shows_its_object_larger_and_still_labelled(joined, seed):
    chances = replace(GEOMETRY_ONLY, mosaic=0, close_up=1)
    scene = make_scene(joined, seed % 4, SIZE, chances, np.random.default_rng(seed))
    boxes = scene.objects.boxes
    assert ((boxes[:, 2:] - boxes[:, :2]) / SIZE).max() > 0.2
    for (left, top, right, bottom), classes in zip(
        boxes.round().astype(int), scene.objects.classes, strict=True
    ):
        inside = scene.image[top:bottom, left:right]
        assert (inside == COLOURS[classes.argmax()]).all(axis=2).any()


@pytest.mark.parametrize(
    ("effect", "holds"),
    [
        (effects.darken, lambda before, after: after.mean() < 0.75 * before.mean()),
        (effects.add_haze, lambda before, after: after.std() < 0.9 * before.std()),
        (effects.add_glare, lambda before, after: after.min(axis=2).max() > 240),
        (effects.add_noise, lambda before, after: 1 < (after - before).std() < 13),
        (effects.to_infrared, lambda before, after: not np.ptp(after, axis=2).any()),
        (
            effects.blur,
            lambda before, after: np.diff(after, axis=0).std() < np.diff(before, axis=0).std(),
        ),
    ],
)
def test_each_effect_does_what_a_mine_does(effect, holds):
    rng = np.random.default_rng(0)
    image = draw_scene(rng, (320, 240))[0]
    changed = effect(image, rng)
    assert (changed.shape, changed.dtype) == (image.shape, np.uint8)
    assert holds(image.astype(float), changed.astype(float))


def test_images_grow_to_full_size_and_mosaic_stops():
    recipe = Recipe(epochs=10)
    widths = [recipe.size_at(epoch, Size(320, 320), 32).width for epoch in range(10)]
    assert widths == sorted(widths)
    assert (widths[0], widths[7]) == (160, 320)
    assert [recipe.has_mosaic(epoch) for epoch in (6, 7)] == [True, False]


def test_cap_yolo_halves_its_rate_every_1000_steps_from_30000():
    share = PRESETS["cap-yolo"].rate_share
    assert [share(step, 500) for step in (29_999, 30_000, 31_000)] == [1, 0.5, 0.25]
