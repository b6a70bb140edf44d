"""The papers' equations, on cases small enough to work out by hand or in plain NumPy."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import correlate2d
from scipy.special import expit

from pitwatch.errors import InputError
from pitwatch.workshop.nets.attention import Dcam
from pitwatch.workshop.nets.groups import channel_groups, lone_groups, prunable_groups
from pitwatch.workshop.nets.yolov8 import SCALES, yolov8
from pitwatch.workshop.pruning.criteria import l1_norms, relative_to_bundle
from pitwatch.workshop.pruning.target import Target
from pitwatch.workshop.pruning.widths import below_the_mean, by_threshold, evenly, ratio_limit
from tests.support.networks import random_model

NANO = yolov8(SCALES["n"], 2)
FIRST, SECOND = [group for group in lone_groups(NANO) if group.width == 32][:2]
# 16 channels of the first are below all of the second, whose best is the 48th of the 64.
SCORES = {
    FIRST: torch.cat([torch.arange(16.0), 100 + torch.arange(16.0)]),
    SECOND: 16 + torch.arange(32.0),
}


def test_dcam_follows_equations_1_to_7():
    torch.manual_seed(0)
    block, features = Dcam(8), torch.randn(1, 8, 6, 4)
    for parameter in block.parameters():
        parameter.data.normal_()
    values = {name: value.numpy() for name, value in block.state_dict().items()}

    def conv(name, maps):
        filters = zip(maps, values[f"{name}.weight"][:, 0], values[f"{name}.bias"], strict=True)
        return np.stack([correlate2d(one, kernel, "same") + bias for one, kernel, bias in filters])

    def norm(name, maps):
        groups = maps.reshape(4, -1)
        groups = (groups - groups.mean(1)[:, None]) / np.sqrt(groups.var(1) + 1e-5)[:, None]
        scale, shift = (values[f"{name}_norm.{key}"][:, None, None] for key in ("weight", "bias"))
        return groups.reshape(maps.shape) * scale + shift

    cells = conv("conv1", features[0].numpy()).reshape(8, 3, 2, 2, 2)
    second = norm("mixed", conv("conv2", cells.max((2, 4))) + conv("conv3", cells.mean((2, 4))))
    third, whole = conv("conv4", second), {"axis": (1, 2), "keepdims": True}
    fourth = norm("most", third.max(**whole)) + norm("mean", third.mean(**whole))
    gates = expit(norm("last", conv("conv5", fourth)))
    expected = 2 * gates * features[0].numpy()
    np.testing.assert_allclose(block(features)[0].detach(), expected, atol=1e-3)


def test_dcam_takes_a_width_that_four_does_not_divide():
    assert Dcam(6)(torch.ones(2, 6, 3, 5)).shape == (2, 6, 3, 5)


def test_p_limit_is_the_rank_of_the_weakest_layers_best():
    assert ratio_limit(SCORES) == 47 / 64


@pytest.mark.parametrize(("ratio", "kept"), [(0.125, (24, 32)), (0.25, (16, 32)), (0.5, (16, 16))])
def test_one_threshold_cuts_every_layer(ratio, kept):
    widths = by_threshold(NANO, SCORES, Target("ratio", ratio, NANO, list(SCORES)))
    assert (widths[FIRST], widths[SECOND]) == kept


@pytest.mark.parametrize(("kind", "value"), [("ratio", 47 / 64), ("flops", 0.5)])
def test_a_cut_at_or_past_p_limit_is_refused_and_the_nearest_is_not(kind, value):
    with pytest.raises(InputError, match=r"P_limit = 0\.734") as refused:
        by_threshold(NANO, SCORES, Target(kind, value, NANO, list(SCORES)))
    nearest = float(str(refused.value).split()[-1].rstrip("."))
    assert by_threshold(NANO, SCORES, Target(kind, nearest, NANO, list(SCORES)))


@pytest.mark.parametrize(("ratio", "kept"), [(0.75, (16, 8)), (0.99, (8, 8))])
def test_past_p_limit_every_layer_keeps_at_least_eight(ratio, kept):
    widths = by_threshold(NANO, SCORES, Target("ratio", ratio, NANO, [*SCORES], past_limit=True))
    assert (widths[FIRST], widths[SECOND]) == kept


def test_l1_sums_the_filters_of_a_group():
    network = random_model().network
    group = next(group for group in channel_groups(network.graph) if len(group.convs) == 2)
    for name in group.convs:
        weight = network.unit(name).conv.weight.data.zero_()
        weight[1, 0, 0, 0], weight[1, 1, 0, 0] = -2, 1
    assert l1_norms(network, group).tolist() == [0, 6] + [0] * (group.width - 2)


@pytest.mark.parametrize(("bundle", "kept"), [(2, [1, 2, 5, 7]), (4, [2, 3, 7])])
def test_grouped_l1_keeps_what_is_above_its_groups_mean(bundle, kept):
    norms = torch.tensor([1.0, 2, 9, 8, 1, 2, 3, 30])
    assert (relative_to_bundle(norms, bundle) >= 1).nonzero().flatten().tolist() == kept


def test_a_pass_of_grouped_l1_halves_only_the_layers_that_it_needs():
    groups = prunable_groups(NANO)
    scores = {group: relative_to_bundle(1 + torch.rand(group.width), 2) for group in groups}
    target = Target("flops", 0.7, NANO, groups)
    widths = below_the_mean(NANO, scores, target)
    assert 0 < len(widths) < len(groups)
    assert all(width == group.width / 2 for group, width in widths.items())
    assert 0.65 < target.reached_by(target.graph_with(NANO, widths)) <= 0.7


@settings(max_examples=10)
@given(kind=st.sampled_from(["flops", "ratio"]), value=st.floats(0.1, 0.85))
def test_an_even_cut_meets_its_target_closely_in_multiples_of_eight(kind, value):
    groups = prunable_groups(NANO)
    target = Target(kind, value, NANO, groups)
    widths = evenly(NANO, dict.fromkeys(groups), target)
    smaller = target.graph_with(NANO, widths)
    assert target.is_met_by(smaller)
    assert target.reached_by(smaller) == pytest.approx(value, abs=0.02)
    assert all(width % 8 == 0 for width in widths.values())
