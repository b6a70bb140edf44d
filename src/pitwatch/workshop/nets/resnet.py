"""A detector on ResNet-18 (He et al., 2016), for training with no weights under the AGPL.

It reads the ImageNet weights that timm and torchvision publish, and adds YOLOv8's neck and head.
"""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor

from pitwatch.boxes import Size
from pitwatch.errors import InputError
from pitwatch.files import sha256
from pitwatch.workshop.nets.builder import Builder
from pitwatch.workshop.nets.checkpoint import network_from
from pitwatch.workshop.nets.graph import INPUT, Add, Conv, Graph
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.rewrites import untrained
from pitwatch.workshop.nets.yolov8 import Scale, with_neck_and_head

# The file does not state its own licence, so the published one is known by its hash.
_PUBLISHED = {
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612": (
        "timm/resnet18.a1_in1k",
        "Apache-2.0",
    )
}
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, of RGB
_STAGES = {4: 64, 8: 128, 16: 256}  # the width at each stride
# The last stage holds three quarters of the weights. Only this much of its first layer is kept.
_KEPT_OF_LAST_STAGE = 256
_NECK = Scale((0, 0, 64, 128, 128), 1)
_EPSILON = 1e-5  # BatchNorm's
_MARK = "layer4.0.downsample.0.weight"


def resnet18(class_count: int) -> tuple[Graph, dict[str, str]]:
    """The graph, and for each convolution of its backbone, that one's name in the weights."""
    net = Builder("relu")
    names = {"stem": "conv1", "down32": "layer4.0.conv1"}
    top = net.max_pool("down4", net.conv("stem", INPUT, 64, 7, 2), 3, 2)
    for layer, (stride, width) in enumerate(_STAGES.items(), start=1):
        for block, name in enumerate((f"stage{stride}_0", f"stage{stride}")):
            theirs, halves = f"layer{layer}.{block}", layer > 1 and block == 0
            names |= {f"{name}_a": f"{theirs}.conv1", f"{name}_b": f"{theirs}.conv2"}
            inner = net.conv(f"{name}_a", top, width, 3, 2 if halves else 1)
            inner = net.append(
                Conv(name=f"{name}_b", inputs=(inner,), channels=width, kernel=3, activation="none")
            )
            if halves:
                skip = f"{name}_skip"
                names[skip] = f"{theirs}.downsample.0"
                top = net.append(
                    Conv(name=skip, inputs=(top,), channels=width, stride=2, activation="none")
                )
            top = net.append(Add(name=name, inputs=(top, inner), activation="relu"))
    top = net.conv("down32", top, _KEPT_OF_LAST_STAGE, 3, 2)
    return with_neck_and_head(net, top, _NECK, class_count, _EPSILON), names


def is_resnet(path: Path) -> bool:
    try:
        with safe_open(path, "pt") as file:
            return _MARK in file.offset_keys()
    except SafetensorError, OSError:
        return False


def load_resnet18(path: Path) -> Model:
    """Only the backbone is trained. Its one class is a placeholder, which training replaces."""
    theirs = load_file(path)
    graph, names = resnet18(1)
    weights = untrained(graph).state_dict()
    try:
        if "layer1.2.conv1.weight" in theirs or "layer1.0.conv3.weight" in theirs:
            raise KeyError("a deeper ResNet")
        for name, conv in names.items():
            weights |= _unit(name, conv, theirs, graph.convs[name].channels)
        _take_in_normalisation(weights)
        for name in names:
            _rescale(name, weights)
    except KeyError, RuntimeError:
        raise InputError(f"{path} is a ResNet, but only the plain ResNet-18 is read.") from None
    origin, licence = _PUBLISHED.get(sha256(path), (path.name, "unknown"))
    return Model.of(
        network_from(graph, weights, path),
        classes=("class0",),
        size=Size(416, 416),
        licence=licence,
        history=(f"Backbone from {origin}",),
    )


def _unit(name: str, conv: str, theirs: Mapping[str, Tensor], channels: int) -> dict[str, Tensor]:
    norm = conv.replace("conv", "bn").replace("downsample.0", "downsample.1")
    parts = {"conv.weight": f"{conv}.weight"} | {
        f"norm.{key}": f"{norm}.{key}" for key in ("weight", "bias", "running_mean", "running_var")
    }
    return {f"units.{name}.{ours}": theirs[key][:channels].float() for ours, key in parts.items()}


def _take_in_normalisation(weights: dict[str, Tensor]) -> None:
    """Make the stem take pixels from 0 to 1. It then pads with black, not with the mean colour."""
    mean, deviation = (torch.tensor(values)[:, None, None] for values in (MEAN, DEVIATION))
    weights["units.stem.conv.weight"] /= deviation
    shift = (weights["units.stem.conv.weight"] * mean).sum((1, 2, 3))
    weights["units.stem.norm.running_mean"] += shift


def _rescale(name: str, weights: dict[str, Tensor]) -> None:
    """The same function, with filters of about unit length.

    timm's are ten times that, so a learning rate that suits the other layers would hardly move
    them. Its dead filters hold denormal numbers, which are slow to multiply.
    """
    filters, mean, variance = (
        weights[f"units.{name}.{part}"]
        for part in ("conv.weight", "norm.running_mean", "norm.running_var")
    )
    scale = filters.square().sum((1, 2, 3)).mean().rsqrt()
    filters.copy_(torch.nn.functional.hardshrink(filters * scale, 1e-12))
    mean *= scale
    variance.copy_(((variance + _EPSILON) * scale**2 - _EPSILON).clamp(min=0))
