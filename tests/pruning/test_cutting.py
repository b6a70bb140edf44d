import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pitwatch.api import open_detector
from pitwatch.workshop.nets.checkpoint import load_checkpoint, save_checkpoint
from pitwatch.workshop.nets.groups import channel_groups
from pitwatch.workshop.nets.rewrites import separable
from pitwatch.workshop.nets.yolov8 import SCALES, yolov8
from pitwatch.workshop.pruning.cutting import cut, lost_with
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


@pytest.mark.parametrize(
    ("conv", "lost"),
    [
        ("stage8_0a", {"stage8_0a", "stage8_0b"}),  # a residual branch
        ("out8_0a", {"out8_0a", "out8_0b"}),  # a part of a concatenation
        ("stage16_kept", {"stage16_kept"}),
    ],
)
def test_a_block_that_keeps_no_channel_goes_whole(conv, lost):
    network, images = random_model().network, torch.rand(1, 3, 64, 96)
    group = next(one for one in channel_groups(network.graph) if one.convs == (conv,))
    smaller = cut(network, {group: torch.zeros(0, dtype=torch.int64)})
    assert network.graph.convs.keys() - smaller.graph.convs.keys() == lost
    assert lost_with(network.graph, group) == lost
    for name in lost:
        network.unit(name).register_forward_hook(lambda _, __, out: out * 0)
    assert_same_outputs(outputs(smaller, images), outputs(network, images))


def test_a_residual_stream_is_one_group():
    groups = {group.convs for group in channel_groups(NANO)}
    assert ("stage8_worked", "stage8_0b", "stage8_1b") in groups
    assert ("out8_0b",) in groups
    assert not {name for convs in groups for name in convs} & set(NANO.outputs)


def test_a_separable_network_is_cut_as_exactly():
    network = random_model().network
    network = separable(network, network.graph.convs)
    kept, images = random_cut(network.graph, 0), torch.rand(1, 3, 64, 96)
    assert_same_outputs(outputs(cut(network, kept), images), outputs(zeroed(network, kept), images))


def test_filters_that_are_separable_already_survive_the_rewrite():
    network, images = random_model().network, torch.rand(1, 3, 64, 96)
    weight = network.unit("down8").conv.weight.data
    weight.copy_(weight[:, :, :1, :1] * torch.randn(1, weight.shape[1], 3, 3))
    rewritten = separable(network, ["down8"])
    outs, ins = weight.shape[:2]
    assert network.graph.parameters - rewritten.graph.parameters == ins * (8 * outs - 9)
    assert_same_outputs(outputs(rewritten, images), outputs(network, images))
