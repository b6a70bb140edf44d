from contextlib import ExitStack

import pytest

from pitwatch.monitor.plant import connection, exchange, link
from pitwatch.monitor.plant.exchange import Outputs
from pitwatch.monitor.site.machines import Machine
from tests.support.plain_modbus import PlainModbus
from tests.support.rtsp import wait_for

PERMIT, HORN, HEARTBEAT = ("coil", 0), ("coil", 7), ("register", 0)
RESET, RUNNING = ("input", 0), ("input", 9)
WIRING = {"permit_coil": 0, "horn_coil": 7, "heartbeat_register": 0, "reset_input": 0}


class Bench:
    """A link, with a list in place of the interlock."""

    def __init__(self, stack, memory=(), others=()):
        held = {PERMIT: 1, HORN: 1, HEARTBEAT: 32767, RESET: 0, RUNNING: 0}
        self.io = stack.enter_context(PlainModbus(held | dict(memory)))
        self.memory = self.io.memory
        wirings = {"belt": WIRING | {"signals": {"running": 9}}} | dict(others)
        endpoint = {"modbus": str(self.io.endpoint)}
        machines = {name: Machine(**endpoint, **wiring) for name, wiring in wirings.items()}
        self.wanted, self.reports = Outputs(), {name: [] for name in machines}
        self.link = link.PlcLink(
            self.io.endpoint,
            machines,
            lambda _: self.wanted,
            lambda name, report: self.reports[name].append(report),
        )
        self.link.start()
        stack.callback(self.link.join)
        stack.callback(self.link.stop)

    def poll(self, times=3, name="belt"):
        """The last of some polls that begin after this call."""
        count = len(self.reports[name]) + times
        wait_for(lambda: len(self.reports[name]) >= count)
        return self.reports[name][-1]

    def send(self, **outputs):
        self.wanted = self.wanted._replace(**outputs)
        return self.poll()

    def fault(self):
        return wait_for(lambda: next(filter(None, (r.fault for r in self.reports["belt"])), None))

    def presses(self):
        self.poll()
        return sum(report.reset_pressed for report in self.reports["belt"])


@pytest.fixture
def stack(monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT", 20)  # for a loaded machine
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def bench(stack):
    bench = Bench(stack)
    bench.poll()
    return bench


@pytest.fixture
def impatient_bench(stack, monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT", 0.5)
    bench = Bench(stack)
    wait_for(lambda: bench.poll(1).fault is None)
    bench.reports["belt"].clear()
    return bench


def test_held_outputs_are_switched_off_first_and_last(bench):
    assert bench.io.writes == [(*PERMIT, 0), (*HORN, 0)]
    assert bench.send(permit=True, horn=True).fault is None
    assert (bench.memory[PERMIT], bench.memory[HORN]) == (1, 1)
    bench.link.stop()
    bench.link.join()
    assert (bench.memory[PERMIT], bench.memory[HORN]) == (0, 0)


def test_the_heartbeat_steps_only_when_told_and_wraps(bench):
    assert bench.memory[HEARTBEAT] == 32767
    bench.send(beats=5)
    bench.send(beats=6)
    bench.poll()
    assert [value for table, _, value in bench.io.writes if table == "register"] == [0, 1]


def test_a_stop_does_not_wait_for_the_next_poll(bench, monkeypatch):
    bench.send(permit=True)
    polls = len(bench.reports["belt"])
    monkeypatch.setattr(link, "POLL_EVERY", 1000)
    bench.link.wake()
    wait_for(lambda: len(bench.reports["belt"]) > polls)
    bench.wanted = Outputs()
    bench.link.wake()
    wait_for(lambda: not bench.memory[PERMIT])


def test_only_a_rising_edge_is_a_reset(stack):
    bench = Bench(stack, {RESET: 1})
    assert bench.presses() == 0
    bench.memory[RESET] = 0
    assert bench.presses() == 0
    bench.memory[RESET] = 1
    assert bench.presses() == bench.presses() == 1


def test_a_button_that_went_down_while_the_link_was_away_is_no_reset(impatient_bench):
    bench = impatient_bench
    bench.io.manner = "silent"
    bench.fault()
    bench.memory[RESET], bench.io.manner = 1, "well"
    assert bench.presses() == 0


@pytest.mark.parametrize("manner", ["silent", "hang up", "short", "noise"])
def test_a_bad_link_is_reported_and_made_again(impatient_bench, manner):
    bench = impatient_bench
    bench.io.manner = manner
    assert str(bench.io.endpoint) in bench.fault()
    bench.io.manner = "well"
    wait_for(lambda: bench.poll(1).fault is None)
    assert bench.io.connections >= 2


def test_a_connection_that_closes_between_polls_is_not_made_again_in_silence(impatient_bench):
    bench = impatient_bench
    bench.io.manner = "close after the inputs"
    assert "closed the connection" in bench.fault()


def test_no_beat_vouches_for_a_permit_that_fell_during_the_poll(bench):
    bench.send(permit=True, beats=1)

    def between_the_reads():
        bench.wanted = Outputs(permit=False, beats=3)

    def before_the_poll():
        bench.wanted = Outputs(permit=True, beats=2)
        bench.io.on_read["register"] = between_the_reads

    bench.io.writes.clear()
    bench.io.on_read["input"] = before_the_poll
    wait_for(lambda: len(bench.io.writes) >= 2)
    assert bench.io.writes[:2] == [(*PERMIT, 0), (*HEARTBEAT, 1)]


def test_a_stuck_permit_starves_the_watchdog(bench):
    bench.send(permit=True, beats=1)
    bench.io.stuck.add(PERMIT)
    bench.send(permit=False)
    assert bench.fault() == "does not hold what is written to coil 0"
    before = bench.memory[HEARTBEAT]
    for beats in range(2, 5):
        assert bench.send(beats=beats).fault
    assert bench.memory[HEARTBEAT] == before


@pytest.mark.parametrize("address", [PERMIT, HEARTBEAT])
def test_a_second_writer_is_a_fault_and_is_overwritten(bench, monkeypatch, address):
    monkeypatch.setattr(exchange, "FAULT_HOLD", 0.3)
    bench.send(beats=1)
    bench.memory[address] = 1
    assert "does not hold" in bench.fault()
    wait_for(lambda: bench.poll(1).fault is None)
    assert bench.memory[address] == 0


def test_a_wrong_address_stops_its_own_machine_alone_on_the_one_connection(stack):
    bench = Bench(stack, others={"crusher": {"permit_coil": 3, "heartbeat_register": 0}})
    fault = bench.poll(name="crusher").fault
    assert fault == "refused a write to coil 3 of unit 1 (illegal address; addresses count from 0)"
    assert bench.poll().fault is None
    assert bench.io.connections == 1


def test_an_unreadable_input_gives_no_signal_and_no_stop(bench):
    assert bench.poll().signals == {"running": False}
    del bench.memory[RUNNING]
    report = bench.poll()
    assert (report.signals, report.fault) == ({}, None)
    assert "input 9" in report.input_fault
