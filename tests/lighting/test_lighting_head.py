import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from pitwatch.api import open_detector
from pitwatch.boxes import Detections, Size
from pitwatch.datasets import Sample, load_dataset
from pitwatch.evaluation.detections import evaluate, score
from pitwatch.inference.lighting.choice import elect
from pitwatch.workshop.export.int8 import quantise
from pitwatch.workshop.export.onnx_model import engine_of, to_onnx
from pitwatch.workshop.lighting import CANDIDATES, learn
from pitwatch.workshop.lighting.trials import Trials, layers_to_read, run_trials
from pitwatch.workshop.nets.checkpoint import load_checkpoint, save_checkpoint
from pitwatch.workshop.nets.lighting import LightingHead
from pitwatch.workshop.nets.loading import load_model
from pitwatch.workshop.training.hardware import as_input
from tests.support.light_meter import scene
from tests.support.networks import GRAPHS, random_model
from tests.support.scenes import write_shapes_dataset

IMAGES = 100
IS_DARK = np.arange(IMAGES) % 2 == 0


@pytest.fixture(scope="module")
def model():
    return random_model("yolov3-tiny")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """It has a class that the models lack, and lacks one that they have."""
    folder = tmp_path_factory.mktemp("data")
    return write_shapes_dataset(folder, train=5, val=1, size=(96, 50), classes=("cart", "Person"))


def evaluation(found):
    box, one = np.float32([[0, 0, 1, 1]]), np.zeros(1, int)
    samples = [Sample(Path(str(n)), box, one, one > 0, one == 0) for n in range(IMAGES)]
    seen = Detections(10 * box, np.float32([0.9]), one) if found else Detections.empty()
    return score(samples, ["person"], [(Size(10, 10), seen)] * IMAGES, ["person"])


def made_up_trials(model, in_the_dark, in_the_light, seed=0, finds=True):
    """The second candidate changes the loss by these amounts. The third always does harm."""
    rng, layers = np.random.default_rng(seed), layers_to_read(model.network.graph)
    width = 2 * sum(model.network.graph.shapes[name].channels for name in layers)
    features = rng.normal(IS_DARK[:, None], 0.3, (IMAGES, width))
    losses = rng.normal((5, 5, 6), 0.2, (IMAGES, 3))
    losses[:, 1] += np.where(IS_DARK, in_the_dark, in_the_light)
    evaluations = (evaluation(True), evaluation(finds), evaluation(True))
    light = np.where(IS_DARK, 20, 100)
    return Trials(
        CANDIDATES[:3], layers, np.float32(features), light, np.float32(losses), evaluations
    )


def choices(model, trials):
    logits = learn(model, trials).model.lighting.linear(torch.from_numpy(trials.features))
    return np.array([elect([vote]) for vote in logits.softmax(1).numpy()])


def test_the_head_learns_where_an_enhancement_helps(model):
    assert (choices(model, made_up_trials(model, -0.4, 0.6)) == IS_DARK).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_gain_that_is_only_noise_is_never_chosen(model, seed):
    assert not choices(model, made_up_trials(model, 0, 0, seed)).any()


def test_a_lower_loss_that_finds_fewer_people_is_never_chosen(model):
    assert not choices(model, made_up_trials(model, -0.4, -0.4, finds=False)).any()


@pytest.mark.parametrize("family", GRAPHS)
def test_the_head_reads_the_backbone_of_any_family(family):
    graph = GRAPHS[family]
    assert [graph.shapes[name].stride for name in layers_to_read(graph)] == [2, 4, 8]


@pytest.mark.parametrize("family", ["yolov8", "yolov3-tiny"])
def test_training_adds_a_head_and_changes_nothing_else(cli, family, data, tmp_path):
    before, source, result = random_model(family), *(tmp_path / f"{n}.safetensors" for n in "ab")
    save_checkpoint(before, source)
    command = ("lighting", "train", source, "--data", data, "-o", result, "--json")
    summary = json.loads(cli(*command).out)
    assert list(summary["candidates"]) == list(map(str, CANDIDATES))
    assert len({row["loss"] for row in summary["candidates"].values()}) > len(CANDIDATES) / 2
    after = load_checkpoint(result)
    assert (after.info.classes, bool(after.lighting)) == (before.info.classes, True)
    torch.testing.assert_close(
        after.network.state_dict(), before.network.state_dict(), rtol=0, atol=0
    )
    assert cli(*command).status == 2  # it replaces no file


def test_trials_see_what_evaluation_sees(shared):
    weights, dataset = shared / "weights/ppe-yolov8n.pt", load_dataset([shared / "data/ppe"])
    samples, soft = dataset.val.take(dataset.val.spread(4)), CANDIDATES[-1]
    trials = run_trials(load_model(weights), samples, dataset.classes, [CANDIDATES[0], soft])
    evaluated = evaluate(open_detector(weights), samples, dataset.classes, lighting={"": soft})
    plain, tried = (each.tables.detections["score"] for each in trials.evaluations)
    scores = evaluated.tables.detections["score"]
    assert tried[tried > 0.3] == pytest.approx(scores[scores > 0.3], abs=1e-3)
    assert plain[0] != tried[0]
    # Labels in the wrong place, or of the wrong class, would cost several times as much.
    assert trials.losses[:, 0].mean() < 5


@pytest.fixture(scope="module")
def with_head(model):
    info = learn(model, made_up_trials(model, -0.4, 0.6)).model.lighting.info
    torch.manual_seed(0)
    return model.with_lighting(
        LightingHead(model.network.graph, replace(info, brightness=(0, 255)))
    )


def probabilities(model, image):
    with torch.no_grad():
        return model.lighting(model.network.features(as_input(image[None], "cpu")))[0].numpy()


def test_the_head_is_exported_with_any_of_the_classes(cli, with_head, tmp_path):
    save_checkpoint(with_head, tmp_path / "a.safetensors")
    outcome = cli(
        "export", tmp_path / "a.safetensors", "--classes", "helmet", "-o", tmp_path / "a.onnx"
    )
    assert "dropped" not in outcome.err
    found = open_detector(tmp_path / "a.onnx").engine.lighting(scene(60))
    assert found == pytest.approx(probabilities(with_head, scene(60)), abs=1e-3)


def test_int8_keeps_the_head_and_detects_as_it_would_without(with_head):
    images = list(np.random.default_rng(0).integers(256, size=(4, 64, 96, 3), dtype=np.uint8))
    with_it, without = (
        engine_of(quantise(to_onnx(each), images))
        for each in (with_head, with_head.with_lighting(None))
    )
    assert with_it.lighting(images[0]) == pytest.approx(
        probabilities(with_head, images[0]), abs=0.03
    )
    assert with_it(images[0])[1] == pytest.approx(without(images[0])[1], abs=1e-5)


def test_training_the_detector_again_drops_the_head_and_says_so(cli, with_head, data, tmp_path):
    save_checkpoint(with_head, tmp_path / "a.safetensors")
    options = ("--data", data, "--epochs", 1, "-o", tmp_path / "b.safetensors")
    assert cli("train", tmp_path / "a.safetensors", *options).err.count("lighting train") == 1
    after = load_checkpoint(tmp_path / "b.safetensors")
    assert (after.lighting, after.info.lighting) == (None, None)
