"""The package as it is installed: its start, its public names and its extras."""

import subprocess
import sys

import numpy as np
import pytest

import pitwatch
from pitwatch.images import write_image
from tests.support.blob_model import write_blob_model

HEAVY = ("numpy", "cv2", "av", "openvino", "pydantic", "rich", "torch")
TRAINING = ("filelock", "jinja2", "nncf", "onnx", "onnxruntime", "safetensors", "torch")


def without(packages, *arguments):
    """Run a command where those packages cannot be imported."""
    hide = f"import sys; sys.modules.update(dict.fromkeys({packages}))"
    program = f"{hide}; from pitwatch.cli import main; main()"
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def photo(tmp_path):
    image = np.full((120, 160, 3), 90, np.uint8)
    image[20:100, 40:80] = (0, 0, 255)
    write_image(tmp_path / "photo.png", image)
    return tmp_path / "photo.png"


def test_help_needs_no_heavy_library():
    ran = without(HEAVY, "--help")
    assert (ran.returncode, "watch" in ran.stdout) == (0, True), ran.stderr


def test_the_edge_install_detects(tmp_path, photo):
    ran = without(TRAINING, "detect", photo, "--model", write_blob_model(tmp_path / "m.onnx"))
    assert "1 person" in ran.stdout, ran.stderr


@pytest.mark.parametrize(
    "command",
    [
        "train yolov8n --data set -o a.safetensors",
        "compress a.safetensors --data set -o a.onnx",
        "export a.safetensors -o a.onnx",
    ],
)
def test_the_edge_install_names_the_extra(command):
    ran = without(TRAINING, *command.split())
    assert (ran.returncode, len(ran.stderr.splitlines())) == (2, 1), ran.stderr
    assert "'.[train]'" in ran.stderr


def test_every_public_name_exists():
    assert all(getattr(pitwatch, name) for name in pitwatch.__all__)
    assert not hasattr(pitwatch, "nothing")


@pytest.mark.parametrize("size", [160, "160x160", (160, 160)])
def test_a_detector_takes_what_people_pass(tmp_path, photo, size):
    detector = pitwatch.Detector(str(write_blob_model(tmp_path / "m.onnx")), size, classes="person")
    assert detector(str(photo)).boxes.tolist() == [[40, 20, 80, 100]]
    for wrong in (None, tmp_path / "absent.jpg"):
        with pytest.raises(pitwatch.InputError):
            detector(wrong)
