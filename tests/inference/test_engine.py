import numpy as np
import onnxruntime
import openvino as ov
import pytest
from openvino import opset13 as opset

from pitwatch.api import open_detector
from pitwatch.boxes import Size
from pitwatch.inference import openvino_graph, program_cache
from pitwatch.inference.openvino_program import Program
from pitwatch.inference.program_cache import ProgramCache
from pitwatch.video.files import read_frames
from tests.support.blob_model import write_blob_model


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/pitwatch"


@pytest.fixture
def compiles(monkeypatch):
    calls, real = [], openvino_graph.runnable
    monkeypatch.setattr(openvino_graph, "runnable", lambda *a: calls.append(a) or real(*a))
    return calls


def finds_red(path):
    detector = open_detector(path)
    detector.warm_up(Size(64, 64))
    return detector(np.full((64, 64, 3), (0, 0, 255), np.uint8)).scores.tolist()


def test_boxes_decoded_after_thresholding_are_the_files_own(yolov8n_onnx, shared):
    image = next(read_frames(shared / "data/video/pets.avi")).pixels(Size(384, 288))
    batch = np.float32(image[None, ..., ::-1].transpose(0, 3, 1, 2)) / 255
    session = onnxruntime.InferenceSession(yolov8n_onnx)
    (boxes,), (scores,) = session.run(["boxes", "scores"], {"images": batch})
    kept = scores.max(axis=1) >= 0.25
    assert 0 < kept.sum() < 100
    found = open_detector(yolov8n_onnx).engine.candidates(image, 0.25)
    assert found[0] == pytest.approx(boxes[kept], abs=0.01)
    assert found[1] == pytest.approx(scores[kept], abs=1e-4)


def test_a_second_start_compiles_nothing_unless_the_model_changed(tmp_path, folder, compiles):
    path = write_blob_model(tmp_path / "blob.onnx", score=0.75)
    assert finds_red(path) == finds_red(path) == [0.75]
    assert len(compiles) == 1
    assert finds_red(write_blob_model(path, score=0.5)) == [0.5]


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b"", lambda b: b[:-1] + b"\xfe"])
def test_a_damaged_program_is_compiled_again(tmp_path, folder, compiles, damage):
    path = write_blob_model(tmp_path / "blob.onnx", score=0.75)
    finds_red(path)
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert finds_red(path) == finds_red(path) == [0.75]
    assert len(compiles) == 2


def test_a_folder_that_others_can_write_is_not_trusted(folder):
    cache = ProgramCache(b"model")
    cache.write("small", b"program")
    assert cache.read("small") == b"program"
    folder.chmod(0o777)
    assert cache.read("small") is None


def test_a_cache_that_cannot_be_made_stops_nothing(tmp_path, folder):
    folder.parent.write_text("a file")
    assert finds_red(write_blob_model(tmp_path / "blob.onnx", score=0.75)) == [0.75]


def test_the_cache_keeps_within_its_limit(folder, monkeypatch):
    monkeypatch.setattr(program_cache, "MAX_BYTES", 3500)
    for name in "abcdef":
        ProgramCache(b"model").write(name, bytes(1000))
    assert len(list(folder.iterdir())) == 3


def test_a_failed_run_raises_and_never_gives_the_last_answer():
    values = opset.parameter([1, -1], np.float32)
    pairs = opset.reshape(opset.relu(values), [-1, 2], special_zero=False)
    pairs.output(0).set_names({"pairs"})
    program = Program(ov.Core().compile_model(ov.Model([pairs], [values]), "CPU"))
    assert program([np.ones(4)], lambda outputs: outputs["pairs"].shape) == (2, 2)
    with pytest.raises(RuntimeError):
        program([np.ones(3)], dict)
