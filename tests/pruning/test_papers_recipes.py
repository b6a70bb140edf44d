import json

import pytest

from pitwatch.workshop.export import checked_int8
from pitwatch.workshop.nets.checkpoint import save_checkpoint
from tests.support.networks import random_model
from tests.support.scenes import write_shapes_dataset


@pytest.mark.parametrize(
    ("recipe", "family", "steps"),
    [
        ("cap-yolo", "yolov3-tiny", ["Pruned by dcam", "Quantised"]),
        ("cm-yolov8", "yolov8", ["Trained with anchors", "Pruned by group-l1", "Quantised"]),
    ],
)
@pytest.mark.usefixtures("spread_gates")
def test_a_recipe_takes_its_papers_steps(cli, tmp_path, monkeypatch, recipe, family, steps):
    monkeypatch.setattr(checked_int8, "LEAST_AGREEMENT", 0)  # a random network finds only noise
    parent, result = tmp_path / "full.safetensors", tmp_path / "fast.onnx"
    save_checkpoint(random_model(family), parent)
    data = write_shapes_dataset(tmp_path / "data", train=6, val=2)
    brief = ("--epochs", 1, "--score-epochs", 1)
    outcome = cli("compress", parent, "--data", data, "--recipe", recipe, *brief, "-o", result)
    assert outcome.status == 0, outcome.err
    info = json.loads(cli("info", result, "--json").out)
    assert [
        done[: len(step)] for done, step in zip(info["history"][1:], steps, strict=True)
    ] == steps
    assert info["precision"] == "int8"
    assert info["gflops"] < 0.9 * random_model(family).info.gflops
