"""The thread that owns one PLC's connection, for all the machines on it."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from pitwatch.monitor.plant.connection import Connection, LinkLostError
from pitwatch.monitor.plant.exchange import Exchange, Outputs, Report
from pitwatch.monitor.site.machines import Endpoint, Machine

POLL_EVERY = 0.04
RECONNECT_AFTER = 0.5


class PlcLink:
    """Asks `outputs` what each machine should be sent, and tells `report` how that went.

    Both are called from the link's thread. A lost connection is always reported before the next
    is made, so that the stop is latched before anything is written again.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        machines: Mapping[str, Machine],
        outputs: Callable[[str], Outputs],
        report: Callable[[str, Report], None],
    ) -> None:
        self.machines = machines
        self._endpoint, self._outputs, self._report = endpoint, outputs, report
        self._order = deque(machines)
        self._loop = asyncio.new_event_loop()
        self._woken = asyncio.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name=f"plc {endpoint}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        """Send the outputs now, without waiting for the next poll."""
        with suppress(RuntimeError):  # the link has closed
            self._loop.call_soon_threadsafe(self._woken.set)

    def stop(self) -> None:
        """Begin to switch every output off and disconnect."""
        self._closing = True
        self.wake()

    def join(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._stay_connected())

    async def _stay_connected(self) -> None:
        while not self._closing:
            connection = Connection(self._endpoint)
            try:
                await connection.open()
                await self._serve(connection)
            except LinkLostError as error:
                self._lost(str(error))
            except Exception as error:  # whatever a strange answer does to the library
                self._lost(f"at {self._endpoint} cannot be used ({error!r})")
            finally:
                connection.close()
            if not self._closing:
                self._woken.clear()
                await self._pause(RECONNECT_AFTER)

    async def _serve(self, connection: Connection) -> None:
        exchanges = {
            name: Exchange(connection, self.machines[name], partial(self._wanted, name))
            for name in self._order
        }
        self._woken.set()
        while not self._closing:
            for name, exchange in exchanges.items():
                if self._woken.is_set():  # a stop does not wait for its machine's turn
                    self._woken.clear()
                    for urgent in exchanges.values():
                        await urgent.write_coils()
                self._report(name, await exchange.poll())
            await self._pause(POLL_EVERY)
        for exchange in exchanges.values():
            await exchange.write_coils()

    def _wanted(self, name: str) -> Outputs:
        return Outputs() if self._closing else self._outputs(name)

    def _lost(self, why: str) -> None:
        # Behind a gateway, a silent unit must not keep the stop from those after it for ever.
        self._order.rotate()
        for name in self.machines:
            self._report(name, Report(fault=why))

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._woken.wait()
