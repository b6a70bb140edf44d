import json

import pytest
import torch

from pitwatch.errors import InputError
from pitwatch.workshop.nets import rewrites
from pitwatch.workshop.nets.graph import Graph
from tests.support.networks import GRAPHS, assert_same_outputs, outputs, random_model

IMAGES = torch.rand(2, 3, 64, 96, generator=torch.Generator().manual_seed(1))


@pytest.mark.parametrize(
    ("name", "parameters", "gflops"),
    [
        ("yolov8n", 3.16e6, 8.7),
        ("yolov8s", 11.2e6, 28.6),
        ("yolov8m", 25.9e6, 78.9),
        ("yolov8l", 43.7e6, 165.2),
        ("yolov8x", 68.2e6, 257.8),
        ("yolov3", 61.9e6, 65.86),
        ("yolov3-tiny", 8.85e6, 5.56),
    ],
)
def test_published_sizes(cli, name, parameters, gflops):
    info = json.loads(cli("info", name, "--json").out)
    assert info["parameters"] == pytest.approx(parameters, rel=0.005)
    assert info["gflops"] == pytest.approx(gflops, rel=0.006)


@pytest.mark.parametrize("family", GRAPHS)
def test_the_graph_counts_the_parameters_that_pytorch_holds(family):
    model = random_model(family)
    assert model.info.parameters == sum(one.numel() for one in model.network.parameters())


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda graph: graph["nodes"].reverse(), "before its inputs"),
        (lambda graph: graph["nodes"].append(graph["nodes"][0]), "repeated"),
        (lambda graph: graph["nodes"][3].update(channels=9), "do not fit"),
        (lambda graph: graph.update(class_count=3), "the head needs"),
    ],
)
def test_an_inconsistent_graph_cannot_exist(damage, complaint):
    graph = json.loads(GRAPHS["yolov8"].model_dump_json())
    damage(graph)
    with pytest.raises(ValueError, match=complaint):
        Graph.model_validate(graph)


@pytest.mark.parametrize("family", ["yolov8", "yolov3-tiny"])
def test_a_known_class_keeps_its_weights(family):
    model = random_model(family)
    changed = rewrites.with_classes(model, ["towline", "Helmet", "person"])
    boxes, scores = outputs(changed.network, IMAGES)
    assert_same_outputs((boxes, scores[..., [2, 1]]), outputs(model.network, IMAGES))


def test_a_stride_4_level_leaves_the_others_as_they_were():
    model = random_model()
    added = (64 // 4) * (96 // 4)
    boxes, scores = outputs(rewrites.with_stride4(model).network, IMAGES)
    assert_same_outputs((boxes[:, added:], scores[:, added:]), outputs(model.network, IMAGES))


def test_yolov8_measures_boxes_relative_to_its_anchors():
    model = random_model()
    twice_as_wide = [(16 * stride, 8 * stride) for stride in (32, 8, 16)]
    plain, anchored = (
        outputs(one.network, IMAGES)[0]
        for one in (model, rewrites.with_anchors(model, twice_as_wide))
    )
    ratios = (anchored[..., 2:] - anchored[..., :2]) / (plain[..., 2:] - plain[..., :2])
    torch.testing.assert_close(ratios, torch.tensor([2.0, 1.0]).expand_as(ratios))


def test_the_wrong_number_of_anchors_is_refused():
    with pytest.raises(InputError, match="--count 6"):
        rewrites.with_anchors(random_model("yolov3-tiny"), [(10, 10)] * 9)
