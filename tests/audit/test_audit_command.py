import json

import pytest

from pitwatch.images import write_image
from pitwatch.video.files import VideoWriter
from tests.support.blob_model import write_blob_model
from tests.support.clips import scene_images
from tests.support.watching import INSIDE, LEFT_HALF, camera_section, write_site

ZONE = "0,0 0.5,0 0.5,1 0,1"
# Labelled at 1 s, where the model is 0.2 s late, and at 10 s, where it sees nobody.
LABELLED = [*range(10, 25), *range(100, 115)]
DETECTED = [*range(12, 25), 60]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    views = zip(scene_images(seconds=12), scene_images(INSIDE, seconds=12), strict=True)
    with VideoWriter(folder / "video.mkv", 10) as writer:
        for index, (empty, occupied) in enumerate(views):
            writer.write(occupied if index in DETECTED else empty, index / 10)
    write_image(folder / "still.png", empty)
    (folder / "boxes.txt").write_text("".join(f"{n + 1},1,16,36,24,60,1\n" for n in LABELLED))
    (folder / "times.csv").write_text("1,2.4\n0:10,0:11.4\n")
    (folder / "zones.csv").write_text("start,end,zone\n1,2.4,left\n")
    (folder / "typo.csv").write_text("start,end,zone\n1,2.4,lfet\n")
    # An audit opens no camera, so it needs neither the device nor the other's password.
    tail = camera_section("/dev/video0")
    tail["zones"]["lasting"] = {"rule": "person_down", "classes": "person", "points": LEFT_HALF}
    cameras = {"tail": tail, "head": camera_section("${PITWATCH_UNSET}")}
    write_site(folder, write_blob_model(folder / "model.onnx"), cameras)
    return folder


@pytest.fixture
def audit(cli, folder, monkeypatch):
    monkeypatch.chdir(folder)
    return lambda line, *more: cli("audit", *line.split(), *more)


@pytest.mark.parametrize("labels", ["boxes.txt", "times.csv"])
def test_both_kinds_of_label_give_the_misses_false_alarms_and_delay(audit, labels):
    outcome = audit(f"video.mkv --model model.onnx --labels {labels} --json", "--zone", ZONE)
    result = json.loads(outcome.out)
    counts = [result[key] for key in ("incidents", "missed", "alarms", "false_alarms")]
    assert (outcome.status, counts, result["faults"]) == (0, [2, 1, 2, 1], [])
    assert (result["seconds"], result["false_alarms_per_hour"]) == (12, 300)
    assert result["delay"]["max"] == 0.2
    assert result["zones"]["zone"]["mistakes"]["missed"] == [[10, 11.4]]


def test_a_live_cameras_zones_are_scored_on_a_recording_and_nothing_is_stored(audit, folder):
    before = set(folder.iterdir())
    outcome = audit("site.yaml --camera tail --footage video.mkv --labels zones.csv")
    rows = [line.split() for line in outcome.out.splitlines()]
    assert ["left", "1", "0", "1", "2", "1", "0", "0"] in rows
    assert ["lasting", *"0000000"] in rows
    assert "left, false: at 0:00:06.0" in outcome.out
    assert set(folder.iterdir()) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--footage video.mkv --labels zones.csv", "--camera"),
        ("--camera tial --footage video.mkv --labels zones.csv", "Did you mean 'tail'?"),
        ("--camera tail --labels zones.csv", "--footage"),
        ("--camera tail --footage gone.mkv --labels zones.csv", "gone.mkv does not exist"),
        ("--camera tail --footage still.png --labels zones.csv", "single picture"),
        ("--camera tail --footage video.mkv --labels gone.csv", "gone.csv does not exist"),
        ("--camera tail --footage video.mkv --labels times.csv", "which zone"),
        ("--camera tail --footage video.mkv --labels typo.csv", "line 2"),
        ("--camera tail --footage video.mkv --labels boxes.txt --only lasting", "intrusion zones"),
        ("--camera tail --footage video.mkv --labels zones.csv --classes a", "in the site"),
    ],
)
def test_a_mistake_gets_one_message(audit, arguments, message):
    outcome = audit(f"site.yaml {arguments}")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err
