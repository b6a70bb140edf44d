import os
import subprocess
import sys

import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.errors import InputError
from pitwatch.files import read_text
from pitwatch.inference import limits
from pitwatch.workshop.nets.limits import check_checkpoint
from tests.support import oversized
from tests.support.blob_model import write_blob_model

# PyTorch takes seconds to import, so a refusal must come without it.
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from pitwatch.cli import main; main()"


@pytest.mark.parametrize("write", oversized.CASES.values(), ids=lambda write: write.__name__)
def test_input_past_a_limit_is_refused_under_a_memory_cap(write, tmp_path):
    command = oversized.capped(sys.executable, "-c", WITHOUT_TORCH, *write(tmp_path))
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 2, ended.stderr
    assert "the limit of" in ended.stderr
    assert str(tmp_path) in ended.stderr


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.txt")
    with pytest.raises(InputError, match="not a regular file"):
        read_text(tmp_path / "a.txt", 100)


def test_a_small_checkpoint_cannot_ask_for_a_large_network(tmp_path):
    with pytest.raises(InputError, match="do not fit"):
        check_checkpoint(oversized.write_checkpoint(tmp_path, 1))


def test_nodes_are_counted_in_branches_and_functions_too(tmp_path, monkeypatch):
    path = write_blob_model(tmp_path / "a.onnx")
    model = onnx.load(path)
    nodes = list(model.graph.node)
    model.functions.add().node.extend(nodes)
    model.graph.node[0].attribute.add().g.node.extend(nodes)
    onnx.save(model, path)
    monkeypatch.setattr(limits, "MAX_NODES", 3 * len(nodes))
    limits.check_onnx(path)
    monkeypatch.setattr(limits, "MAX_NODES", 3 * len(nodes) - 1)
    with pytest.raises(InputError, match="over the limit"):
        limits.check_onnx(path)


@given(st.binary(max_size=40), st.sampled_from([".onnx", ".safetensors", ".pt"]))
def test_any_bytes_pass_or_get_a_message(tmp_path_factory, contents, suffix):
    path = tmp_path_factory.getbasetemp() / f"any{suffix}"
    path.write_bytes(contents)
    message = path.name
    try:
        (limits.check_onnx if suffix == ".onnx" else check_checkpoint)(path)
    except InputError as error:
        message = str(error)
    assert path.name in message
