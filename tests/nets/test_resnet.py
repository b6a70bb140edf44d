"""The importer, on random weights. `benchmarks.resnet_parity` has the real ones beside timm."""

import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import save_file

from pitwatch.errors import InputError
from pitwatch.workshop.nets.loading import load_or_build
from pitwatch.workshop.nets.resnet import DEVIATION, MEAN
from pitwatch.workshop.nets.rewrites import with_stride4

NORM = ("running_mean", "running_var", "weight", "bias")


def norm_of(conv):
    return conv.replace("conv", "bn").replace("downsample.0", "downsample.1")


@pytest.fixture(scope="module")
def weights():
    torch.manual_seed(0)
    shapes = {"conv1": (64, 3, 7, 7)}
    for layer, width in enumerate((64, 128, 256, 512), 1):
        before = max(64, width // 2)
        shapes[f"layer{layer}.0.conv1"] = (width, before, 3, 3)
        for name in ("0.conv2", "1.conv1", "1.conv2"):
            shapes[f"layer{layer}.{name}"] = (width, width, 3, 3)
        if layer > 1:
            shapes[f"layer{layer}.0.downsample.0"] = (width, before, 1, 1)
    made = {}
    for name, shape in shapes.items():
        made[f"{name}.weight"] = torch.randn(shape) / 4
        made |= {f"{norm_of(name)}.{part}": torch.randn(shape[0]) for part in NORM}
        made[f"{norm_of(name)}.running_var"] = 1 + torch.rand(shape[0]) * shape[1]
    return made


def published_network(weights, images):
    """As the paper draws it, to the first layer of the last stage."""

    def unit(name, features, stride=1, pad=True):
        filters = weights[f"{name}.weight"]
        features = F.conv2d(features, filters, None, stride, filters.shape[2] // 2 * pad)
        return F.batch_norm(features, *(weights[f"{norm_of(name)}.{part}"] for part in NORM))

    mean, deviation = (torch.tensor(each)[:, None, None] for each in (MEAN, DEVIATION))
    top = unit("conv1", (F.pad(images, [3] * 4) - mean) / deviation, 2, pad=False)
    top = F.max_pool2d(top.relu(), 3, 2, 1)
    for block in ("layer1.0", "layer1.1", "layer2.0", "layer2.1", "layer3.0", "layer3.1"):
        halves = f"{block}.downsample.0.weight" in weights
        inner = unit(f"{block}.conv2", unit(f"{block}.conv1", top, 1 + halves).relu())
        top = (inner + (unit(f"{block}.downsample.0", top, 2) if halves else top)).relu()
    return unit("layer4.0.conv1", top, 2).relu()[:, :256]


def test_the_backbone_computes_what_its_weights_did(weights, tmp_path, cli):
    path, images = tmp_path / "model.safetensors", torch.rand(1, 3, 64, 96)
    save_file(weights, path)
    model, expected = load_or_build(path), published_network(weights, images)
    with torch.no_grad():
        found = model.network.features(images)["down32"]
    assert (found - expected).abs().max() < 1e-4 * expected.max()
    assert (model.info.licence, model.is_trained) == ("unknown", True)
    assert model.info.parameters < 4_700_000  # so that INT8 is under 5 MB, uncut
    assert len(with_stride4(model).network.graph.head.levels) == 4
    assert "only a backbone" in cli("export", path, "-o", tmp_path / "model.onnx").err


def test_a_deeper_resnet_is_refused(weights, tmp_path):
    save_file(weights | {"layer1.2.conv1.weight": torch.ones(1)}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="only the plain ResNet-18"):
        load_or_build(tmp_path / "model.safetensors")
