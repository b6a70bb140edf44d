import threading
import time
from multiprocessing.connection import Pipe
from types import SimpleNamespace

import pytest

from pitwatch.errors import InputError, PitwatchError
from pitwatch.web.link import TOO_OLD, MonitorGoneError, RemoteDesk, answer_calls


def refuse():
    raise InputError("Not like that.")


@pytest.fixture
def linked():
    near, far = Pipe()
    resets = []
    desk = SimpleNamespace(reset=resets.append, refuse=refuse, fail=lambda: 1 / 0)
    threading.Thread(target=answer_calls, args=(far, desk), daemon=True).start()
    with near:
        yield near, resets


def test_errors_cross_and_the_line_goes_on_working(linked):
    line, resets = linked
    desk = RemoteDesk([line])
    with pytest.raises(InputError, match="Not like that"):
        desk.refuse()
    with pytest.raises(PitwatchError, match="monitor's log"):
        desk.fail()
    desk.reset("conveyor")
    assert resets == ["conveyor"]


def test_a_reset_that_waited_on_a_suspended_monitor_is_not_done(linked):
    line, resets = linked
    line.send(("reset", ["conveyor"], time.monotonic() - TOO_OLD - 1))
    assert isinstance(line.recv(), MonitorGoneError)
    assert resets == []
