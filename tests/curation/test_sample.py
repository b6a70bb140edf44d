import json
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from pycocotools.coco import COCO

from pitwatch.boxes import Detections
from pitwatch.curation.footage import find_recordings
from pitwatch.curation.interest import changed, count_changed
from pitwatch.curation.sampling import sample_frames
from pitwatch.images import read_image
from pitwatch.video.files import VideoWriter
from tests.support.blob_model import write_blob_model
from tests.support.label_files import write_files
from tests.support.scenes import background

RATE = 5
RED, WHITE = (0, 0, 255), (255, 255, 255)


def write_video(path, seconds, colour_at=lambda time: RED, seed=0):
    """A 16x40 figure, of the colour that each moment gives, walks 4 pixels a second."""
    scene = background(np.random.default_rng(seed), (160, 120)) // 2
    with VideoWriter(path, RATE) as writer:
        for index in range(seconds * RATE):
            image, time = scene.copy(), index / RATE
            if colour := colour_at(time):
                image[40:80, round(4 * time) : round(4 * time) + 16] = colour
            writer.write(image, time)
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_blob_model(tmp_path_factory.mktemp("model") / "blob.onnx", ("矿工 <a>",))


def test_frames_are_recorded_and_boxes_kept_apart(cli, model, tmp_path):
    write_video(tmp_path / "footage/tail/2026-03-01_08-30-00.mp4", 6)
    write_video(tmp_path / "footage/face/2026-03-01_08-30-00.MP4", 6, seed=1)
    out = tmp_path / "out"
    assert (
        cli("data", "sample", tmp_path / "footage", "--model", model, "-n", 5, "-o", out).status
        == 0
    )

    frames = json.loads((out / "frames.json").read_text())["frames"]
    assert sorted(out / frame["image"] for frame in frames) == sorted(out.glob("images/*"))
    assert len(frames) == 5
    assert {frame["camera"] for frame in frames} == {"tail", "face"}
    suggested = COCO(out / "model-labelled/cvat-coco.json")
    tasks = json.loads((out / "model-labelled/label-studio-tasks.json").read_text())
    for number, (frame, task) in enumerate(zip(frames, tasks, strict=True), start=1):
        left = 4 * frame["time"]
        assert frame["frame"] == frame["time"] * RATE
        assert frame["recorded"] == f"2026-03-01T08:30:{frame['time']:02.0f}"
        assert read_image(out / frame["image"])[60, int(left) + 8, 2] > 200
        assert frame["image"] == "images/" + suggested.imgs[number]["file_name"]
        (annotation,) = suggested.imgToAnns[number]
        assert annotation["bbox"] == pytest.approx([left, 40, 16, 40], abs=2.5)
        assert "annotations" not in task
        value = task["predictions"][0]["result"][0]["value"]
        assert (value["y"], value["width"]) == pytest.approx((100 / 3, 10), abs=2)
        assert value["rectanglelabels"] == ["矿工 <a>"]
    assert "&lt;a&gt;" in (out / "model-labelled/label-studio-config.xml").read_text()

    for path in (out, out / "model-labelled", out / "model-labelled/cvat-coco.json"):
        refused = cli("data", "check", path)
        assert refused.status == 2
        assert "nobody has checked" in refused.err


def test_movement_that_the_model_misses_is_favoured(cli, model, tmp_path):
    video = write_video(tmp_path / "a.mp4", 30, lambda time: WHITE if 19.5 < time < 24.5 else RED)
    outcome = cli(
        "data", "sample", video, "--model", model, "-n", 4, "-o", tmp_path / "out", "--json"
    )
    frames = json.loads(outcome.out)["frames"]
    assert sum(20 <= frame["time"] <= 24 for frame in frames) >= 3
    assert "movement but no detection" in {frame["reason"] for frame in frames}


@dataclass
class ScriptedDetector:
    """Sees one thing that fills the frame, as surely as `score_at` says."""

    score_at: object
    calls: list = field(default_factory=list)
    conf: float = 0.25
    classes: tuple = ("person",)
    workers: int = 1

    def with_settings(self, conf=None, classes=None):
        return replace(self, conf=conf or self.conf)

    def __call__(self, frame):
        self.calls.append(frame.index)
        found = Detections(
            np.float32([[0, 0, 160, 120]]), np.float32([self.score_at(frame.time)]), np.int64([0])
        )
        return found[found.scores >= self.conf]


def test_doubt_is_favoured_and_few_frames_are_detected(tmp_path):
    detector = ScriptedDetector(lambda time: 0.4 if time in (7, 8, 21) else 0.95)
    picks = sample_frames([write_video(tmp_path / "a.mp4", 30)], tmp_path / "out", detector, 3)
    assert [(pick.time, pick.interest.reason) for pick in picks] == [
        (time, "model unsure") for time in (7, 8, 21)
    ]
    assert detector.calls == list(range(0, 30 * RATE, RATE))
    assert len(list(tmp_path.glob("out/images/*"))) == 3


def test_a_busy_moment_does_not_take_every_pick(tmp_path):
    rng = np.random.default_rng(0)
    with VideoWriter(tmp_path / "a.mp4", 1) as writer:
        for time in range(40):
            writer.write(background(rng, (160, 120)), time)
    detector = ScriptedDetector(lambda time: 0.4 if time < 4 else 0.5)
    picks = sample_frames([tmp_path / "a.mp4"], tmp_path / "out", detector, 3)
    assert picks[0].time < 4
    assert np.diff([pick.time for pick in picks]).min() >= 5


def test_a_still_scene_is_one_frame_and_one_detection(tmp_path):
    detector = ScriptedDetector(lambda time: 0.4)
    video = write_video(tmp_path / "a.mp4", 10, lambda time: None)
    assert len(sample_frames([video], tmp_path / "out", detector)) == len(detector.calls) == 1


def test_cameras_are_named_by_their_paths(tmp_path):
    cameras = {
        "tail/2026-03-01/08/VID_20260301_080000.mp4": "tail",
        "face_20260301_080000.mp4": "face",
        "2026-03-01/ch01-20260301080000.mp4": "ch01",
        "0001.mp4": "footage",
    }
    video = write_video(tmp_path / "a.mp4", 1).read_bytes()
    footage = write_files(tmp_path / "footage", dict.fromkeys(cameras, video))
    found = find_recordings([footage], None)
    assert {str(each.path.relative_to(footage)): each.camera for each in found} == cameras


def test_classes_are_offered_as_the_model_spells_them(cli, tmp_path):
    model = write_blob_model(tmp_path / "blob.onnx", ("person", "helmet"))
    video, out = write_video(tmp_path / "a.mp4", 1), tmp_path / "out"
    cli("data", "sample", video, "--model", model, "--classes", "PERSON", "-o", out)
    suggested = COCO(out / "model-labelled/cvat-coco.json")
    assert [each["name"] for each in suggested.cats.values()] == ["person"]
    assert set(suggested.catToImgs) == set(suggested.cats)


def test_with_no_model_there_are_no_boxes(cli, tmp_path):
    video, out = write_video(tmp_path / "a.mp4", 3), tmp_path / "out"
    assert cli("data", "sample", video, "--camera", "../up", "-o", out).status == 0
    assert sorted(path.name for path in out.iterdir()) == ["frames.json", "images"]
    assert (out / "images/up_a_frame000005.jpg").is_file()


@pytest.mark.parametrize(
    ("extra", "message"),
    [(["gone.mp4"], "does not exist"), (["-n", 0], "--count"), (["--classes", "a"], "--model")],
)
def test_a_mistake_leaves_nothing(extra, message, cli, tmp_path):
    outcome = cli(
        "data", "sample", write_video(tmp_path / "a.mp4", 1), *extra, "-o", tmp_path / "out"
    )
    assert outcome.status == 2
    assert message in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["a.mp4"]


def test_changed_cells_are_counted_alike_in_bulk():
    rows = np.random.default_rng(0).integers(0, 40, (70, 64 * 48), np.uint8)
    assert count_changed(rows, rows[3]).tolist() == changed(rows, rows[3]).sum(axis=1).tolist()
