import os
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from pitwatch.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# A shell's background job ignores SIGINT, and so would the programs that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Compiled test models stay out of the user's cache."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and weights, which the project does not hold."""
    folder = Path(os.environ.get("PITWATCH_TEST_DATA", ""))
    if not (folder / "weights").is_dir():
        pytest.skip("PITWATCH_TEST_DATA does not name a folder with data/ and weights/")
    return folder.resolve()


@pytest.fixture(scope="session")
def yolov8n_onnx(shared, tmp_path_factory):
    """Stock yolov8n, in float, at 640."""
    from pitwatch.workshop.export import export

    path = tmp_path_factory.mktemp("model") / "yolov8n.onnx"
    export(shared / "weights/yolov8n.pt", path)
    return path


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Run a command in this process: `cli("info", model, "--json")`."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Outcome(ended.value.code or 0, *capfd.readouterr())

    return run
