from collections.abc import Iterator, Mapping
from typing import Any

from pitwatch.cli.monitor_options import USUAL_SITE, RunningSite
from pitwatch.cli.options import JsonOption, print_json


def command(site: RunningSite = USUAL_SITE, as_json: JsonOption = False) -> None:
    """Show the running monitor's cameras and machines, and why each machine is stopped."""
    from pitwatch.monitor.runtime.control_socket import ask_monitor

    status = ask_monitor(site, "status")
    if as_json:
        print_json(status)
        return
    for fault in status["faults"]:
        print(f"monitor: {fault}")
    if status["broker_problem"]:
        print(f"broker: {status['broker_problem']}")
    for name, camera in status["cameras"].items():
        health = "healthy" if camera["healthy"] else ", ".join(camera["faults"]) or "starting"
        delay = f", analysed in {camera['delay'] * 1000:.0f} ms" if camera["delay"] else ""
        print(f"camera {name}: {health}, {camera['fps']:.1f} frames a second{delay}")
        if camera["problem"]:
            print(f"  {camera['problem']}")
        for zone in camera["alarms"]:
            print(f"  ALARM: {zone}")
    for name, machine in status["machines"].items():
        print(f"machine {name}: {'permitted' if machine['permit'] else 'STOPPED'}")
        for line in _details(machine):
            print(f"  {line}")


def _details(machine: Mapping[str, Any]) -> Iterator[str]:
    from pitwatch.monitor.interlock.places import Place

    if not machine["permit"]:
        yield f"because: {machine['stopped_by']}"
        for obstacle in machine["obstacles"] or ["ready for a reset"]:
            yield f"now: {obstacle}"
    for bypass in machine["bypasses"]:
        yield (
            f"BYPASSED: {Place(bypass['camera'], bypass['zone'])}, by {bypass['by']}, "
            f"{bypass['seconds_left'] / 60:.1f} min left: {bypass['reason']}"
        )
    for signal, on in machine["signals"].items():
        yield f"signal {signal}: {'on' if on else 'off'}"
