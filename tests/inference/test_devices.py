import sys

import numpy as np
import onnxruntime
import pytest

import pitwatch
from pitwatch.boxes import iou
from pitwatch.video.files import read_frames
from pitwatch.workshop.export.onnx_model import to_onnx
from tests.support.blob_model import write_blob_model
from tests.support.networks import assert_same_outputs, random_model

IMAGES = list(np.random.default_rng(0).integers(256, size=(4, 64, 96, 3), dtype=np.uint8))
HAS_CUDA = "CUDAExecutionProvider" in onnxruntime.get_available_providers()
needs_cuda = pytest.mark.skipif(not HAS_CUDA, reason="onnxruntime-gpu is not installed")


@pytest.fixture(params=["onnxruntime", pytest.param("cuda", marks=needs_cuda)])
def both(request):
    return lambda path: [pitwatch.Detector(path, device=one) for one in ("cpu", request.param)]


@pytest.mark.parametrize("family", ["yolov8", "yolov3-tiny"])
def test_the_engines_agree_at_every_place(both, tmp_path, family):
    path = tmp_path / "model.onnx"
    path.write_bytes(to_onnx(random_model(family)).SerializeToString())
    assert_same_outputs(*(detector.engine(IMAGES[0]) for detector in both(path)))


def test_the_engines_find_the_same_people(both, shared, yolov8n_onnx):
    frame = next(read_frames(shared / "data/video/pets.avi"))
    first, second = (detector(frame) for detector in both(yolov8n_onnx))
    assert len(first) >= 3
    assert first.class_ids.tolist() == second.class_ids.tolist()
    assert iou(first.boxes, second.boxes).diagonal().min() > 0.999
    np.testing.assert_allclose(first.scores, second.scores, atol=1e-4)


def refusal(cli, tmp_path, device):
    model = write_blob_model(tmp_path / "model.onnx")
    outcome = cli("detect", tmp_path, "--model", model, "--device", device)
    assert outcome.status == 2
    return outcome.err.splitlines()[-1]


@pytest.mark.skipif(HAS_CUDA, reason="onnxruntime-gpu is installed")
@pytest.mark.parametrize("device", ["cuda", "cuda:1", "tensorrt"])
def test_an_absent_device_is_an_error(cli, tmp_path, device):
    assert f"The device {device} is not available" in refusal(cli, tmp_path, device)


@needs_cuda
def test_a_gpu_past_the_last_is_an_error(cli, tmp_path):
    assert "The device cuda:99 is not available" in refusal(cli, tmp_path, "cuda:99")


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.skipif(HAS_CUDA, reason="onnxruntime-gpu is installed")
def test_a_provider_that_does_not_load_is_no_fallback(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", onnxruntime.get_all_providers)
    assert "The device cuda is not available" in refusal(cli, tmp_path, "cuda")


def test_an_unknown_device_and_a_missing_engine_name_the_remedy(cli, tmp_path, monkeypatch):
    assert "Choose from: cpu, onnxruntime, cuda, tensorrt" in refusal(cli, tmp_path, "gpu")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "'.[gpu]'" in refusal(cli, tmp_path, "cuda")
