"""Metrics, health, and systemd's watchdog."""

import http.client
import json
import re
import socket
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from pitwatch.errors import InputError
from pitwatch.monitor.reporting import CameraState, MachineState, StandingAlarm
from pitwatch.monitor.reporting.metrics import metrics
from pitwatch.monitor.reporting.state import StoreState
from pitwatch.monitor.site.records import Metrics
from tests.support.broker import free_port

ROOT = Path(__file__).parents[2]
ODD = 'a"b\\ 机尾'


def get(port, path):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_metrics_and_health_follow_the_state(start_box):
    port = free_port()
    box = start_box(metrics=Metrics(port=port))
    box.state = replace(box.state, machines={"belt": MachineState(permit=False, connected=True)})
    with socket.create_connection(("127.0.0.1", port)):  # a client that stalls
        assert get(port, "/health")[0] == 200
    assert get(port, "/")[0] == 404

    alarm = StandingAlarm("intrusion", "belt", "critical", "", "")
    camera = CameraState(healthy=False, faults=("covered",), alarms=(alarm,), frames_analysed=7)
    store = StoreState(events={("intrusion", "raised", ODD): 2})
    box.state = replace(box.state, cameras={ODD: camera}, faults=("disk_full",), store=store)
    status, body = get(port, "/health")
    assert (status, json.loads(body)["problems"]) == (503, ["disk_full", f"camera {ODD}: covered"])
    samples = {
        (sample.name.removeprefix("pitwatch_"), *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(get(port, "/metrics")[1])
        for sample in family.samples
    }
    assert {
        ("camera_healthy", ODD): 0,
        ("camera_frames_analysed_total", ODD): 7,
        ("alarm", ODD, "belt", "critical", "intrusion"): 1,
        ("machine_permit", "belt"): 0,
        ("events_total", ODD, "intrusion", "raised"): 2,
    }.items() <= samples.items()


def test_a_reload_moves_the_port_or_changes_nothing(start_box):
    old = free_port()
    box = start_box(metrics=Metrics(port=old))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        new = taken.getsockname()[1]
        with pytest.raises(InputError, match="Cannot serve metrics"):
            box.reporter.reconfigure(None, Metrics(port=new))
    assert get(old, "/health")[0] == 200
    box.reporter.reconfigure(None, Metrics(port=new))
    assert get(new, "/health")[0] == 200


def test_the_alert_rules_and_the_manual_name_real_metrics(start_box):
    real = {family.name for family in metrics(start_box().state, True)}

    def named_in(path):
        names = re.findall(r"pitwatch_\w+", (ROOT / path).read_text("utf-8"))
        return {name.removesuffix("_total") for name in names}

    assert named_in("deploy/prometheus-alerts.yaml") <= real == named_in("docs/reporting.md")


def test_the_watchdog_is_fed_only_while_the_monitor_is_alive(start_box, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    monkeypatch.setenv("WATCHDOG_USEC", "40000")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        systemd.settimeout(30)
        box = start_box()
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
        box.state = replace(box.state, alive=False)
        systemd.settimeout(0.3)
        with pytest.raises(TimeoutError):  # once those already on their way have come
            [systemd.recv(99) for _ in range(600)]
        box.close()
        assert b"STOPPING=1" in iter(lambda: systemd.recv(99), None)
