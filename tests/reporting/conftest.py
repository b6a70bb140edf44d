from contextlib import ExitStack, closing

import pytest

from pitwatch.monitor.reporting import BoxState, CameraState, MachineState, publisher
from pitwatch.monitor.reporting.reporter import Reporter
from tests.support.history import recording


class Box:
    """A real recorder and reporter, round a state that the test sets."""

    def __init__(self, folder, mqtt=None, metrics=None):
        self.state = BoxState(
            alive=True,
            cameras={"tail": CameraState(healthy=True)},
            machines={"conveyor": MachineState(permit=True, connected=True)},
        )
        with ExitStack() as stack:
            self.recorder = stack.enter_context(recording(folder, sending=True))
            self.reporter = Reporter(mqtt, metrics, self.recorder.journal, lambda: self.state)
            stack.enter_context(closing(self.reporter))
            self.reporter.start()
            self.close = stack.pop_all().close


@pytest.fixture
def start_box(tmp_path, monkeypatch):
    monkeypatch.setattr(publisher, "LONGEST_RETRY", 0.25)
    monkeypatch.setattr(publisher, "STATE_EVERY", 0.05)
    with ExitStack() as stack:
        yield lambda **given: stack.enter_context(closing(Box(tmp_path / "state", **given)))
