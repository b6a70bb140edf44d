import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitwatch.boxes import Detections, Size
from pitwatch.datasets import Sample, load_dataset
from pitwatch.evaluation.detections import score
from pitwatch.evaluation.detections.bootstrap import drawn_map50, map50_gain
from pitwatch.workshop.compress import material
from pitwatch.workshop.compress.bound import Bound, Change
from pitwatch.workshop.compress.candidates import Candidate
from pitwatch.workshop.compress.plan import chosen, next_step
from tests.support.scenes import write_shapes_dataset

CLASSES = ("person", "helmet")
SIZE = Size(100, 100)


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """Image i has a person that grows with i, and a helmet. `score_of(i, class id)` scores each."""
    path = tmp_path_factory.mktemp("images") / "blank.png"
    cv2.imwrite(str(path), np.zeros((100, 100, 3), np.uint8))

    def evaluation(score_of, false_score=lambda _: 0, images=120):
        samples, found = [], []
        for index in range(images):
            boxes = np.float32(
                [[0, 0, index / 2 + 5, index / 2 + 5], [90, 90, 99, 99], [0, 92, 5, 99]]
            )
            ids = np.array([0, 1, 0])
            samples.append(
                Sample(path, boxes[:2] / 100, ids[:2], np.zeros(2, bool), np.ones(2, bool))
            )
            scores = np.float32([score_of(index, 0), score_of(index, 1), false_score(index)])
            found.append((SIZE, Detections(boxes, scores, ids)[scores > 0]))
        return score(samples, CLASSES, found, CLASSES)

    return evaluation


def broken(bound, before, after):
    return [change.name for change in bound.changes(before, after, 0.5) if change.excess > 0]


def test_a_mean_does_not_hide_distant_people(scored):
    after = scored(lambda image, class_id: 0.1 if class_id == 0 and image < 2 else 0.9)
    assert broken(Bound(1, CLASSES), scored(lambda *_: 0.9), after) == [
        "person recall, smallest third"
    ]


def test_a_mean_does_not_hide_one_class_unless_that_is_left_out(scored):
    before = scored(lambda image, class_id: 0.9 if class_id or image >= 12 else 0)
    after = scored(lambda image, class_id: 0.9 if class_id == 0 or image >= 12 else 0)
    assert broken(Bound(1, CLASSES), before, after) == ["helmet AP50", "helmet recall"]
    assert broken(Bound(1, ["person"]), before, after) == []


@settings(max_examples=10)
@given(seed=st.integers(0, 10_000))
def test_the_bootstrap_scores_as_the_evaluator_does(scored, seed):
    draws = np.random.default_rng(seed).uniform(-0.3, 1, (30, 3))
    evaluation = scored(lambda image, one: draws[image, one], lambda image: draws[image, 2], 30)
    assert drawn_map50(evaluation)[0] == pytest.approx(evaluation.map50)
    assert map50_gain(evaluation, evaluation) == (0, 0, 0)


def test_the_interval_is_as_wide_as_a_proportions(scored):
    gain = map50_gain(scored(lambda *_: 0.9), scored(lambda image, _: 0.9 * (image % 5 > 0)))
    assert gain.value == pytest.approx(-0.2, abs=0.01)
    assert gain.high - gain.low == pytest.approx(2 * 1.96 * (0.2 * 0.8 / 120) ** 0.5, rel=0.15)


def candidate(name, speedup, loss):
    changes = [Change("mAP50", 90, 90 - loss, 500, 1), Change("mAP50-95", 50, 50, 500, None)]
    return Candidate(name, SIZE, 0.25, 1, changes, 10 / speedup, speedup)


UNCUT, MILD, DEEP = candidate("uncut", 1, 0), candidate("a", 2, 0.2), candidate("b", 3.1, 4)


def test_the_choice_is_the_fastest_within_the_bound_or_the_best_at_the_speed():
    assert chosen([UNCUT, MILD, DEEP], None) == MILD
    assert chosen([UNCUT, MILD, DEEP], 1.5) == MILD
    assert chosen([UNCUT, MILD, DEEP], 3) == DEEP
    assert chosen([UNCUT, MILD, DEEP], 9) == MILD


def test_the_search_deepens_then_waits_then_backs_off():
    def step(*trained):
        return next_step(trained, None, 1000, 10)

    assert step(UNCUT, MILD).speedup > MILD.speedup
    assert (step(UNCUT, MILD, DEEP).start, step(UNCUT, MILD, DEEP).speedup) == (DEEP, 0)
    back = step(UNCUT, MILD, DEEP, DEEP)
    assert back.start == MILD
    assert MILD.speedup < back.speedup < DEEP.speedup


@given(seconds=st.floats(0, 1e5), exam=st.floats(1, 100), speedup=st.sampled_from([None, 3]))
def test_the_rounds_keep_to_the_time(seconds, exam, speedup):
    trained = [UNCUT]
    while step := next_step(trained, speedup, seconds, exam):
        assert step.seconds > 0
        seconds -= step.seconds + exam
        trained.append(MILD)
    assert seconds > -1e-6
    assert len(trained) <= 6


def test_no_image_that_judges_is_learnt_from_even_as_footage(tmp_path):
    data = write_shapes_dataset(tmp_path / "data", train=40, val=10)
    parts = material.from_labels(load_dataset(data), seed=0)
    parts = material.with_footage(parts, material.footage_files([data], SIZE, tmp_path / "frames"))
    learnt, steering, reporting = (
        {sample.path for sample in part}
        for part in (parts.learning, parts.steering, parts.reporting)
    )
    assert (len(learnt | steering), len(reporting)) == (40, 10)
    assert steering
    assert not learnt & (steering | reporting)
