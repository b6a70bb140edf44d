import socket

import pytest

from tests.support.tracing import run_traced
from tests.support.watching import read_events


@pytest.mark.timeout(600)
def test_the_walkthrough_and_the_examples_run_and_reach_only_what_was_named(tmp_path):
    ran = run_traced(tmp_path, "-m", "tests.support.newcomer")
    assert ran.addresses == {"127.0.0.1"}
    assert read_events(tmp_path / "work/events.jsonl")[0]["rule"] == "intrusion"
    for made in ("site.report.html", "report/misses.jpg", "zones.jpg", "mine.onnx", "found.jsonl"):
        assert (tmp_path / "work" / made).stat().st_size


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM], ids=["tcp", "udp"])
def test_tracing_sees_a_call_from_a_thread(tmp_path, kind):
    with socket.socket(type=kind) as own:
        own.bind(("127.0.0.2", 0))
        call = f"socket.socket(type={int(kind)}).connect_ex({own.getsockname()})"
        program = f"import socket, threading; threading.Thread(target=lambda: {call}).start()"
        assert run_traced(tmp_path, "-c", program).addresses == {"127.0.0.2"}
