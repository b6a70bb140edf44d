"""The manual's table of faults, and the commands, on one site that is put right after each.

Times are held only loosely here. `python -m benchmarks.fault_table` holds them to the manual's.
"""

import json

import pytest

from tests.support.fault_table import (
    BEFORE_START,
    HARMLESS,
    STOPPING,
    disk_full,
    runs_through,
    start_with,
    suffer,
)
from tests.support.pit import Pit

SLACK = 3  # for a loaded machine
TRIES = 3  # a test machine that stalls for a second stops the belt too, and rightly


@pytest.fixture(scope="module")
def whole_pit(tmp_path_factory):
    with Pit(tmp_path_factory.mktemp("pit"), recheck_every=1) as pit:
        yield pit


@pytest.fixture
def pit(whole_pit):
    whole_pit.put_right()
    return whole_pit


@pytest.mark.parametrize("fault", STOPPING, ids=lambda fault: fault.name)
def test_the_machine_stops_and_stays_stopped(pit, fault):
    for _ in range(TRIES):
        if (seconds := suffer(pit, fault)) > 0:
            break
    assert 0 < seconds < SLACK * fault.within


@pytest.mark.parametrize("fault", BEFORE_START, ids=lambda fault: fault.name)
def test_a_fault_from_before_the_start_allows_no_permit(pit, fault):
    start_with(pit, fault)
    assert not pit.belt.permit


@pytest.mark.parametrize("name", HARMLESS)
def test_the_machine_keeps_running(pit, name):
    assert any(runs_through(pit, HARMLESS[name]) for _ in range(TRIES)), pit.explain("it stopped")


def test_with_a_full_disk_a_stop_still_comes_and_holds(pit):
    with disk_full(pit):
        suffer(pit, STOPPING[0])
        pit.run_belt()


def test_a_repair_from_the_command_line(pit, cli, monkeypatch):
    monkeypatch.chdir(pit.folder)
    since = len(pit.events)
    pit.tail_cable.cut()
    pit.wait_for(lambda: "offline" in pit.obstacles(), "the camera to go")
    assert "now: camera tail has a fault (offline" in cli("status").out
    refused = cli("reset")
    assert refused.status == 1
    assert "conveyor was not reset: camera tail" in refused.err

    bypass = ("bypass", pit.site, "tail", "--by", "a fitter")
    assert "needs a reason" in cli(*bypass).err
    assert cli(*bypass, "--reason", "new cable", "--minutes", 481).status == 2
    assert cli(*bypass, "--reason", "new cable").status == 0
    assert "BYPASSED: camera tail, by a fitter" in cli("status", pit.state).out
    assert "Did you mean 'conveyor'" in cli("reset", pit.site, "conveyer").err
    pit.wait_for(lambda: cli("reset", "--by", "a deputy").status == 0, "a reset")
    pit.wait_for_event(since, rule="reset", detail="by a deputy")
    pit.wait_for(lambda: pit.belt.outputs["bypass_coil"], "the lamp")
    assert not pit.belt.running, "a reset starts nothing"

    pit.run_belt()
    assert cli(*bypass, "--end").status == 0
    pit.wait_for(lambda: not (pit.belt.running or pit.belt.outputs["bypass_coil"]), "the stop")
    assert not json.loads(cli("status", "--json").out)["machines"]["conveyor"]["permit"]
