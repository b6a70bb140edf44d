import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

from pitwatch.video.files import VideoWriter, read_frames
from tests.support.blob_model import write_blob_model

BOX = (40, 20, 100, 90)
IMAGE = cv2.rectangle(np.full((120, 160, 3), 60, np.uint8), BOX[:2], BOX[2:], (0, 0, 255), -1)


@pytest.fixture
def model(tmp_path):
    return write_blob_model(tmp_path / "blob.onnx")


@pytest.fixture
def footage(tmp_path):
    folder = tmp_path / "footage"
    with VideoWriter(folder / "night shift/clip.mp4", 10) as writer:
        for index in range(5):
            writer.write(IMAGE, index / 10)
    cv2.imwrite(folder / "still.PNG", IMAGE)
    return folder


def test_a_folder_gives_a_line_and_a_picture_for_each_frame(cli, model, footage, tmp_path):
    options = ("--jsonl", tmp_path / "found.jsonl", "--save", tmp_path / "drawn")
    assert cli("detect", footage, "--model", model, *options).status == 0
    lines = list(map(json.loads, (tmp_path / "found.jsonl").read_text().splitlines()))
    assert [line["frame"] for line in lines] == [0, 0, 1, 2, 3, 4]
    assert lines[0]["source"] == str(footage / "still.PNG")
    for line in lines:
        assert line["detections"] == [
            {"class": "person", "score": 0.9, "box": pytest.approx(BOX, abs=3)}
        ]
    assert (cv2.imread(tmp_path / "drawn/still.PNG") != IMAGE).any()
    assert len(list(read_frames(tmp_path / "drawn/night shift/clip.mp4"))) == 5


def test_a_damaged_image_is_named_and_costs_no_other(cli, model, footage):
    (footage / "bad.jpg").write_bytes(b"no picture")
    outcome = cli("detect", footage, "--model", model, "--jsonl", "-")
    assert (outcome.status, len(outcome.out.splitlines())) == (2, 6)
    assert "bad.jpg" in outcome.err


def test_no_result_replaces_its_source(cli, model, footage):
    still = footage / "still.PNG"
    assert cli("detect", still, "--model", model, "--save", footage).status == 2
    assert cli("detect", still, "--model", model, "--jsonl", still).status == 2
    assert (cv2.imread(still) == IMAGE).all()


@pytest.mark.parametrize("name", ["missing.mp4", "blob.onnx"])
def test_a_wrong_source_leaves_no_output(cli, model, tmp_path, name):
    outcome = cli("detect", tmp_path / name, "--model", model, "--jsonl", tmp_path / "found.jsonl")
    assert (outcome.status, len(outcome.err.splitlines())) == (2, 1)
    assert list(tmp_path.iterdir()) == [model]


def test_the_edge_install_detects_and_names_the_extra_for_the_rest(model, footage):
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'onnx', 'nncf', 'safetensors']));"
        "from pitwatch.cli import main; main()"
    )

    def run(*arguments):
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    assert "6 person" in run("detect", footage, "--model", model).stdout
    refused = run("info", "yolov8n")
    assert (refused.returncode, "[train]" in refused.stderr) == (2, True)


def test_bench_times_each_model(cli, model):
    result = json.loads(cli("bench", model, model, "--seconds", 0.1, "--json").out)
    assert len(result["models"]) == 2
    assert all(row["latency_ms"] > 0 and row["frames_per_second"] > 0 for row in result["models"])
