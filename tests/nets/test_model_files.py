import json
import os

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import save_file

from pitwatch.workshop.export import export
from pitwatch.workshop.nets.checkpoint import load_checkpoint, save_checkpoint
from pitwatch.workshop.nets.loading import load_model
from tests.support.networks import random_model


@pytest.fixture
def checkpoint(tmp_path):
    save_checkpoint(random_model(), tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def refusal(cli, model):
    outcome = cli("info", model)
    assert outcome.status == 2
    assert len(outcome.err.splitlines()) == 1
    assert model.name in outcome.err
    return outcome.err


def test_a_checkpoint_reloads_whole(checkpoint):
    model, loaded = random_model(), load_checkpoint(checkpoint)
    assert (loaded.info, loaded.network.graph) == (model.info, model.network.graph)
    torch.testing.assert_close(loaded.network.state_dict(), model.network.state_dict())


@pytest.mark.parametrize("suffix", [".onnx", ".safetensors", ".pt", ".weights", ".cfg", ".txt"])
@pytest.mark.parametrize("contents", [None, b"", b"<html>Not found</html>", bytes(range(256)) * 9])
def test_a_missing_or_foreign_file_is_one_message(cli, tmp_path, suffix, contents):
    path = tmp_path / f"model{suffix}"
    if contents is not None:
        path.write_bytes(contents)
    refusal(cli, path)


@pytest.mark.parametrize("share", [0.001, 0.5, 0.999])
def test_a_file_cut_short_is_one_message(cli, checkpoint, share):
    export(checkpoint, checkpoint.with_suffix(".onnx"))
    for path in (checkpoint, checkpoint.with_suffix(".onnx")):
        os.truncate(path, int(path.stat().st_size * share))
        assert "cut short" in refusal(cli, path)


def test_a_newer_format_is_refused(cli, checkpoint):
    with safe_open(checkpoint, "pt") as file:
        metadata = file.metadata()
    metadata["pitwatch"] = json.dumps(json.loads(metadata["pitwatch"]) | {"format_version": 99})
    save_file(random_model().network.state_dict(), checkpoint, metadata)
    assert "newer pitwatch" in refusal(cli, checkpoint)


def test_weights_that_are_nan_are_refused(cli, checkpoint):
    model = random_model()
    model.network.unit("stem").conv.weight.data[0] = torch.nan
    save_checkpoint(model, checkpoint)
    assert "NaN" in refusal(cli, checkpoint)


class _MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.makedirs, (str(self.path),)


def test_a_pt_file_runs_no_code(cli, tmp_path):
    torch.save({"model": _MakesAFolder(tmp_path / "made")}, tmp_path / "model.pt")
    refusal(cli, tmp_path / "model.pt")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("name", "classes", "side", "parameters"),
    [
        ("yolov8n", 80, 640, 3_157_184),
        ("yolov8m", 80, 640, 25_902_624),
        ("ppe-yolov8n", 2, 320, 3_138_230),
    ],
)
def test_ultralytics_files_import(shared, name, classes, side, parameters):
    info = load_model(shared / f"weights/{name}.pt").info
    assert (len(info.classes), info.size, info.licence) == (classes, (side, side), "AGPL-3.0")
    assert info.classes[0] == "person"
    assert info.parameters == parameters


def test_another_ultralytics_family_is_named(cli, shared):
    assert "C3k2" in refusal(cli, shared / "weights/yolo26n.pt")
