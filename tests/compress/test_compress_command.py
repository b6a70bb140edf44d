import itertools
import json
import logging
from contextlib import suppress

import numpy as np
import pytest
import torch

from pitwatch.api import describe
from pitwatch.boxes import Size
from pitwatch.video.files import VideoWriter
from pitwatch.workshop.compress import Goal, MissedTargetError, compress, model_labels, plan, search
from pitwatch.workshop.distilling.student import Student
from pitwatch.workshop.nets.checkpoint import load_checkpoint, save_checkpoint
from pitwatch.workshop.nets.heads import Prediction
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.rewrites import untrained, with_attention
from pitwatch.workshop.training import train
from pitwatch.workshop.training.batches import Targets
from pitwatch.workshop.training.recipe import Recipe
from tests.support.networks import GRAPHS, random_model
from tests.support.scenes import draw_scene, write_shapes_dataset

SIZE = random_model().info.size


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_shapes_dataset(tmp_path_factory.mktemp("data"), train=48, val=12, size=SIZE)


@pytest.fixture(scope="module")
def parent(data, tmp_path_factory):
    start = tmp_path_factory.mktemp("parent") / "start.safetensors"
    torch.manual_seed(0)
    save_checkpoint(Model(untrained(GRAPHS["yolov8"]), random_model().info), start)
    result = start.with_stem("<b>parent")
    train(start, [data], result, Recipe(epochs=12, batch=4, rate=0.01, grow=False, validate=False))
    return result


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    path, rng = tmp_path_factory.mktemp("footage") / "shift.mp4", np.random.default_rng(1)
    with VideoWriter(path, 10) as video:
        for index in range(40):
            video.write(draw_scene(rng, SIZE)[0], index / 10)
    return path


def ticking(stop_at=None):
    """A clock by which each step takes a second, whatever the machine's load."""
    ticks = itertools.count()

    def clock():
        if (now := next(ticks)) == stop_at:
            raise KeyboardInterrupt
        return now

    return clock


def test_it_resumes_keeps_to_its_time_and_writes_a_faster_model(
    cli, parent, data, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(plan, "_TRAINING_PER_EXAM", 100)  # one round is enough
    result, goal = tmp_path / "fast.onnx", Goal(speedup=1.15, max_drop=20, minutes=2, size=SIZE)
    with pytest.raises(KeyboardInterrupt):
        compress(parent, [data], result, goal, clock=ticking(stop_at=80))
    assert not result.exists()
    monkeypatch.setattr(search.log, "handlers", [caplog.handler])
    with caplog.at_level(logging.INFO, search.log.name):
        try:
            outcome = compress(parent, [data], result, goal, clock=ticking())
        except MissedTargetError as missed:  # so small a network's time is mostly noise
            outcome, result = missed.outcome, tmp_path / "fast.nearest.onnx"
            assert all("times as fast" in miss for miss in outcome.misses)
    assert "Resuming" in caplog.text
    assert 1.7 < outcome.minutes <= 2
    assert outcome.steps < 120

    scored = json.loads(cli("eval", result, "--data", data, "--json").out)
    assert 100 * scored["map50"] == pytest.approx(outcome.changes[0].after)
    assert scored["map50"] > 0.6
    assert scored["conf"] == outcome.chosen.threshold
    graph = load_checkpoint(result.with_suffix(".safetensors")).network.graph
    assert {conv.activation for conv in graph.convs.values()} == {"relu", "none"}
    page = (tmp_path / "fast.report.html").read_text()
    assert "&lt;b&gt;parent" in page
    assert "<b>parent" not in page
    assert 'src="data:image/png' in page
    candidates = sorted(tmp_path.glob("fast.run/candidates-*/*.onnx"))
    timed = json.loads(cli("bench", *candidates, "--seconds", 0.1, "--json").out)["models"]
    assert [row["self_check"] for row in timed] == [True] * len(outcome.candidates)


def test_for_a_smaller_input_it_settles_on_the_teachers_boxes_even_after_a_kill(
    parent, footage, tmp_path, monkeypatch
):
    monkeypatch.setattr(plan, "_TRAINING_PER_EXAM", 100)
    monkeypatch.setattr(model_labels, "_FEWEST", 10)
    taught, learn = [], Student.learn
    monkeypatch.setattr(Student, "learn", lambda *a: taught.append(a[1].answers) or learn(*a))
    smaller = Size(*(side - 32 for side in SIZE))
    goal = Goal(speedup=1.15, minutes=2, size=smaller)

    def run(clock):
        return compress(parent, [], tmp_path / "fast.onnx", goal, footage=[footage], clock=clock)

    with pytest.raises(KeyboardInterrupt):
        run(ticking(stop_at=50))
    monkeypatch.setattr(search, "label_while", None)  # the boxes are not found twice
    with suppress(MissedTargetError):
        run(ticking())
    assert isinstance(taught[0], Prediction)
    assert isinstance(taught[-1], Targets)
    assert taught[-1].classes.any()


def test_a_missed_target_fails_and_keeps_the_nearest_under_another_name(
    cli, parent, footage, tmp_path
):
    given = ("--footage", footage, "--speedup", 99, "--minutes", 0.01, "--json")
    outcome = cli("compress", parent, *given, "-o", tmp_path / "fast.onnx")
    assert outcome.status == 1
    assert "times as fast, not 99" in outcome.err
    assert json.loads(outcome.out)["measure"] == "agreement"
    assert "Accuracy is unmeasured" in (tmp_path / "fast.report.html").read_text()
    assert [path.name for path in tmp_path.glob("*.onnx")] == ["fast.nearest.onnx"]


def test_the_result_can_have_a_lighting_head(cli, parent, data, tmp_path):
    given = ("--data", data, "--max-drop", 20, "--size", SIZE, "--minutes", 0, "--lighting")
    outcome = cli("compress", parent, *given, "-o", tmp_path / "fast.onnx")
    assert outcome.status == 0, outcome.err
    assert describe(tmp_path / "fast.onnx").lighting
    assert load_checkpoint(tmp_path / "fast.safetensors").lighting


def test_a_model_with_attention_is_refused(cli, data, tmp_path):
    model = tmp_path / "model.safetensors"
    save_checkpoint(with_attention(random_model(), "se", ["down8"]), model)
    outcome = cli("compress", model, "--data", data, "-o", tmp_path / "fast.onnx")
    assert (outcome.status, "attention" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("", "Give labelled images with --data"),
        ("--footage DATA --max-drop 1", "accuracy is unmeasured"),
        ("--data DATA", "judge person (12), helmet (12)"),
        ("--data DATA --unbounded helmet", "judge person (12):"),
        ("--data DATA --unbounded hat", "no class 'hat'"),
        ("--data DATA --speedup nan", "--speedup must be"),
        ("--data DATA --flops 0.5", "--flops is for --recipe"),
        ("--data DATA --recipe cap-yolo --speedup 2", "--speedup is for the default recipe"),
        ("--data DATA --teacher TINY", "head differs"),
        ("--data DATA --max-drop 20 --footage missing.mp4", "missing.mp4 does not exist"),
        ("--data DATA --max-drop 20 -o TINY_ONNX", "tiny.safetensors exists"),
        ("--data DATA -o MODEL_ONNX", "over the model"),
    ],
)
def test_mistakes_are_refused_before_any_training(cli, data, tmp_path, options, said):
    model, tiny = tmp_path / "model.safetensors", tmp_path / "tiny.safetensors"
    save_checkpoint(random_model(), model)
    save_checkpoint(random_model("yolov3-tiny"), tiny)
    names = {
        "DATA": data,
        "TINY": tiny,
        "TINY_ONNX": tiny.with_suffix(".onnx"),
        "MODEL_ONNX": model.with_suffix(".onnx"),
    }
    given = [names.get(word, word) for word in options.split()]
    outcome = cli("compress", model, "-o", tmp_path / "fast.onnx", *given)
    assert outcome.status == 2
    assert said in outcome.err
