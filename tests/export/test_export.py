import json

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from pitwatch.api import open_detector
from pitwatch.workshop.export import checked_int8, export
from pitwatch.workshop.export.onnx_model import to_onnx
from pitwatch.workshop.nets.checkpoint import save_checkpoint
from tests.support.networks import assert_same_outputs, outputs, random_model
from tests.support.scenes import write_shapes_dataset


@pytest.fixture
def checkpoint(tmp_path):
    save_checkpoint(random_model(), tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize("family", ["yolov8", "yolov3-tiny"])
def test_another_runtime_runs_the_file_at_any_batch_and_size(family):
    model = random_model(family)
    session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString())
    for shape in ((1, 3, 32, 160), (3, 3, 128, 64)):
        images = torch.rand(shape)
        found = session.run(["boxes", "scores"], {"images": images.numpy()})
        assert_same_outputs(found, outputs(model.network, images))


def test_export_records_the_size_and_keeps_the_chosen_classes(cli, checkpoint):
    path = checkpoint.with_suffix(".onnx")
    cli("export", checkpoint, "--size", "128x96", "--classes", "Helmet", "-o", path)
    info = json.loads(cli("info", path, "--json").out)
    assert (info["classes"], info["size"]) == (["helmet"], [128, 96])
    image = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    boxes, scores = open_detector(checkpoint).engine(image)
    assert_same_outputs(open_detector(path).engine(image), (boxes, scores[:, 1:]))


def test_int8_loses_at_most_a_point(cli, shared, tmp_path):
    weights, ppe = shared / "weights/ppe-yolov8n.pt", shared / "data/ppe"
    export(weights, tmp_path / "int8.onnx", calibration=[ppe])
    in_float, in_int8 = (
        json.loads(cli("eval", model, "--data", ppe, "--json").out)["map50"]
        for model in (weights, tmp_path / "int8.onnx")
    )
    assert in_float > 0.9
    assert in_int8 > in_float - 0.01
    assert (tmp_path / "int8.onnx").stat().st_size < 4e6


def test_int8_that_scores_nothing_is_not_written(cli, checkpoint, tmp_path, monkeypatch):
    def scoring_nothing(exported, inputs):
        for tensor in exported.graph.initializer:
            if "classes" in tensor.name and tensor.dims == [2]:
                tensor.CopyFrom(onnx.numpy_helper.from_array(np.float32([-99, -99]), tensor.name))
        return exported

    monkeypatch.setattr(checked_int8, "quantise", scoring_nothing)
    data = write_shapes_dataset(tmp_path / "data", train=2, val=1)
    outcome = cli("export", checkpoint, "--int8", "--data", data, "-o", tmp_path / "out.onnx")
    assert outcome.status == 1
    assert "disagrees with the float model" in outcome.err
    assert not list(tmp_path.glob("*.onnx"))


def test_pictures_of_nothing_cannot_calibrate(cli, shared, tmp_path):
    cv2.imwrite(tmp_path / "wall.png", np.full((64, 64, 3), 90, np.uint8))
    options = ("--size", 64, "--int8", "--data", tmp_path, "-o", tmp_path / "out.onnx")
    outcome = cli("export", shared / "weights/ppe-yolov8n.pt", *options)
    assert (outcome.status, "finds nothing" in outcome.err) == (1, True)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--int8",), "needs --data"),
        (("--data", "."), "Add --int8"),
        (("--classes", "persn"), "'person'"),
        (("--int8", "--data", "nowhere"), "nowhere"),
    ],
)
def test_a_mistake_is_one_message(cli, checkpoint, tmp_path, options, complaint):
    outcome = cli("export", checkpoint, "-o", tmp_path / "out.onnx", *options)
    assert (outcome.status, complaint in outcome.err) == (2, True), outcome.err
    assert not list(tmp_path.glob("*.onnx"))


def test_bench_notices_int8_that_answers_otherwise_here(cli, tmp_path):
    rng = np.random.default_rng(0)
    inputs = list(rng.integers(256, size=(4, 64, 96, 3), dtype=np.uint8))
    exported, _ = checked_int8.to_int8(random_model(), inputs)
    onnx.save(exported, tmp_path / "good.onnx")
    for tensor in exported.graph.initializer:
        if "classes" in tensor.name and tensor.name.endswith("bias") and tensor.dims == [2]:
            tensor.CopyFrom(onnx.numpy_helper.from_array(np.float32([-12, -12]), tensor.name))
    onnx.save(exported, tmp_path / "bad.onnx")
    models = (tmp_path / "good.onnx", tmp_path / "bad.onnx", "--seconds", 0.1, "--json")
    for device in ("cpu", "onnxruntime"):  # two engines round differently, as two CPUs do
        outcome = cli("bench", *models, "--device", device)
        assert [row["self_check"] for row in json.loads(outcome.out)["models"]] == [True, False]
        assert outcome.status == 1
        assert "bad.onnx" in outcome.err
