import json

import pytest

from pitwatch.images import read_image
from pitwatch.monitor.site import load_site
from tests.support.blob_model import write_blob_model
from tests.support.clips import scene_clip
from tests.support.rtsp import MjpegCamera
from tests.support.watching import INSIDE, camera_section, write_site


@pytest.fixture
def model(tmp_path):
    return write_blob_model(tmp_path / "model.onnx")


def test_init_writes_a_site_that_checks_and_never_overwrites_one(cli, tmp_path, model):
    path = tmp_path / "site.yaml"
    assert cli("site", "init", path).status == 0
    assert load_site(path).model == model
    assert cli("site", "check", path, "--no-cameras").status == 0
    path.write_text("my own")
    assert (cli("site", "init", path).status, path.read_text()) == (2, "my own")


def test_check_tries_each_camera_and_one_that_fails_hides_no_other(cli, tmp_path, model):
    clip = scene_clip(INSIDE, codec="mjpeg", seconds=2)
    with MjpegCamera(clip, ("admin", "S3cret@:/#%")) as camera:
        cameras = {
            "locked": camera_section(camera.url.replace("S3cret", "S3cret-wrong")),
            "tail": camera_section(camera.url),
        }
        site = write_site(tmp_path, model, cameras)
        as_json = cli("site", "check", site, "--json", "--save", tmp_path / "zones.png")
        as_text = cli("site", "check", site)
    locked, tail = json.loads(as_json.out)["cameras"].values()
    assert (as_json.status, as_text.status, locked["ok"], tail["ok"]) == (1, 1, False, True)
    assert (tail["size"], tail["codec"], tail["found"]) == ([160, 120], "mjpeg", {"person": 1})
    assert "password" in locked["problem"]
    assert "sees 1 person" in as_text.out
    assert "No picture from: locked." in as_text.err
    assert "S3cret" not in repr([as_json, as_text])
    assert read_image(tmp_path / "zones.png").shape[1] >= 800


def test_check_refuses_a_missing_video_or_class_with_its_line(cli, tmp_path, model):
    outcome = cli("site", "check", write_site(tmp_path, model, {"a": camera_section("gone.mp4")}))
    assert (outcome.status, outcome.out) == (2, "")
    assert "line 1: cameras.a.source" in outcome.err
    camera = camera_section("/dev/video0")
    camera["zones"]["left"]["classes"] = "persons"
    outcome = cli("site", "check", write_site(tmp_path, model, {"a": camera}), "--no-cameras")
    assert (outcome.status, "Did you mean 'person'?" in outcome.err) == (2, True)
