import logging

import pytest


@pytest.fixture
def logged(caplog, monkeypatch):
    """As `caplog`, even after a command has sent pitwatch's log to stderr alone."""
    monkeypatch.setattr(logging.getLogger("pitwatch"), "propagate", True)
    return caplog
