import pytest
import torch

from pitwatch.datasets import load_dataset
from pitwatch.images import read_image
from pitwatch.workshop.export.onnx_model import engine_of, to_onnx
from pitwatch.workshop.nets.attention import BLOCKS, listen_to_gates
from pitwatch.workshop.nets.groups import lone_convs, lone_groups, prunable_groups
from pitwatch.workshop.nets.rewrites import with_attention
from pitwatch.workshop.pruning import learnt
from pitwatch.workshop.training.hardware import Hardware, as_input
from pitwatch.workshop.training.recipe import Recipe
from tests.support.networks import assert_same_outputs, outputs, random_model
from tests.support.scenes import write_shapes_dataset

CPU = torch.device("cpu")


@pytest.fixture
def study(tmp_path):
    data = load_dataset(write_shapes_dataset(tmp_path / "data", train=6, val=1, size=(96, 64)))
    result = tmp_path / "out.safetensors"
    return learnt.Study(data, Recipe(batch=4), Hardware(CPU, torch.float32), result, 1, 2)


def stirred(gated):
    for name, parameter in gated.network.named_parameters():
        if "attention" in name:
            parameter.data += 0.1 * torch.randn_like(parameter)
    return gated


@pytest.mark.parametrize("block", BLOCKS)
def test_a_block_starts_as_the_identity_and_exports_at_any_size(block):
    model = random_model()
    gated = with_attention(model, block, lone_convs(model.network.graph)[4::8])
    image = torch.randint(256, (96, 160, 3), dtype=torch.uint8).numpy()
    images = as_input(image[None], CPU)
    assert_same_outputs(outputs(gated.network, images), outputs(model.network, images))
    expected = [batch[0] for batch in outputs(stirred(gated).network, images)]
    assert_same_outputs(engine_of(to_onnx(gated))(image), expected, 0.1, 1e-3)


def test_training_dcam_changes_nothing_in_the_detector(study):
    model = random_model()
    gated = learnt.trained_gates("dcam", model, lone_groups(model.network.graph), study)
    after = gated.network.state_dict()
    assert all(after[key].equal(value) for key, value in model.network.state_dict().items())
    assert learnt.gates_over(gated, study)["out8"].std() > 0


def test_importance_is_the_mean_gate_over_the_training_images(study, monkeypatch):
    monkeypatch.setattr("pitwatch.workshop.training.scenes._SHIFT", 0)
    gated = stirred(with_attention(random_model(), "se", ["out8"]))
    importance = learnt.gates_over(gated, study)["out8"]
    heard, each = listen_to_gates(gated.network), []
    for sample in study.dataset.train:
        outputs(gated.network, as_input(read_image(sample.path)[None], CPU))
        each.append(heard["out8"][0])
    torch.testing.assert_close(importance, sum(each) / 6)


def test_taylor_gives_nothing_to_a_channel_that_nothing_reads(study):
    model = random_model()
    model.network.unit("classes8_b").conv.weight.data[:, 3] = 0
    scores = learnt.taylor(model, prunable_groups(model.network.graph), study)
    (unread,) = (one for group, one in scores.items() if group.convs == ("classes8_a",))
    assert (unread == 0).nonzero().flatten().tolist() == [3]
