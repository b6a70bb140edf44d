"""Small networks of each family, with weights that make every channel matter."""

import torch

from pitwatch.boxes import Size
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.network import Network
from pitwatch.workshop.nets.yolov3 import yolov3, yolov3_tiny
from pitwatch.workshop.nets.yolov8 import Scale, yolov8

CLASSES = ("person", "helmet")


def _slimmed(graph, divisor):
    inner = graph.convs.keys() - set(graph.outputs)
    return graph.with_widths(
        {name: max(8, graph.convs[name].channels // divisor) for name in inner}
    )


GRAPHS = {
    "yolov8": _slimmed(yolov8(Scale((32, 32, 64, 64, 64), 1), len(CLASSES)), 2),
    "yolov3": _slimmed(yolov3(len(CLASSES)), 32),
    "yolov3-tiny": _slimmed(yolov3_tiny(len(CLASSES)), 8),
}


def randomised(graph, seed=0):
    torch.manual_seed(seed)
    network = Network(graph)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.weight.data.uniform_(0.3, 0.8)
            module.bias.data.normal_(0, 0.3)
            module.momentum = None  # so that one batch sets the statistics
    with torch.no_grad():
        network.train()(torch.rand(4, 3, 96, 96))
    return network.eval()


def random_model(family="yolov8", seed=0):
    network = randomised(GRAPHS[family], seed)
    return Model.of(network, classes=CLASSES, size=Size(96, 64), history=("Randomised",))


def outputs(network, images):
    with torch.no_grad():
        prediction = network(images)
        return prediction.boxes, prediction.scores


def assert_same_outputs(first, second, boxes_within=0.02, scores_within=1e-4):
    for one, other, within in zip(first, second, (boxes_within, scores_within), strict=True):
        torch.testing.assert_close(
            torch.as_tensor(one), torch.as_tensor(other), atol=within, rtol=1e-3
        )
