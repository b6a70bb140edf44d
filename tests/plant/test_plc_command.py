import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from pymodbus.client import ModbusTcpClient

from tests.support.rtsp import free_port, wait_for

SITE = """\
model: absent.onnx
cameras:
  tail:
    source: rtsp://192.0.2.20/stream
    zones:
      belt: {rule: intrusion, points: [[0, 0], [1, 0], [1, 1]], stops: conveyor}
machines:
  conveyor:
    modbus: "%s"
    permit_coil: 40
    heartbeat_register: 900
    reset_input: 17
    signals: {belt running: 18}
"""


@contextmanager
def plc_command(folder, *arguments, stdin):
    output = folder / "output"
    command = [sys.executable, "-m", "pitwatch", "plc", *map(str, arguments)]
    with (
        output.open("w") as log,
        subprocess.Popen(command, stdin=stdin, stdout=log, stderr=log, bufsize=0) as process,
    ):
        try:
            wait_for(lambda: "STOPPED" in output.read_text())
            yield process, output.read_text
        finally:
            process.kill()


def test_a_drill_at_the_terminal(tmp_path):
    port, site = free_port(), tmp_path / "site.yaml"
    site.write_text(SITE % f"127.0.0.1:{port}")
    with (
        plc_command(tmp_path, site, "--warning", 0, stdin=subprocess.PIPE) as (process, output),
        ModbusTcpClient("127.0.0.1", port=port) as client,
    ):
        process.stdin.write(b"on belt runing\nON  belt running\n")
        wait_for(lambda: client.read_discrete_inputs(18).bits[0])
        assert "Did you mean 'belt running'?" in output()
        wait_for(
            lambda: process.stdin.write(b"reset\n") and client.read_discrete_inputs(17).bits[0]
        )
        client.write_coil(40, True)
        beats = iter(range(1, 30000))

        def start():
            client.write_register(900, next(beats))
            process.stdin.write(b"start conveyor\n")
            return "RUNNING, heartbeat alive, permit on, belt running on" in output()

        wait_for(start)
        wait_for(lambda: output().endswith("STOPPED, heartbeat lost, permit on, belt running on\n"))
        process.stdin.write(b"quit\n")
        assert process.wait(30) == 0


def test_with_no_site_and_no_terminal_it_serves_until_interrupted(tmp_path):
    port = free_port()
    with plc_command(tmp_path, "--port", port, stdin=subprocess.DEVNULL) as (process, output):
        with ModbusTcpClient("127.0.0.1", port=port) as client:
            client.write_coil(0, True)
        wait_for(lambda: "permit on" in output())
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
        assert "Traceback" not in output()


@pytest.mark.parametrize("taken", [True, False])
def test_it_refuses_a_port_in_use_and_an_address_that_is_not_loopback(cli, tmp_path, taken):
    site = tmp_path / "site.yaml"
    with socket.create_server(("127.0.0.1", 0)) as other:
        site.write_text(SITE % f"{'127.0.0.1' if taken else '192.0.2.10'}:{other.getsockname()[1]}")
        outcome = cli("plc", site)
    assert outcome.status == 2
    assert ("Cannot listen" if taken else "not on this computer") in outcome.err
