"""Real people's paths. `benchmarks.zone_grid` runs a real detector over all of them."""

from itertools import islice

import pytest

from pitwatch.api import open_detector
from pitwatch.boxes import Detections
from pitwatch.video.files import read_frames
from tests.support import pets


@pytest.fixture(scope="module")
def labels(shared):
    return pets.read_boxes(shared)


@pytest.mark.parametrize("every", [1, 2])
def test_a_perfect_detector_makes_no_mistake_on_the_grid(labels, every):
    score = pets.score_zones(pets.grid(), pets.perfect_detections(labels), labels, every)
    assert score.incidents == score.prompt > 40
    assert not score.missed + score.false + score.split


def test_head_counts_from_unnamed_boxes_match_the_labels_own_identities(shared, labels):
    truth = pets.labelled_crossings(shared)
    errors = pets.counted_crossings(pets.perfect_detections(labels)) - truth
    assert abs(errors).sum() <= 0.02 * truth.sum()


def test_stock_yolov8n_alarms_as_the_first_walker_steps_on_the_lawn(shared, yolov8n_onnx):
    detector = open_detector(yolov8n_onnx, classes=["person"])
    frames = islice(read_frames(shared / "data/video/pets.avi"), 526, 536)
    found = [Detections.empty()] * 526 + [detector(frame) for frame in frames]
    [(raised, _)] = pets.lawn_alarms(found)
    assert 530 <= raised <= 533
