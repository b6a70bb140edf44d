import json
import os
import subprocess
import sys
import time

import pytest
import torch

from pitwatch.workshop.nets.checkpoint import load_checkpoint, save_checkpoint
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.rewrites import untrained
from tests.support.gpu import needs_gpu
from tests.support.networks import GRAPHS, random_model
from tests.support.scenes import write_shapes_dataset


@pytest.fixture
def command(tmp_path):
    def arguments(output="out", *options, family="yolov8", images=8):
        data, start = tmp_path / "data", tmp_path / "start.safetensors"
        if not data.exists():
            write_shapes_dataset(data, train=images, val=4, size=(96, 64))
            torch.manual_seed(0)
            model = Model(untrained(GRAPHS[family]), random_model(family).info)
            save_checkpoint(model, start)
        output = tmp_path / f"{output}.safetensors"
        given = ("train", start, "--data", data, "-o", output, "--batch", 4, "--epochs", 2)
        return [str(part) for part in (*given, *options)]

    return arguments


def weights(path):
    return load_checkpoint(path).network.state_dict()


@pytest.mark.parametrize(
    ("family", "options"),
    [("yolov8", ()), ("yolov3-tiny", ("--anchors", "fit"))],
)
def test_each_family_learns(cli, command, tmp_path, family, options):
    from_nothing = ("--epochs", 12, "--rate", 0.01, "--no-grow", *options)
    assert cli(*command("out", *from_nothing, family=family, images=48)).status == 0
    scored = cli("eval", tmp_path / "out.safetensors", "--data", tmp_path / "data", "--json")
    assert json.loads(scored.out)["map50"] > 0.6
    assert (tmp_path / "out.run/curves.png").stat().st_size > 1000


@pytest.mark.parametrize(
    "options",
    [
        ("--stride4", "--anchors", "fit"),
        ("--attention", "sge", "--freeze"),
        ("--preset", "cm-yolov8", "--size", 64),
        ("--preset", "cap-yolo", "--size", 64),
    ],
)
def test_each_option_trains(cli, command, tmp_path, options):
    outcome = cli(*command("out", "--epochs", 1, *options))
    assert outcome.status == 0, outcome.err
    before, after = (weights(tmp_path / f"{name}.safetensors") for name in ("start", "out"))
    assert not after["units.out8.conv.weight"].equal(before["units.out8.conv.weight"])


def test_a_seed_repeats_a_run(cli, command, tmp_path):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        cli(*command(name, "--seed", seed))
    first, again, other = (
        weights(tmp_path / f"{name}.safetensors")["units.out8.conv.weight"]
        for name in ("first", "again", "other")
    )
    assert first.equal(again)
    assert not first.equal(other)


def test_a_killed_run_resumes_to_the_same_result(cli, command, tmp_path):
    killed = command("killed", "--epochs", 6)
    with subprocess.Popen([sys.executable, "-m", "pitwatch", *killed]) as process:
        while process.poll() is None and not list(tmp_path.glob("killed.run/resume-*")):
            time.sleep(0.01)
        process.kill()
    assert not (tmp_path / "killed.safetensors").exists()
    assert "Resuming" in cli(*killed).err
    cli(*command("whole", "--epochs", 6))
    results = (weights(tmp_path / f"{name}.safetensors") for name in ("killed", "whole"))
    torch.testing.assert_close(*results, atol=0, rtol=0)


def test_a_run_never_overwrites_anothers_result(cli, command, tmp_path):
    cli(*command())
    result = (tmp_path / "out.safetensors").read_bytes()
    assert "already the result" in cli(*command()).err
    assert cli(*command("out", "--seed", 1)).status == 2
    assert (tmp_path / "out.safetensors").read_bytes() == result


def test_training_stops_early(cli, command, tmp_path):
    options = ("--epochs", 300, "--rate", 1e-9, "--patience", 1, "--no-grow")
    assert "Stopping early" in cli(*command("out", *options)).err
    assert len(json.loads((tmp_path / "out.run/history.json").read_text())) < 100


def torchrun(processes, arguments, **environment):
    launcher = (sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={processes}")
    loopback = ("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1")
    return subprocess.run(
        [*launcher, *loopback, "-m", "pitwatch", *arguments],
        capture_output=True,
        text=True,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"} | environment,
    )


@needs_gpu
def test_more_processes_than_gpus_are_refused(command):
    gpus = torch.cuda.device_count()
    assert f"Use --nproc-per-node {gpus}." in torchrun(gpus + 1, command()).stderr


@needs_gpu
def test_a_gpu_without_bf16_learns_in_float16(cli, command, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    trained = cli(*command("out", "--epochs", 16, "--rate", 0.01, "--no-grow", images=48))
    assert "cuda in float16" in trained.err
    scored = cli("eval", tmp_path / "out.safetensors", "--data", tmp_path / "data", "--json")
    assert json.loads(scored.out)["map50"] > 0.6


def test_two_processes_train_under_torchrun(command, tmp_path):
    ran = torchrun(2, command(), CUDA_VISIBLE_DEVICES="")
    assert ran.returncode == 0, ran.stderr
    assert "2 processes" in ran.stderr
    assert "leaked" not in ran.stderr
    assert ran.stdout.count("Wrote") == 1
    assert len(load_checkpoint(tmp_path / "out.safetensors").info.history) == 2


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--classes", "persn"), "'person'"),
        (("--data", "nowhere"), "nowhere"),
        (("--size", "big"), "not a size"),
        (("-o", "out.pt"), ".safetensors"),
    ],
)
def test_a_mistake_is_one_message(cli, command, tmp_path, options, complaint):
    outcome = cli(*command("out", *options))
    assert (outcome.status, len(outcome.err.splitlines())) == (2, 1), outcome.err
    assert complaint in outcome.err
    assert not list(tmp_path.glob("out*"))
