"""One Modbus TCP connection, with a short timeout, no retries and no silent reconnection."""

import socket
import struct
from collections.abc import Awaitable, Callable, Iterable, Iterator
from itertools import groupby
from typing import Literal

from pymodbus import ExcCodes, ModbusException, ModbusPdu
from pymodbus.client import AsyncModbusTcpClient
from pymodbus.pdu import PDUexception

from pitwatch.monitor.site.machines import Endpoint

TIMEOUT = 0.5

Table = Literal["coil", "input", "register"]


class LinkLostError(Exception):
    """The connection is of no more use. The message completes "the PLC ..."."""


class RefusedError(Exception):
    """The PLC answered one request with an exception. The message completes "the PLC ..."."""


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._client = AsyncModbusTcpClient(
            endpoint.host, port=endpoint.port, timeout=TIMEOUT, retries=0, reconnect_delay=0
        )

    async def open(self) -> None:
        if not await self._client.connect():
            raise LinkLostError(f"at {self._endpoint} cannot be reached")
        # Closing must discard what is unsent, or a mended cable would deliver an old permit.
        channel = self._client.ctx.transport.get_extra_info("socket")
        channel.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def close(self) -> None:
        self._client.close()

    async def read(self, unit: int, table: Table, addresses: Iterable[int]) -> dict[int, int]:
        """Neighbours are read together, but never across a gap, which a PLC may refuse."""
        request = {
            "coil": self._client.read_coils,
            "input": self._client.read_discrete_inputs,
            "register": self._client.read_holding_registers,
        }[table]
        values: dict[int, int] = {}
        for run in _runs(addresses):
            what = f"a read of {table} {', '.join(map(str, run))}"
            answer = await self._ask(what, request, run[0], count=len(run), device_id=unit)
            found = answer.registers if table == "register" else answer.bits
            if len(found) < len(run):
                raise LinkLostError(f"at {self._endpoint} gave a short answer to {what}")
            values.update(zip(run, map(int, found), strict=False))  # bits come padded to bytes
        return values

    async def write(self, unit: int, table: Table, address: int, value: int) -> None:
        what = f"a write to {table} {address}"
        if table == "register":
            await self._ask(what, self._client.write_register, address, value, device_id=unit)
        else:
            await self._ask(what, self._client.write_coil, address, bool(value), device_id=unit)

    async def _ask(
        self, what: str, request: Callable[..., Awaitable[ModbusPdu]], *values: int, **options: int
    ) -> ModbusPdu:
        try:
            answer = await request(*values, **options)
        except ModbusException:
            problem = "does not answer" if self._client.connected else "closed the connection"
            raise LinkLostError(f"at {self._endpoint} {problem}") from None
        if isinstance(answer, PDUexception):
            names = {code.value: code.name.lower().replace("_", " ") for code in ExcCodes}
            reason = names.get(answer.exception_code, f"exception {answer.exception_code}")
            if answer.exception_code == ExcCodes.ILLEGAL_ADDRESS:
                reason += "; addresses count from 0"
            raise RefusedError(f"refused {what} of unit {options['device_id']} ({reason})")
        return answer


def _runs(addresses: Iterable[int]) -> Iterator[list[int]]:
    for _, run in groupby(enumerate(sorted(set(addresses))), lambda pair: pair[1] - pair[0]):
        yield [address for _, address in run]
