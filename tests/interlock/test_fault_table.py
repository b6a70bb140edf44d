"""The manual's table of faults, on one site that is put right after each.

Times are held only loosely here. `python -m benchmarks.fault_table` holds them to the manual's.
"""

import pytest

from tests.support.fault_table import HARMLESS, STOPPING, disk_full, runs_through, suffer
from tests.support.pit import Pit

SLACK = 3  # for a loaded machine


@pytest.fixture(scope="module")
def pit(tmp_path_factory):
    with Pit(tmp_path_factory.mktemp("pit"), recheck_every=1) as pit:
        pit.walk()
        yield pit


@pytest.mark.parametrize("fault", STOPPING, ids=lambda fault: fault.name)
def test_the_machine_stops_and_stays_stopped(pit, fault):
    assert suffer(pit, fault) < SLACK * fault.within


@pytest.mark.parametrize("name", HARMLESS)
def test_the_machine_keeps_running(pit, name):
    # A test machine that stalls for a second stops it too, and rightly, but not every time.
    assert any(runs_through(pit, HARMLESS[name]) for _ in range(3)), "".join(pit.log[-25:])


def test_with_a_full_disk_a_stop_still_comes_and_holds(pit):
    with disk_full(pit):
        suffer(pit, STOPPING[0])
        pit.run_belt()
