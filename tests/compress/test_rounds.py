from itertools import count, repeat

import numpy as np
import pytest
import torch

from pitwatch.workshop.distilling.cost import Cost, Work
from pitwatch.workshop.distilling.lessons import Lesson
from pitwatch.workshop.distilling.method import Method
from pitwatch.workshop.distilling.rounds import Classroom, Tutor, begin
from pitwatch.workshop.training.hardware import Hardware
from tests.support.networks import random_model


def multiply_adds(model):
    work = Work(model.network.graph)
    return work.at(work.widths)[:, 0].sum()


@pytest.mark.parametrize("luck", [(), (1, 0.5)], ids=["steady", "a lucky timing"])
def test_cuts_stop_near_the_target_though_they_save_more_than_their_prices_say(luck):
    torch.manual_seed(0)
    parent, images = random_model(), torch.rand(2, 3, 64, 64)
    with torch.no_grad():
        lessons = repeat(Lesson(images, parent.network(images)))
    whole, method, errors = multiply_adds(parent), Method(cuts=6), iter(luck)

    def stopwatch(model, _):
        share = next(errors, 1) * multiply_adds(model) / whole
        return Cost(share, np.array([0.6 / whole, 0, 0, 0]))

    hardware = Hardware(torch.device("cpu"), torch.float32)
    room = Classroom(lessons, stopwatch, method, hardware, count().__next__)
    tutor = Tutor(*begin(parent, 1 / 1.5, 200, method), room)
    next(losses for losses in tutor.steps() if tutor.speedup >= 1.5)
    assert 1.5 <= whole / multiply_adds(tutor.model) < 1.65
