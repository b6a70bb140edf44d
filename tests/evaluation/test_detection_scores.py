from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.boxes import Detections, Size
from pitwatch.datasets import Sample
from pitwatch.errors import InputError
from pitwatch.evaluation.detections import score
from pitwatch.evaluation.detections.breakdown import by_folder, confusion_matrix, worst_misses
from tests.support.coco_reference import reference_aps, xywh

SIZE = Size(256, 128)
CLASSES = ["person", "helmet", "vest"]
PERSON, HELMET, VEST = range(3)
A, B, C, D = ([left, 0, left + 20, 20] for left in (0, 40, 80, 120))


def image(labels=(), found=(), crowds=(), labelled=(True, True, True), folder="."):
    """Labels and crowds are (class, box); detections are (class, box, score)."""
    rows = [*labels, *crowds]
    sample = Sample(
        path=Path("image.jpg"),
        boxes=np.float32([box for _, box in rows]).reshape(-1, 4) / SIZE.xyxy,
        class_ids=np.int64([class_id for class_id, _ in rows]),
        crowd=np.arange(len(rows)) >= len(labels),
        labelled=np.array(labelled),
        folder=folder,
    )
    class_ids, boxes, scores = zip(*found, strict=True) if found else ((), (), ())
    seen = Detections(np.float32(boxes).reshape(-1, 4), np.float32(scores), np.int64(class_ids))
    return sample, (SIZE, seen)


def scored(*images, model_classes=CLASSES, conf=None):
    samples, found = zip(*images, strict=True)
    return score(samples, CLASSES, found, model_classes, conf)


def random_image(random):
    """Whole pixels and few scores, so that ties and IoUs exactly at a threshold are common."""

    def box():
        corner = random.integers(0, 40, 2)
        return np.hstack([corner, corner + random.integers(8, 30, 2)])

    def rows(most):
        return [(int(random.integers(3)), box()) for _ in range(random.integers(most))]

    labels, crowds = [(PERSON, box()), *rows(6)], rows(3)
    near = [(name, box + random.integers(-2, 3, 4)) for name, box in labels * 2]
    guesses = near[: random.integers(1, len(near))] + rows(random.choice([5, 5, 500]))
    return labels, [(*guess, random.integers(1, 9) / 8) for guess in guesses], crowds


@given(st.integers(0, 2**32), st.integers(1, 4))
def test_average_precision_agrees_with_pycocotools_on_random_boxes(seed, count):
    random = np.random.default_rng(seed)
    images = [random_image(random) for _ in range(count)]
    annotations, results = [], []
    for number, (labels, found, crowds) in enumerate(images):
        for index, (class_id, box) in enumerate(labels + crowds):
            row = {"image_id": number, "category_id": class_id, "bbox": xywh(box), "area": 1}
            annotations.append(row | {"id": len(annotations) + 1, "iscrowd": index >= len(labels)})
        for class_id, box, sureness in found:
            row = {"image_id": number, "category_id": class_id, "bbox": xywh(box)}
            results.append(row | {"score": sureness})
    document = {
        "images": [{"id": number} for number in range(count)],
        "categories": [{"id": index, "name": name} for index, name in enumerate(CLASSES)],
        "annotations": annotations,
    }
    expected = reference_aps(document, results)

    evaluation = scored(*(image(*parts) for parts in images), conf=0.5)
    assert list(evaluation.per_class) == list(expected)
    means = tuple(np.mean(list(expected.values()), axis=0))
    assert (evaluation.map50, evaluation.map50_95) == pytest.approx(means)
    matrix = confusion_matrix(evaluation)
    for name, own in evaluation.per_class.items():
        assert (own.map50, own.map50_95) == pytest.approx(expected[name])
        index = CLASSES.index(name)
        assert matrix[index].sum() == own.labels
        assert matrix[index, index] == round(own.recall * own.labels)
        assert matrix[:, index].sum() - matrix[index, index] == own.false_detections


FOUR_PEOPLE = image(
    [(PERSON, box) for box in (A, B, C, D)],
    [(PERSON, A, 0.9), (PERSON, A, 0.8), (PERSON, B, 0.7), (PERSON, C, 0.3), (PERSON, B, 0.1)],
)


@pytest.mark.parametrize(
    ("conf", "precision", "recall"), [(0.95, None, 0), (0.7, 2 / 3, 0.5), (0, 3 / 5, 0.75)]
)
def test_precision_and_recall_are_counted_at_the_threshold(conf, precision, recall):
    person = scored(FOUR_PEOPLE, conf=conf).per_class["person"]
    assert (person.precision, person.recall) == (precision, recall)
    assert person.map50 == pytest.approx((26 + 50 * 0.75) / 101)


def test_the_suggested_threshold_is_midway_along_the_best_f2():
    evaluation = scored(FOUR_PEOPLE)
    assert evaluation.threshold == evaluation.conf == 0.2
    assert evaluation.mean_f2.max() == pytest.approx(5 * 0.75 * 0.75 / (4 * 0.75 + 0.75))


def test_f2_gives_up_precision_for_recall():
    found = [(PERSON, A, 0.9), *[(PERSON, D, 0.6)] * 3, (PERSON, B, 0.5)]
    assert scored(image([(PERSON, A), (PERSON, B)], found)).per_class["person"].recall == 1


def test_classes_are_matched_by_name_whatever_their_number_or_case():
    found = [(2, A, 0.9), (0, B, 0.9), (1, C, 0.9)]
    labels = [(PERSON, A), (HELMET, B), (VEST, D)]
    evaluation = scored(image(labels, found), model_classes=["helmet", "dog", "Person"])
    assert list(evaluation.per_class) == ["person", "helmet"]
    assert evaluation.map50_95 == pytest.approx(1)


@pytest.mark.parametrize(("labels_people", "expected"), [(False, 1), (True, 0.5)])
def test_a_class_that_a_set_does_not_label_is_neither_right_nor_wrong(labels_people, expected):
    other_set = image(found=[(PERSON, B, 0.9)], labelled=(labels_people, True, True))
    person = scored(image([(PERSON, A)], [(PERSON, A, 0.8)]), other_set).per_class["person"]
    assert (person.map50, person.precision) == pytest.approx((expected, expected))


def test_a_crowd_is_not_missed_and_excuses_what_is_found_in_it():
    found = [(PERSON, box, 0.9) for box in (B, C, A)]
    person = scored(image([(PERSON, A)], found, [(PERSON, [30, 0, 110, 90])])).per_class["person"]
    assert (person.labels, person.precision, person.recall) == (1, 1, 1)


def test_a_model_that_finds_nothing_scores_zero():
    evaluation = scored(image([(PERSON, A)]))
    assert (evaluation.map50, evaluation.map50_95) == (0, 0)
    assert (evaluation.threshold, evaluation.per_class["person"].threshold) == (0.01, None)
    assert confusion_matrix(evaluation)[PERSON].tolist() == [0, 0, 0, 1]


def test_with_nothing_to_score_there_is_no_figure():
    with pytest.raises(InputError, match=r"no class in common.*has miner;.*--alias"):
        scored(image([(PERSON, A)]), model_classes=["miner"])
    with pytest.raises(InputError, match="label of helmet"):
        scored(image([(PERSON, A)]), model_classes=["helmet"])


def test_confusions_are_only_what_each_class_leaves_over():
    labels = [(PERSON, A), (VEST, A), (HELMET, B), (HELMET, C)]
    found = [(VEST, A, 0.9), (PERSON, A, 0.8), (VEST, B, 0.7), (HELMET, C, 0.1), (PERSON, D, 0.6)]
    assert confusion_matrix(scored(image(labels, found), conf=0.5)).tolist() == [
        [1, 0, 0, 0],
        [0, 0, 1, 1],
        [0, 0, 1, 0],
        [1, 0, 0, 0],
    ]


def test_each_folder_is_scored_alone():
    folders = by_folder(
        scored(
            image([(PERSON, A)], [(PERSON, A, 0.9)], folder="lit"),
            image([(PERSON, A)], folder="dark"),
            image(found=[(PERSON, A, 0.95)], folder="empty"),
            image(folder="dark"),
        )
    )
    assert {name: tuple(vars(own).values()) for name, own in folders.items()} == {
        "dark": (2, 1, 0, 0, None, 0, 0),
        "empty": (1, 0, None, None, 0, None, 1),
        "lit": pytest.approx((1, 1, 1, 1, 1, 1, 0)),
    }


def test_the_worst_misses_are_the_least_sure_and_largest_of_each_class():
    evaluation = scored(
        image([(PERSON, A)], [(PERSON, A, 0.25)]),
        image([(PERSON, A), (PERSON, B)]),
        image([(PERSON, [0, 0, 90, 90])]),
        image([(HELMET, A)]),
        image([(PERSON, A)], [(PERSON, A, 0.5)]),
        image([(PERSON, [0, 0, 99, 99])], [(PERSON, [0, 0, 99, 33], 0.9)]),
        conf=0.5,
    )
    misses = [(miss.image, miss.reason) for miss in worst_misses(evaluation, 9)]
    assert misses == [
        (2, "not found"),
        (3, "not found"),
        (1, "not found"),
        (0, "only 0.25"),
        (5, "box misplaced"),
    ]
    assert len(worst_misses(evaluation, 2)) == 2
