import math

import pytest
import torch

from pitwatch.workshop.training.anchor_loss import AnchorLoss, responsible_places
from pitwatch.workshop.training.batches import Targets
from pitwatch.workshop.training.bin_loss import BinLoss, assign, distribution_focal_loss
from pitwatch.workshop.training.box_losses import CompleteIou, WiseIou
from tests.support.networks import random_model

PREDICTED, WANTED = torch.tensor([[0.0, 0, 2, 2]]), torch.tensor([[0.0, 1, 4, 3]])
LOSSES = {"yolov8": BinLoss(CompleteIou()), "yolov3-tiny": AnchorLoss()}


def predict(family):
    return random_model(family).network(torch.rand(1, 3, 64, 96))


def targets(boxes, classes, unknown_box=(0, 0, 0, 0), unknown_classes=(0, 0)):
    parts = (boxes, classes, [unknown_box], [unknown_classes])
    return Targets(*(torch.tensor([part], dtype=torch.float32) for part in parts))


def test_complete_iou_on_a_worked_case():
    # They overlap by 2 of 10, and their middles are (1, 1) apart in a hull of 4 by 3.
    shape = 4 / math.pi**2 * (math.atan(1) - math.atan(2)) ** 2
    expected = 0.8 + 2 / 25 + shape**2 / (0.8 + shape)
    assert CompleteIou()(PREDICTED, WANTED).item() == pytest.approx(expected, rel=1e-5)


def test_wise_iou_on_a_worked_case():
    outlierness = 0.8 / (0.99 + 0.01 * 0.8)
    expected = outlierness / (3 * 1.9 ** (outlierness - 3)) * math.exp(2 / 25) * 0.8
    assert WiseIou()(PREDICTED, WANTED).item() == pytest.approx(expected, rel=1e-5)


def test_distribution_focal_loss_on_a_worked_case():
    logits = torch.tensor([0.1, 0.2, 0.3, 0.4]).log().expand(1, 4, 4)
    expected = -(0.75 * math.log(0.2) + 0.25 * math.log(0.3))
    loss = distribution_focal_loss(logits, torch.full((1, 4), 1.25))
    assert loss.item() == pytest.approx(expected)


def test_each_object_gets_places_of_its_own_however_small():
    prediction = predict("yolov8")
    assigned = assign(prediction, targets([[5, 5, 50, 60], [79, 15, 81, 17]], [[1, 0], [0, 1]]))
    assert (assigned.objects == 0).sum() == 10
    assert (assigned.objects == 1).any()
    assert len(assigned.places.unique()) == len(assigned.places)
    assert (prediction.centres[assigned.places[assigned.objects == 0], 0] < 50).all()


def test_yolov3_gives_an_object_to_the_likest_anchor_in_its_cell():
    prediction = predict("yolov3-tiny")
    (place,) = responsible_places(prediction, torch.tensor([[25.0, 10, 49, 36]]))
    assert prediction.units[place].tolist() == [23, 27]
    assert prediction.centres[place].tolist() == [40, 24]


@pytest.mark.parametrize("family", LOSSES)
def test_a_class_is_not_background_where_its_set_does_not_label_it(family):
    prediction = predict(family)
    helmet_with_people_unknown_on_the_left = targets(
        [[10, 10, 30, 30]], [[0, 1]], (0, 0, 48, 64), (1, 0)
    )
    loss = sum(LOSSES[family](prediction, helmet_with_people_unknown_on_the_left).values())
    (gradient,) = torch.autograd.grad(loss, prediction.class_logits)
    on_the_left = prediction.centres[:, 0] < 48
    assert not gradient[0, on_the_left, 0].any()
    assert gradient[0, on_the_left, 1].any()


@pytest.mark.parametrize("family", LOSSES)
def test_a_batch_of_background_teaches_background(family):
    losses = LOSSES[family](predict(family), targets([[0, 0, 0, 0]], [[0, 0]]))
    assert losses["box"] == 0
    assert 0 < sum(losses.values()) < math.inf
