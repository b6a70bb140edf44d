"""A drill with no hardware: simulated PLCs, worked by lines typed at a terminal."""

import logging
import signal
import sys
import threading
from collections.abc import Generator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import ip_address

from pitwatch.errors import InputError, suggest
from pitwatch.monitor.plant.simulator import SimulatedMachine, SimulatedPlc
from pitwatch.monitor.site.machines import Endpoint, Machine, by_endpoint

LOOPBACK = "127.0.0.1"
HELP = "Type reset [MACHINE], start [MACHINE], stop [MACHINE], on SIGNAL, off SIGNAL, or quit."

log = logging.getLogger(__name__)

_BUTTONS = {
    "reset": SimulatedMachine.press_reset,
    "start": SimulatedMachine.press_start,
    "stop": SimulatedMachine.press_stop,
}


def least_machines(port: int) -> dict[str, Machine]:
    """The wiring of the least site file."""
    wiring = {"permit_coil": 0, "heartbeat_register": 0, "reset_input": 0}
    return {"conveyor": Machine.model_validate({"modbus": f"{LOOPBACK}:{port}"} | wiring)}


@contextmanager
def simulate(
    machines: Mapping[str, Machine], host: str | None, warning: float
) -> Generator[dict[str, SimulatedMachine]]:
    """Serve each machine at its own address, which must be loopback unless `host` replaces it."""
    simulated: dict[str, SimulatedMachine] = {}
    with ExitStack() as stack:
        for endpoint, group in by_endpoint(machines).items():
            if host is None and not _is_loopback(endpoint.host):
                raise InputError(
                    f"The PLC of {next(iter(group))} is at {endpoint}, not on this computer. For a "
                    f'drill, copy the site file and write modbus: "{LOOPBACK}:5020" in the copy.'
                )
            address = Endpoint(host or endpoint.host, endpoint.port)
            simulated |= stack.enter_context(SimulatedPlc(group, address, warning)).machines
        yield simulated


def work_from_terminal(machines: Mapping[str, SimulatedMachine]) -> None:
    """Print each change, and obey each line, until `quit`. With no terminal, just print."""
    finished = threading.Event()
    printer = threading.Thread(target=_print_changes, args=(machines, finished))
    signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # or a shell would suspend it in the background
    log.info(HELP)
    printer.start()
    try:
        with suppress(OSError):
            for line in sys.stdin or ():
                if line.strip().lower() == "quit":
                    return
                try:
                    obey(line, machines)
                except InputError as error:
                    log.error("%s", error)
        printer.join()
    finally:
        finished.set()
        printer.join()


def _print_changes(machines: Mapping[str, SimulatedMachine], finished: threading.Event) -> None:
    shown: dict[str, str] = {}
    while not finished.wait(0.02):
        for name, machine in machines.items():
            if (state := describe(machine)) != shown.get(name):
                shown[name] = state
                print(f"{name}: {state}", flush=True)


def obey(line: str, machines: Mapping[str, SimulatedMachine]) -> None:
    verb, _, name = " ".join(line.split()).partition(" ")
    verb = verb.lower()
    if verb in _BUTTONS:
        if not name and len(machines) == 1:
            name = next(iter(machines))
        if name not in machines:
            raise InputError(f"Name a machine. {suggest(name, machines)}")
        _BUTTONS[verb](machines[name])
    elif verb in ("on", "off"):
        signals = sorted({known for machine in machines.values() for known in machine.signals})
        if name not in signals:
            hint = suggest(name, signals) if signals else "The site file has none."
            raise InputError(f"Name a signal. {hint}")
        for machine in machines.values():
            if name in machine.signals:
                machine.set_signal(name, verb == "on")
    elif verb:
        raise InputError(HELP)


def describe(machine: SimulatedMachine) -> str:
    state = {"stopped": "STOPPED", "warning": "ABOUT TO START", "running": "RUNNING"}
    lamps = {key.removesuffix("_coil"): on for key, on in machine.outputs.items() if "coil" in key}
    parts = [
        state[machine.program.state],
        "heartbeat " + ("alive" if machine.program.alive else "lost"),
        *(f"{name} {'on' if on else 'off'}" for name, on in (lamps | machine.signals).items()),
    ]
    return ", ".join(parts)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
