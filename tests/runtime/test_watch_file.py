import json
import signal
import time
from contextlib import contextmanager

import pytest

from pitwatch.api import open_detector
from pitwatch.images import write_image
from pitwatch.monitor.runtime import run
from pitwatch.monitor.runtime.analyser import Analyser
from pitwatch.monitor.runtime.replay import replay
from pitwatch.monitor.site import site_for_source
from pitwatch.video.files import VideoWriter, read_frames
from tests.support.blob_model import write_blob_model
from tests.support.clips import scene_images
from tests.support.watching import INSIDE, camera_section, read_events, write_site

ZONE = "0,0 0.5,0 0.5,1 0,1"
FRAMES = 60
VISITS = [("raised", 10, 1.0), ("cleared", 39, 3.9), ("raised", 50, 5.0), ("cleared", 59, 5.9)]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Someone is in the zone for frames 10 to 19, and from frame 50 to the end."""
    folder = tmp_path_factory.mktemp("inputs")
    views = zip(scene_images(seconds=6), scene_images(INSIDE, seconds=6), strict=True)
    with VideoWriter(folder / "video.mkv", 10) as writer:
        for index, (empty, occupied) in enumerate(views):
            writer.write(occupied if index // 10 in (1, 5) else empty, index / 10)
    write_image(folder / "still.jpg", empty)
    write_blob_model(folder / "model.onnx")
    write_blob_model(folder / "miner.onnx", classes=("miner",))
    for name in ("video.mkv", "model.onnx"):
        whole = (folder / name).read_bytes()
        (folder / f"cut-{name}").write_bytes(whole[: len(whole) // 2])
    return folder


@pytest.fixture
def watch(cli, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*more, video="video.mkv", model="model.onnx", zone=ZONE):
        return cli("watch", inputs / video, "--model", inputs / model, "--zone", zone, *more)

    return command


def visits(events):
    return [(event["state"], event["frame"], event["time"]) for event in events]


def test_the_least_score_is_the_models_own_unless_one_is_given(watch, inputs):
    write_blob_model(inputs / "strict.onnx", score=0.6, threshold=0.7)
    assert watch(model="strict.onnx").out == ""
    lines = watch("--conf", "0.5", "--no-crop", "--no-skip", model="strict.onnx").out.splitlines()
    assert visits(map(json.loads, lines)) == VISITS


def test_the_lighting_is_checked_against_the_model(watch):
    assert watch("--lighting", "1,4").status == 0
    refused = watch("--lighting", "auto")
    assert refused.status == 2
    assert "no lighting head" in refused.err


def test_one_zone_writes_its_events_and_nothing_else(watch, tmp_path):
    (tmp_path / "events.jsonl").write_text("from an earlier run\n")
    outcome = watch("--events", "events.jsonl")
    events = read_events(tmp_path / "events.jsonl")
    assert (outcome.status, outcome.out, visits(events)) == (0, "", VISITS)
    assert list(events[0].items())[:3] == [
        ("camera", "camera"),
        ("rule", "intrusion"),
        ("zone", "zone"),
    ]
    assert "intrusion RAISED at frame 10" in outcome.err
    assert "Analysed 60 frames. Raised: intrusion 2." in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["events.jsonl"]


def test_with_no_events_file_a_pipe_gets_the_lines(watch):
    outcome = watch("--classes", "miner", "--conf", "0.5", "--size", "128", model="miner.onnx")
    assert visits(map(json.loads, outcome.out.splitlines())) == VISITS


def test_the_saved_video_has_every_frame_and_shows_the_alarm(watch, tmp_path):
    assert watch("--save", "out.mp4").status == 0
    corners = [
        frame.pixels()[90:110, 50:70].mean((0, 1)) for frame in read_frames(tmp_path / "out.mp4")
    ]
    tinted = [index for index, (blue, _, red) in enumerate(corners) if red - blue > 25]
    assert (len(corners), tinted) == (FRAMES, [*range(10, 39), *range(50, 60)])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"video": "missing.mp4"}, "missing.mp4 does not exist"),
        ({"video": "cut-video.mkv"}, "cut short"),
        ({"video": "model.onnx"}, "not a video"),
        ({"video": "still.jpg"}, "one picture, not a video"),
        ({"model": "missing.onnx"}, "missing.onnx does not exist"),
        ({"model": "cut-model.onnx"}, "cut short"),
        ({"model": "miner.onnx"}, "--classes"),
        ({"zone": "0,0 1,1 1,0 0,1"}, "--zone"),
    ],
)
def test_a_mistake_gets_one_message_and_no_output(watch, tmp_path, mistake, message):
    outcome = watch("--events", "events.jsonl", "--save", "out.mp4", **mistake)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err
    assert not list(tmp_path.iterdir())


def test_an_output_never_replaces_an_input(watch, inputs):
    before = (inputs / "video.mkv").read_bytes()
    assert watch("--save", inputs / "video.mkv").status == 2
    assert (inputs / "video.mkv").read_bytes() == before


@pytest.mark.parametrize("trouble", [signal.SIGINT, signal.SIGTERM, "engine"])
def test_a_run_that_ends_early_keeps_the_last_whole_output(watch, tmp_path, monkeypatch, trouble):
    take = Analyser.take

    def troubled(analyser, frame, time):
        if frame.index == 20 and trouble == "engine":
            analyser.detector.engine = lambda image: (image * float("nan"),) * 2
        elif frame.index == 20:
            signal.raise_signal(trouble)
        return take(analyser, frame, time)

    monkeypatch.setattr(Analyser, "take", troubled)
    (tmp_path / "events.jsonl").write_text("earlier\n")
    assert watch("--events", "events.jsonl", "--save", "out.mp4").status == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier\n"]


def test_a_site_of_files_plays_each_to_its_end(cli, inputs, tmp_path):
    cameras = {
        "tail": camera_section(inputs / "video.mkv"),
        "half rate": camera_section(inputs / "video.mkv", fps=5),
    }
    site = write_site(tmp_path, inputs / "model.onnx", cameras)
    outcome = cli("watch", site, "--save", tmp_path / "out.mp4")
    events = [json.loads(line) for line in outcome.out.splitlines()]
    assert visits(event for event in events if event["camera"] == "tail") == VISITS
    videos = {path.name: len(list(read_frames(path))) for path in tmp_path.glob("*.mp4")}
    assert videos == {"out-tail.mp4": FRAMES, "out-half%20rate.mp4": FRAMES // 2}
    assert len(json.loads(cli("events", site, "--json").out)["events"]) == len(events) == 8


def test_a_service_hears_every_event_and_outlasts_the_monitor(inputs):
    heard = []

    @contextmanager
    def service(monitor):
        monitor.listen(lambda event: (time.sleep(0.05), heard.append(event.state)))
        yield
        heard.append("left")

    site = site_for_source(str(inputs / "video.mkv"), inputs / "model.onnx", [ZONE])
    run.watch(lambda: site, open_detector, services=[service])
    assert heard == ["raised", "cleared", "raised", "cleared", "left"]


def test_options_for_a_source_are_not_ignored_beside_a_site_file(cli):
    outcome = cli("watch", "site.yaml", "--conf", "0.2")
    assert (outcome.status, "--conf" in outcome.err) == (2, True)


def test_replay_gives_the_events_of_watch(inputs):
    site = site_for_source(str(inputs / "video.mkv"), inputs / "model.onnx", [ZONE])
    steps = list(replay(site, "camera", open_detector(site.model)))
    assert [step.analysis.frame.index for step in steps[:-1]] == list(range(FRAMES))
    assert visits(vars(event) for step in steps for event in step.events) == VISITS
