"""The two files that ship in the package."""

import json

import numpy as np
import pytest

import pitwatch
from pitwatch.builtin import BUILTIN, model_file
from pitwatch.demo.roadway import Roadway
from pitwatch.demo.stage import picture
from pitwatch.demo.story import INTRUSION
from pitwatch.images import write_image
from pitwatch.workshop.nets.checkpoint import load_checkpoint, save_checkpoint
from tests.support.networks import random_model
from tests.support.scenes import write_shapes_dataset


@pytest.fixture
def photo(tmp_path):
    write_image(tmp_path / "photo.png", picture(Roadway(), INTRUSION, 5, 0, 0))
    return tmp_path / "photo.png"


def test_it_is_small_int8_and_free_to_ship():
    info = pitwatch.Detector().info
    assert (info.classes, info.precision) == (("person", "helmet"), "int8")
    assert info.licence == "Apache-2.0"
    assert model_file(BUILTIN).stat().st_size <= 5_000_000


def test_it_is_the_default_but_never_a_sites(cli, tmp_path, photo):
    assert "1 person" in cli("detect", photo).out
    site = tmp_path / "site.yaml"
    site.write_text(json.dumps({"cameras": {"a": {"source": str(photo)}}}))
    assert "needs the key 'model'" in cli("watch", site).err


def test_its_checkpoint_is_the_same_model(photo):
    found = [
        pitwatch.Detector(model_file(BUILTIN, end))(photo) for end in (".onnx", ".safetensors")
    ]
    int8, half = (one.boxes[np.argsort(one.class_ids)] for one in found)
    np.testing.assert_allclose(int8, half, atol=8)


def test_a_checkpoint_is_read_from_half_precision(tmp_path):
    model, path = random_model(), tmp_path / "half.safetensors"
    save_checkpoint(model, path, half=True)
    assert path.stat().st_size < 2.6 * model.info.parameters
    loaded = load_checkpoint(path).network.state_dict()
    for key, value in model.network.state_dict().items():
        np.testing.assert_allclose(loaded[key], value, rtol=1e-3, atol=1e-7, strict=True)


def test_what_is_trained_from_it_keeps_its_licence(cli, tmp_path):
    data, result = write_shapes_dataset(tmp_path / "set", 4, 2), tmp_path / "mine.safetensors"
    ran = cli("train", "builtin", "--data", data, "--size", 64, "--epochs", 1, "-o", result)
    assert ran.status == 0, ran.err
    assert pitwatch.describe(result).licence == "Apache-2.0"


def test_it_reaches_its_accuracy_on_ppe(shared):
    scores = pitwatch.evaluate(pitwatch.Detector(), shared / "data/ppe")["per_class"]
    assert min(scores["person"]["map50"], scores["helmet"]["map50"]) >= 0.85
