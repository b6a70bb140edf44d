"""The local control channel, and the lock on the state folder."""

import json
import socket
import stat
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from pitwatch.errors import InputError
from pitwatch.monitor.runtime.control import ControlServer
from pitwatch.monitor.runtime.control_socket import SOCKET_NAME, ask_monitor, socket_address
from pitwatch.monitor.runtime.state_folder import hold_state


@contextmanager
def serving(folder, permits):
    """A monitor that has only `permits`, by machine, which a reset sets."""
    folder.mkdir(parents=True, exist_ok=True)
    monitor = SimpleNamespace(
        setup=SimpleNamespace(site=SimpleNamespace(state=folder)),
        status=lambda: {"machines": {name: {"permit": on} for name, on in permits.items()}},
        reload=None,
        accept_view=None,
        accept_timing=None,
        guard=SimpleNamespace(
            reset=lambda machine, by: permits.update({machine: True}), bypass=None, end_bypass=None
        ),
    )
    server = ControlServer(monitor)
    server.start()
    try:
        yield server
    finally:
        server.stop()


def test_several_stopped_machines_are_reset_only_on_purpose(cli, tmp_path):
    permits = {"belt": False, "crusher": False}
    with serving(tmp_path, permits):
        outcome = cli("reset", tmp_path)
        assert (outcome.status, any(permits.values())) == (2, False)
        assert "belt, crusher" in outcome.err
        assert cli("reset", tmp_path, "--all").status == 0
        assert all(permits.values())
        assert cli("reset", tmp_path).out == "No machine is stopped.\n"


def test_a_half_edited_site_file_in_a_deep_folder_locks_nobody_out(cli, tmp_path):
    folder, permits = tmp_path / ("deep" * 40), {"belt": False}
    with serving(folder / "site.state", permits):
        (folder / "site.yaml").write_text("cameras: [")
        assert cli("reset", folder / "site.yaml").status == 0
    assert permits["belt"]


def test_with_no_monitor_it_says_so(cli, tmp_path):
    outcome = cli("status", tmp_path)
    assert outcome.status == 2
    assert "No monitor is running" in outcome.err


def test_the_socket_is_its_owners_alone(tmp_path):
    with serving(tmp_path, {}):
        assert stat.S_IMODE((tmp_path / SOCKET_NAME).stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "line", [b"\xff\n", b"[]\n", b"[" * 9000 + b"\n", b'{"version": 0}\n'], ids=len
)
def test_nonsense_gets_an_answer_and_does_no_harm(tmp_path, line):
    with serving(tmp_path, {}), socket.socket(socket.AF_UNIX) as channel:
        with socket_address(tmp_path) as address:
            channel.connect(address)
        channel.sendall(line)
        assert "does not understand" in json.loads(channel.recv(4096))["error"]
        assert ask_monitor(tmp_path, "status") == {"machines": {}}


def test_a_reset_whose_sender_gave_up_is_not_done_later(tmp_path):
    permits = {"belt": False}
    request = {"version": 1, "command": "reset", "arguments": {"machine": "belt", "by": "me"}}
    with serving(tmp_path, permits) as server:
        ours, theirs = socket.socketpair()
        with ours:
            ours.sendall(json.dumps(request).encode() + b"\n")
        server._serve(theirs)
    assert not permits["belt"]


def test_a_state_folder_has_one_monitor(tmp_path):
    with hold_state(tmp_path), pytest.raises(InputError, match="Another monitor"):
        hold_state(tmp_path).__enter__()
    with hold_state(tmp_path):
        (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot use the state folder"):
        hold_state(tmp_path / "file").__enter__()
