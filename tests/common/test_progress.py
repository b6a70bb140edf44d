import io
import logging
from itertools import count
from types import SimpleNamespace

import pytest

from pitwatch import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def log(monkeypatch, caplog):
    """A logger of its own, since the command line takes over pitwatch's."""
    logger = logging.getLogger("progress_test")
    monkeypatch.setattr(progress, "log", logger)
    caplog.set_level(logging.INFO, logger.name)
    return logger


@pytest.fixture
def twenty_seconds_an_item(monkeypatch):
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=count(0, 20).__next__))


@pytest.mark.usefixtures("log", "twenty_seconds_an_item")
def test_slow_work_logs_the_time_left_now_and_then(caplog):
    assert list(progress.track("abcde", "Reading")) == list("abcde")
    assert caplog.messages == ["Reading: 2 of 5, 0:01:00 left", "Reading: 4 of 5, 0:00:20 left"]


@pytest.mark.usefixtures("log", "twenty_seconds_an_item")
def test_work_of_unknown_length_logs_a_count(caplog):
    list(progress.track(iter("abc"), "Reading"))
    assert caplog.messages == ["Reading: 2"]


@pytest.mark.parametrize("level", [logging.INFO, logging.WARNING])
def test_a_terminal_gets_a_bar_only_at_info(log, level, monkeypatch, capsys):
    log.setLevel(level)
    with monkeypatch.context() as patch:
        patch.setenv("TERM", "xterm")
        patch.setattr("sys.stderr", terminal := Terminal())
        for item in progress.track("ab", "[/name]"):
            print(item)
    assert ("[/name]" in terminal.getvalue()) == (level == logging.INFO)
    assert capsys.readouterr().out == "a\nb\n"
