import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pitwatch.workshop.distilling.cost import Work
from pitwatch.workshop.distilling.cuts import Importance, cheapest_cut
from pitwatch.workshop.distilling.loss import answer_losses, centred_rows, feature_loss
from pitwatch.workshop.nets.groups import prunable_groups
from pitwatch.workshop.nets.yolov8 import SCALES, yolov8
from tests.support.networks import GRAPHS, random_model

NANO = yolov8(SCALES["n"], 2)
BY_FLOPS = np.array([2.0, 0, 0, 0])


def group_of(graph, conv):
    return next(group for group in prunable_groups(graph) if conv in group.convs)


@pytest.mark.parametrize("family", ["yolov8", "yolov3-tiny"])
def test_the_losses_are_zero_only_for_the_teachers_answers(family):
    images = torch.rand(2, 3, 64, 96)
    with torch.no_grad():
        teacher, other = (random_model(family, seed).network(images) for seed in (0, 1))
    assert all(abs(loss) < 1e-5 for loss in answer_losses(teacher, teacher).values())
    assert all(loss > 0.01 for loss in answer_losses(other, teacher).values())


def test_features_count_as_explained_if_a_linear_map_gives_them():
    torch.manual_seed(0)
    own, unrelated = torch.randn(2, 4, 6, 20, 20)
    mapped = torch.einsum("bchw,cd->bdhw", own, torch.randn(6, 9)) + 5
    assert feature_loss({"a": own}, {"a": centred_rows(mapped)}) < 1e-4
    half = centred_rows(torch.cat([own, unrelated], dim=1))
    assert feature_loss({"a": own}, {"a": half}) == pytest.approx(0.5, abs=0.03)


def test_importance_is_the_squared_gradient_of_a_gate():
    network, images = random_model("yolov3").network, torch.rand(2, 3, 64, 64)
    group = group_of(network.graph, "down8")  # a residual stream
    gate = torch.ones(group.width, 1, 1, requires_grad=True)
    for name in group.convs:
        network.unit(name).register_forward_hook(lambda _, __, out: out * gate)
    importance = Importance(network)
    network(images).class_logits.square().sum().backward()
    importance.note_gradients()
    torch.testing.assert_close(
        importance.scores[group], gate.grad.flatten().square(), rtol=1e-2, atol=1e-4
    )


@pytest.mark.parametrize("family", GRAPHS)
def test_work_counts_the_graphs_flops(family):
    work = Work(GRAPHS[family])
    assert work.at(work.widths).sum(0) @ BY_FLOPS == pytest.approx(GRAPHS[family].flops_per_pixel)


@settings(max_examples=6)
@given(seed=st.integers(0, 10_000), share=st.floats(0.05, 0.9))
def test_a_cut_saves_what_it_says_and_keeps_the_best_channels(seed, share):
    torch.manual_seed(seed)
    scores = {group: torch.rand(group.width) for group in prunable_groups(NANO)}
    kept, saved = cheapest_cut(NANO, scores, BY_FLOPS, share * NANO.flops_per_pixel, True)
    after = NANO.with_widths({name: len(one) for g, one in kept.items() for name in g.convs})
    assert saved == pytest.approx(NANO.flops_per_pixel - after.flops_per_pixel)
    assert share <= saved / NANO.flops_per_pixel < share + 0.03
    for group, channels in kept.items():
        assert len(channels) % 8 == 0
        assert set(channels.tolist()) == set(scores[group].topk(len(channels)).indices.tolist())


def test_cuts_go_where_the_time_is():
    scores = {group: torch.ones(group.width) for group in prunable_groups(NANO)}

    def strides_cut(prices):
        work = Work(NANO)
        saving = 0.1 * work.at(work.widths).sum(0) @ prices
        kept, _ = cheapest_cut(NANO, scores, prices, saving, False)
        return np.mean([math.log2(NANO.shapes[group.convs[0]].stride) for group in kept])

    # An engine that is slow to write makes the large, early maps the dear ones.
    assert strides_cut(np.array([0, 1.0, 0, 0])) < strides_cut(BY_FLOPS)
