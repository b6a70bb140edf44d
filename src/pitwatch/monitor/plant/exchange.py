"""One machine's traffic on one connection: write what changed, read it back, read the inputs."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from pitwatch.monitor.plant.connection import Connection, RefusedError, Table
from pitwatch.monitor.site.machines import Machine

SETTLE = 0.3  # some PLCs show a write only after their next scan
FAULT_HOLD = 2.0  # longer than the watchdog, so that an output that fails on and off still trips it
HEARTBEAT_WRAP = 32768  # reads the same as INT and as UINT


class Outputs(NamedTuple):
    permit: bool = False
    beats: int = 0  # the heartbeat register steps once whenever this has grown
    horn: bool = False
    beacon: bool = False
    bypass: bool = False


@dataclass(frozen=True)
class Report:
    """What one exchange found. Faults complete "the PLC ..."."""

    fault: str | None = None
    input_fault: str | None = None
    reset_pressed: bool = False
    signals: Mapping[str, bool] = field(default_factory=dict)  # those that could be read


@dataclass
class _Output:
    table: Table
    address: int
    value: int | None = None  # as last written
    written_at: float = -inf
    confirmed: bool = False
    fault: str | None = None  # stands until a read agrees

    def check(self, found: int, asked_at: float) -> None:
        if found == self.value:
            self.confirmed, self.fault = True, None
        elif self.value is not None and (self.confirmed or asked_at - self.written_at > SETTLE):
            self.confirmed = False
            self.fault = f"does not hold what is written to {self.table} {self.address}"


class Exchange:
    """`wanted` is asked afresh before each write, so that nothing stale is sent."""

    def __init__(
        self, connection: Connection, machine: Machine, wanted: Callable[[], Outputs]
    ) -> None:
        self._connection, self._machine, self._wanted = connection, machine, wanted
        self._coils = {
            key.removesuffix("_coil"): _Output("coil", address)
            for key, table, address in machine.outputs()
            if table == "coil"
        }
        self._heartbeat = _Output("register", machine.heartbeat_register)
        self._beats: int | None = None
        self._fault: str | None = None
        self._fault_time = -inf
        self._button: int | None = None  # unknown at first: one that is held down is no edge

    async def write_coils(self) -> Outputs:
        """The permit goes first."""
        outputs = self._wanted()
        for name, coil in self._coils.items():
            if (value := int(getattr(outputs, name))) != coil.value or coil.fault:
                await self._write(coil, value)
        return outputs

    async def poll(self) -> Report:
        await self.write_coils()
        try:
            await self._read_back("coil", *self._coils.values())
            found = await self._read_back("register", self._heartbeat)
            # After a pause in those reads, a beat must not vouch for a permit that has since gone.
            outputs = await self.write_coils()
            await self._beat(outputs.beats, found[self._heartbeat.address])
        except RefusedError as error:
            self._hold(str(error))
        return await self._read_inputs()

    async def _beat(self, beats: int, found: int) -> None:
        """No beat while an output is in doubt, so that the watchdog overrules a stuck permit."""
        heartbeat = self._heartbeat
        if heartbeat.fault and heartbeat.value is not None:
            await self._write(heartbeat, heartbeat.value)
        elif heartbeat.value is None or heartbeat.confirmed:
            grown, self._beats = self._beats is not None and beats > self._beats, beats
            if grown and not self._standing_fault():
                await self._write(heartbeat, (found + 1) % HEARTBEAT_WRAP)

    async def _write(self, output: _Output, value: int) -> None:
        output.value, output.confirmed = value, False
        try:
            await self._connection.write(self._machine.unit, output.table, output.address, value)
        except RefusedError as error:
            output.fault = str(error)
        output.written_at = time.monotonic()
        if output.fault:
            self._hold(output.fault)

    async def _read_back(self, table: Table, *outputs: _Output) -> dict[int, int]:
        asked_at = time.monotonic()
        addresses = [output.address for output in outputs]
        found = await self._connection.read(self._machine.unit, table, addresses)
        for output in outputs:
            output.check(found[output.address], asked_at)
            if output.fault:
                self._hold(output.fault)
        return found

    async def _read_inputs(self) -> Report:
        machine = self._machine
        addresses = {machine.reset_input, *machine.signals.values()}
        try:
            found = await self._connection.read(
                machine.unit, "input", (address for address in addresses if address is not None)
            )
        except RefusedError as error:
            self._button = None
            return Report(self._standing_fault(), input_fault=str(error))
        before = self._button
        self._button = None if machine.reset_input is None else found[machine.reset_input]
        return Report(
            self._standing_fault(),
            reset_pressed=(before, self._button) == (0, 1),
            signals={name: bool(found[address]) for name, address in machine.signals.items()},
        )

    def _hold(self, fault: str) -> None:
        self._fault, self._fault_time = self._standing_fault() or fault, time.monotonic()

    def _standing_fault(self) -> str | None:
        return self._fault if time.monotonic() - self._fault_time < FAULT_HOLD else None
