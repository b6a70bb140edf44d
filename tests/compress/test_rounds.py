from itertools import count, repeat

import numpy as np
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


def test_cuts_stop_near_the_target_though_they_save_more_than_their_prices_say():
    torch.manual_seed(0)
    parent, images = random_model(), torch.rand(2, 3, 64, 64)
    with torch.no_grad():
        lessons = repeat(Lesson(images, parent.network(images)))
    whole, method = multiply_adds(parent), Method(cuts=6)

    def stopwatch(model, _):
        return Cost(multiply_adds(model) / whole, np.array([0.6 / whole, 0, 0, 0]))

    hardware = Hardware(torch.device("cpu"), torch.float32)
    room = Classroom(lessons, stopwatch, method, hardware, count().__next__)
    tutor = Tutor(*begin(parent, 1 / 1.5, 200, method), room)
    next(losses for losses in tutor.steps() if tutor.speedup >= 1.5)
    assert tutor.speedup < 1.65
