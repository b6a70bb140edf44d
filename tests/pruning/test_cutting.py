import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pitwatch.api import open_detector
from pitwatch.errors import InputError
from pitwatch.workshop.nets.checkpoint import load_checkpoint, save_checkpoint
from pitwatch.workshop.nets.yolov8 import SCALES, yolov8
from pitwatch.workshop.pruning.criteria import l1
from pitwatch.workshop.pruning.cutting import cut, narrowed
from pitwatch.workshop.pruning.groups import channel_groups
from pitwatch.workshop.pruning.widths import widths_for_flops, widths_for_ratio
from pitwatch.workshop.training.hardware import as_input
from tests.support.networks import GRAPHS, assert_same_outputs, outputs, random_model

NANO = yolov8(SCALES["n"], 2)


def random_cut(graph, seed):
    torch.manual_seed(seed)
    return {
        group: torch.randperm(group.width)[: torch.randint(1, group.width + 1, ())]
        for group in channel_groups(graph)
        if torch.rand(()) < 0.8
    }


def zeroed(network, kept):
    network = copy.deepcopy(network)
    for group, channels in kept.items():
        mask = torch.zeros(group.width, 1, 1).index_fill(0, channels, 1)
        for name in group.convs:
            network.unit(name).register_forward_hook(lambda _, __, out, mask=mask: out * mask)
    return network


@pytest.mark.parametrize("family", GRAPHS)
@settings(max_examples=8)
@given(seed=st.integers(0, 10_000))
def test_a_cut_network_equals_the_zeroed_one(family, seed):
    network = random_model(family, seed).network
    kept, images = random_cut(network.graph, seed), torch.rand(1, 3, 64, 96)
    smaller = cut(network, kept)
    assert smaller.graph.parameters < network.graph.parameters
    assert_same_outputs(outputs(smaller, images), outputs(zeroed(network, kept), images))


@pytest.mark.parametrize("family", GRAPHS)
@pytest.mark.parametrize("seed", [0, 1])
def test_a_cut_network_reloads_and_exports(tmp_path, family, seed):
    model, path = random_model(family), tmp_path / "cut.safetensors"
    smaller = cut(model.network, random_cut(model.network.graph, seed))
    save_checkpoint(model.changed(smaller), path)
    image = torch.randint(256, (64, 96, 3), dtype=torch.uint8).numpy()
    images = as_input(image[None], torch.device("cpu"))
    expected = outputs(smaller, images)
    assert_same_outputs(outputs(load_checkpoint(path).network, images), expected)
    assert_same_outputs(open_detector(path).engine(image), [batch[0] for batch in expected])


def test_a_residual_stream_is_one_group():
    groups = {group.convs for group in channel_groups(NANO)}
    assert ("stage8_worked", "stage8_0b", "stage8_1b") in groups
    assert ("out8_0b",) in groups
    assert not {name for convs in groups for name in convs} & set(NANO.outputs)


def test_l1_sums_the_filters_of_a_group():
    network = random_model().network
    group = next(group for group in channel_groups(network.graph) if len(group.convs) == 2)
    for name in group.convs:
        weight = network.unit(name).conv.weight.data.zero_()
        weight[1, 0, 0, 0], weight[1, 1, 0, 0] = -2, 1
    assert l1(network, group).tolist() == [0, 6] + [0] * (group.width - 2)


@settings(max_examples=10)
@given(share=st.floats(0.1, 0.95))
def test_a_target_is_met_closely_in_multiples_of_eight(share):
    widths = widths_for_flops(NANO, share)
    assert share - 0.02 < narrowed(NANO, widths).flops_per_pixel / NANO.flops_per_pixel <= share
    assert all(width % 8 == 0 for width in widths.values())
    widths = widths_for_ratio(NANO, 1 - share)
    kept = sum(widths.values()) / sum(group.width for group in widths)
    assert share - 0.01 < kept <= share


@pytest.mark.parametrize(
    ("widths_for", "target"), [(widths_for_flops, 1e-3), (widths_for_ratio, 0.99)]
)
def test_a_target_out_of_reach_names_one_within_it(widths_for, target):
    with pytest.raises(InputError) as refused:
        widths_for(NANO, target)
    assert widths_for(NANO, float(str(refused.value).split()[-1].rstrip(".")))
