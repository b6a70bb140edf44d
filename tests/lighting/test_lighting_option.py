"""`--lighting` and `lighting choose`, on a model whose score is the brightness that it is given."""

import json
import subprocess
import sys

import pytest

from pitwatch.images import read_image, write_image
from pitwatch.video.files import VideoWriter
from tests.support.blob_model import write_blob_model
from tests.support.clips import encode_clip
from tests.support.light_meter import DARK, FOR_DARK, LIT, scene
from tests.support.rtsp import MjpegCamera


@pytest.fixture
def places(tmp_path, monkeypatch):
    """A labelled set of two folders. One picture in `dark` is lit."""
    monkeypatch.chdir(tmp_path)
    for folder, levels in {"dark": [DARK, DARK, DARK, LIT], "lit": [LIT, LIT]}.items():
        (tmp_path / "labels/val" / folder).mkdir(parents=True)
        for index, level in enumerate(levels):
            write_image(tmp_path / f"images/val/{folder}/{index}.png", scene(level, index))
            (tmp_path / f"labels/val/{folder}/{index}.txt").write_text("0 0.5 0.5 0.5 0.5\n")
    (tmp_path / "data.yaml").write_text("val: images/val\nnames: [person]\n")
    return tmp_path / "images/val"


@pytest.fixture
def video(tmp_path):
    """The lamps go out after two seconds."""
    with VideoWriter(tmp_path / "video.mkv", 2) as writer:
        for index in range(40):
            writer.write(scene(LIT if index < 4 else DARK, index), index / 2)
    return tmp_path / "video.mkv"


@pytest.fixture
def scores(cli, meter):
    def detect(source, *options):
        lines = cli("detect", source, "--model", meter, "--jsonl", "-", *options).out.splitlines()
        return [json.loads(line)["detections"][0]["score"] for line in lines]

    return detect


def test_detect_chooses_once_for_each_folder(scores, places):
    off, fixed = (scores(places, "--lighting", setting) for setting in ("off", FOR_DARK))
    assert all(plain != enhanced for plain, enhanced in zip(off, fixed, strict=True))
    assert scores(places) == fixed[:4] + off[4:]


def test_detect_follows_a_videos_light(scores, video):
    off, fixed = (scores(video, "--lighting", setting) for setting in ("off", FOR_DARK))
    assert off[34:] != fixed[34:]
    assert scores(video) == off[:34] + fixed[34:]


def test_watch_sees_what_detect_sees(cli, meter, scores, tmp_path):
    """The score is too low for an alarm until the picture is enhanced."""
    dark = tmp_path / "dark.mkv"
    with VideoWriter(dark, 10) as writer:
        for index in range(10):
            writer.write(scene(DARK, index), index / 10)
    between = (max(scores(dark, "--lighting", "off")) + min(scores(dark))) / 2
    watch = ("watch", dark, "--model", meter, "--zone", "0,0 1,0 1,1 0,1", "--conf", between)
    for setting, alarms in {"auto": True, FOR_DARK: True, "off": False}.items():
        cli(*watch, "--lighting", setting, "--events", tmp_path / "events.jsonl")
        assert ("intrusion" in (tmp_path / "events.jsonl").read_text()) == alarms


def test_eval_says_what_it_chose(cli, meter, places, tmp_path):
    auto, off = (
        json.loads(cli("eval", meter, "--data", tmp_path, "--conf", 0.16, "--json", *more).out)
        for more in ((), ("--lighting", "off"))
    )
    assert auto["lighting"] == {"dark": FOR_DARK, "lit": "off"}
    assert auto["per_folder"]["dark"]["recall"] == 1
    assert off["per_folder"]["dark"]["recall"] == 0.25
    assert f"{FOR_DARK} in dark" in cli("eval", meter, "--data", tmp_path).out


def test_choose_needs_no_pytorch_and_draws_the_candidates(meter, places, tmp_path):
    (places / "lit/damaged.jpg").write_text("no picture")
    edge = "import sys; sys.modules['torch'] = None; from pitwatch.cli import main; main()"
    command = [sys.executable, "-c", edge, "lighting", "choose", meter, places]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert f"dark: --lighting {FOR_DARK} " in printed
    assert "lit: --lighting off " in printed
    assert read_image(tmp_path / "lighting.jpg").shape[1] > 3 * 400


def test_choose_looks_at_a_video_or_a_camera(cli, meter, video, tmp_path):
    clip = encode_clip((scene(DARK, index) for index in range(10)), "mjpeg")
    with MjpegCamera(clip, ("admin", "S3cret")) as camera:
        for source in (video, camera.url):
            outcome = cli(
                "lighting", "choose", meter, source, "--json", "--save", tmp_path / "a.png"
            )
            (place,) = json.loads(outcome.out)["places"].values()
            assert place["lighting"] == FOR_DARK
            assert "S3cret" not in outcome.out + outcome.err


def test_a_mistake_is_one_message(cli, meter, places, tmp_path):
    headless = write_blob_model(tmp_path / "blob.onnx")
    for complaint, command in [
        ("lighting train", ("detect", places, "--model", headless, "--lighting", "auto")),
        ("lighting train", ("eval", headless, "--data", tmp_path, "--lighting", "auto")),
        ("lighting train", ("lighting", "choose", headless, places)),
        ("CLIP,GRID", ("detect", places, "--model", meter, "--lighting", "bright")),
        ("does not exist", ("lighting", "choose", meter, "nowhere")),
        ("no images", ("lighting", "choose", meter, "labels")),
        ("--save", ("lighting", "choose", meter, places, "--save", places / "lit/0.png")),
    ]:
        outcome = cli(*command)
        assert (outcome.status, complaint in outcome.err) == (2, True), outcome.err
