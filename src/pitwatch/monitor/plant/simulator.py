"""A simulated PLC on a real Modbus TCP port, for drills and tests."""

import asyncio
import threading
import time
from collections.abc import Iterator, Mapping
from functools import partial
from math import inf
from typing import Self

from pymodbus import DataType, SimData, SimDevice
from pymodbus.server import ModbusTcpServer

from pitwatch.errors import InputError
from pitwatch.monitor.plant.program import START_WARNING, Program
from pitwatch.monitor.site.machines import Endpoint, Machine

SCAN_EVERY = 0.01
PRESS = 0.25  # seconds that a finger stays on a button

_READ_INPUTS = 2
_TABLE_WRITTEN_BY = {5: "coil", 15: "coil", 6: "register", 16: "register"}


class SimulatedMachine:
    """A machine and its buttons. Any thread may work them. Times are `time.monotonic()`."""

    def __init__(self, wiring: Machine, warning: float) -> None:
        self.wiring = wiring
        self.program = Program(warning)
        self.outputs = {key: 0 for key, _, _ in wiring.outputs()}  # by the site file's keys
        self.signals = dict.fromkeys(wiring.signals, False)
        self.permits_given = 0
        self.permit_fell_at: float | None = None
        self.stopped_at: float | None = None
        self._reset_until = -inf
        self._start = self._stop = False

    @property
    def permit(self) -> bool:
        return bool(self.outputs["permit_coil"])

    @property
    def running(self) -> bool:
        return self.program.state == "running"

    def press_reset(self, seconds: float = PRESS) -> None:
        self._reset_until = time.monotonic() + seconds

    def press_start(self) -> None:
        self._start = True

    def press_stop(self) -> None:
        self._stop = True

    def set_signal(self, name: str, on: bool) -> None:
        self.signals[name] = on

    def written(self, table: str, values: Mapping[int, int]) -> None:
        for key, output_table, address in self.wiring.outputs():
            if output_table == table and address in values:
                if key == "permit_coil" and self.permit and not values[address]:
                    self.permit_fell_at = time.monotonic()
                elif key == "permit_coil" and values[address] and not self.permit:
                    self.permits_given += 1
                self.outputs[key] = int(values[address])

    def scan(self, now: float) -> None:
        was_running, start, stop = self.running, self._start, self._stop
        self._start = self._stop = False
        self.program.scan(self.permit, self.outputs["heartbeat_register"], start, stop, now)
        if was_running and not self.running:
            self.stopped_at = now

    def inputs(self, now: float) -> Iterator[tuple[int, bool]]:
        if self.wiring.reset_input is not None:
            yield self.wiring.reset_input, now < self._reset_until
        for name, address in self.wiring.signals.items():
            yield address, self.signals[name]


class SimulatedPlc:
    """A context manager that serves `machines` at `endpoint`. Port 0 takes any free port.

    Like remote I/O, it holds its coils when the monitor goes silent: only the watchdog stops it.
    """

    def __init__(
        self, machines: Mapping[str, Machine], endpoint: Endpoint, warning: float = START_WARNING
    ) -> None:
        self.machines = {name: SimulatedMachine(m, warning) for name, m in machines.items()}
        self.endpoint = endpoint
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._closing = False

    def __enter__(self) -> Self:
        try:
            server = self._runner.run(self._listen())
        except InputError:
            self._runner.close()
            raise
        self._thread = threading.Thread(
            target=self._run, args=(server,), name="simulated plc", daemon=True
        )
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._thread.join()

    async def _listen(self) -> ModbusTcpServer:
        units = {machine.wiring.unit for machine in self.machines.values()}
        server = ModbusTcpServer([self._device(unit) for unit in units], address=self.endpoint)
        if not await server.listen():
            raise InputError(
                f"Cannot listen on {self.endpoint}. Choose an address of this computer, and a free "
                "port above 1023."
            )
        assert isinstance(server.transport, asyncio.Server)
        self.endpoint = self.endpoint._replace(port=server.transport.sockets[0].getsockname()[1])
        return server

    def _device(self, unit: int) -> SimDevice:
        """Every table runs from 0 to just past the highest address in use."""
        highest = 0
        for machine in self.machines.values():
            outputs = (address for _, _, address in machine.wiring.outputs())
            highest = max(highest, *outputs, *dict(machine.inputs(0)))
        size = (highest // 16 + 1) * 16
        bits = partial(SimData, 0, values=[False] * size, datatype=DataType.BITS)
        registers = partial(SimData, 0, values=[0] * size, datatype=DataType.REGISTERS)
        tables = ([bits()], [bits()], [registers()], [registers()])
        return SimDevice(unit, tables, action=partial(self._on_request, unit))

    async def _on_request(
        self,
        unit: int,
        function: int,
        _first: int,
        address: int,
        _count: int,
        _memory: list[int],
        values: list[int] | list[bool] | None,
    ) -> None:
        if values and (table := _TABLE_WRITTEN_BY.get(function)):
            for machine in self.machines.values():
                if machine.wiring.unit == unit:
                    machine.written(table, dict(enumerate(values, address)))

    def _run(self, server: ModbusTcpServer) -> None:
        with self._runner:
            self._runner.run(self._scan(server))

    async def _scan(self, server: ModbusTcpServer) -> None:
        shown: set[tuple[int, int]] = set()
        while not self._closing:
            now = time.monotonic()
            high: set[tuple[int, int]] = set()  # machines may share an input
            for machine in self.machines.values():
                machine.scan(now)
                high |= {(machine.wiring.unit, at) for at, on in machine.inputs(now) if on}
            for unit, address in high ^ shown:
                await server.async_setValues(unit, _READ_INPUTS, address, [(unit, address) in high])
            shown = high
            await asyncio.sleep(SCAN_EVERY)
        await server.shutdown()
