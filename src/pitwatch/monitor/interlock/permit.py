"""Each machine's permit, the latch that holds a stop, and the reset that lets it go."""

from collections.abc import Callable, Collection, Generator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from pitwatch.errors import InputError, suggest
from pitwatch.monitor.events import Event, Severity, State
from pitwatch.monitor.interlock.bypass import Bypass, one_line
from pitwatch.monitor.interlock.guards import Guards
from pitwatch.monitor.interlock.places import Cause, Place, Plan, Proof, Sighting

# Whatever trips the PLC's watchdog must be latched and recorded here as well.
WATCHDOG = 1.0
MAX_POLL_GAP = 0.8

_NOT_CONNECTED = "is not connected"


class Verdict(NamedTuple):
    permit: bool
    beats: int  # grows with fresh analysis, and with nothing else while a camera is in force
    bypassed: bool


@dataclass
class _Machine:
    zones: Collection[Place] = ()
    by_camera: dict[str, list[Place]] = field(default_factory=dict)  # the same zones
    stop: str | None = None  # why it was latched
    plc_fault: str | None = _NOT_CONNECTED
    polled: float = -inf
    beats: int = 0
    beaten: float = -inf

    def guard_with(self, zones: Collection[Place]) -> None:
        self.zones, self.by_camera = zones, {}
        for place in zones:
            self.by_camera.setdefault(place.camera, []).append(place)

    def beat(self, now: float) -> None:
        self.beats, self.beaten = self.beats + 1, now


class Interlock:
    """Not thread-safe. `now` is in seconds on a clock that never goes back.

    Every call judges the machines both before and after its change, so a cause that came and went
    between two polls of the PLC latches a stop like any other.
    """

    def __init__(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self.guards = Guards()
        self._machines: dict[str, _Machine] = {}

    def configure(self, plan: Plan, now: float) -> None:
        """Give each machine its stop zones. A new machine begins latched."""
        machines = plan.machines
        if not all(machines.values()):
            raise ValueError("a machine with no stop zone would always be permitted")
        with self._change(now):
            self.guards.configure(plan)
            for place in [place for place in self.guards.bypasses if place not in self.guards]:
                self._end_bypass(place, "it guards no machine now", now)
            for name, machine in self._machines.items():
                if name not in machines and machine.stop:
                    self._note("stop", "cleared", now, "it left the site file", machine=name)
            self._machines = {name: self._machines.get(name) or _Machine() for name in machines}
            for name, machine in self._machines.items():
                is_new = not machine.zones
                machine.guard_with(machines[name])
                if is_new:
                    self._latch(name, [Cause("every start begins with a stop")], now, "warning")

    def health(self, camera: str, faults: frozenset[str], ready: bool, now: float) -> None:
        if state := self.guards.cameras.get(camera):
            with self._change(now, camera):
                state.faults, state.ready = faults, ready

    def analysed(
        self, camera: str, arrival: float, sightings: Mapping[str, Sighting], now: float
    ) -> None:
        if camera not in self.guards.cameras:
            return
        with self._change(now, camera):
            if not self.guards.observe(camera, arrival, sightings, now):
                return
            if Place(camera) in self.guards.bypasses:
                return
            for machine in self._machines.values():
                if camera in machine.by_camera and self.guards.are_fresh(machine.by_camera, now):
                    machine.beat(now)

    def proved(self, place: Place, setup: str, proof: Proof, now: float) -> None:
        """The news of a walk test. That of an earlier setup is ignored."""
        zone = self.guards.zones.get(place)
        if zone and zone.setup == setup:
            with self._change(now, place.camera):
                zone.proof, zone.proof_time = proof, now

    def polled(self, name: str, plc_fault: str | None, now: float) -> None:
        """The end of one exchange with the machine's PLC, or of a try at one."""
        machine = self._machines[name]
        with self._change(now, machine=name):
            machine.plc_fault, machine.polled = plc_fault, now
            if not self.guards.cameras_in_force(machine.zones):
                machine.beat(now)  # or bypassing a dead camera would trip the watchdog

    def disconnected(self, name: str, why: str, now: float) -> None:
        """The monitor has itself let go of the machine's PLC."""
        machine = self._machines[name]
        machine.plc_fault = _NOT_CONNECTED
        if not machine.stop:
            self._latch(name, [Cause(why)], now, "warning")

    def verdict(self, name: str, now: float) -> Verdict:
        self._judge(now, machine=name)
        machine = self._machines[name]
        bypassed = len(self.guards.zones_in_force(machine.zones)) < len(machine.zones)
        return Verdict(machine.stop is None, machine.beats, bypassed)

    def stopped_by(self, name: str) -> str | None:
        return self._machines[name].stop

    def obstacles(self, name: str, now: float) -> list[str]:
        """What a reset would be refused for."""
        self._judge(now, machine=name)
        machine = self._machines[name]
        if not machine.stop:
            return []
        causes = self._causes(machine, now) or self.guards.not_clear_for_long(machine.zones)
        return [cause.text for cause in causes]

    def reset(self, name: str, by: str, now: float, veto: str | None = None) -> list[str]:
        """Lift the stop, or return why not. A refused reset is not kept for later."""
        self.require_machine(name)
        machine = self._machines[name]
        if obstacles := [veto] if veto else self.obstacles(name, now):
            detail = f"by {by}: {'; '.join(obstacles)}"
            self._note("reset_refused", "noted", now, detail, machine=name)
        elif machine.stop:
            machine.stop = None
            self._note("reset", "noted", now, f"by {by}", machine=name)
            self._note("stop", "cleared", now, f"reset by {by}", machine=name)
        return obstacles

    def require_machine(self, name: str) -> None:
        if name not in self._machines:
            hint = suggest(name, self._machines) if self._machines else "The site has none."
            raise InputError(f"There is no machine named '{name}'. {hint}")

    def bypass(self, place: Place, seconds: float, by: str, reason: str, now: float) -> None:
        """Set aside a camera or a zone. It lifts no stop: that still takes a reset."""
        self.guards.require(place)
        bypass = Bypass.starting(now, seconds, by, reason)
        with self._change(now):
            if place in self.guards.bypasses:
                self._end_bypass(place, f"replaced by {bypass.by}", now)
            self.guards.bypasses[place] = bypass
            detail = f"by {bypass.by} for {seconds / 60:.3g} min: {bypass.reason}"
            self._note("bypass", "raised", now, detail, "warning", place)

    def end_bypass(self, place: Place, by: str, now: float) -> None:
        self.guards.require(place)
        with self._change(now):
            if place not in self.guards.bypasses:
                raise InputError(f"There is no bypass of {place} to end.")
            self._end_bypass(place, f"ended by {one_line(by, 'name')}", now)

    def end_bypasses(self, why: str, now: float) -> None:
        with self._change(now):
            for place in list(self.guards.bypasses):
                self._end_bypass(place, why, now)

    @contextmanager
    def _change(
        self, now: float, camera: str | None = None, machine: str | None = None
    ) -> Generator[None]:
        self._judge(now, camera, machine)
        yield
        self._judge(now, camera, machine)

    def _judge(self, now: float, camera: str | None = None, machine: str | None = None) -> None:
        """Latch the machines that have a cause: all, those that `camera` guards, or one.

        For a camera's news the others are passed over, or each frame would cost as much as all of
        them. Their causes can end only by their own news, and every verdict looks at them all.
        """
        expired = [place for place, bypass in self.guards.bypasses.items() if bypass.ends <= now]
        for place in expired:
            self._end_bypass(place, "its time ran out", now)
        if expired:
            camera = machine = None
        for name, state in self._machines.items():
            zones = state.zones if camera is None else state.by_camera.get(camera)
            if machine not in (None, name) or not zones:
                continue
            for guard in {place.camera for place in zones}:
                self.guards.forget_doubtful_clear_time(guard, now)
            if not state.stop and self._causes(state, now, zones):
                self._latch(name, self._causes(state, now), now, "critical")

    def _causes(self, machine: _Machine, now: float, zones: Collection[Place] = ()) -> list[Cause]:
        """Of the PLC, and of the given `zones` or else all."""
        causes = list(self.guards.causes(zones or machine.zones, now))
        if machine.plc_fault:
            causes.append(Cause(f"the PLC {machine.plc_fault}"))
        elif now - machine.polled > MAX_POLL_GAP:
            causes.append(Cause(f"the PLC was not polled for {now - machine.polled:.1f} s"))
        if not causes and now - machine.beaten > WATCHDOG:
            causes.append(Cause(f"no frame has advanced the heartbeat for {WATCHDOG:g} s"))
        return causes

    def _latch(self, name: str, causes: list[Cause], now: float, severity: Severity) -> None:
        detail = self._machines[name].stop = "; ".join(cause.text for cause in causes)
        self._note("stop", "raised", now, detail, severity, causes[0].place, name)

    def _end_bypass(self, place: Place, why: str, now: float) -> None:
        del self.guards.bypasses[place]
        self._note("bypass", "cleared", now, why, place=place)

    def _note(
        self,
        rule: str,
        state: State,
        now: float,
        detail: str,
        severity: Severity = "info",
        place: Place | None = None,
        machine: str | None = None,
    ) -> None:
        camera, zone = place or (None, None)
        self._emit(
            Event(
                rule=rule,
                state=state,
                severity=severity,
                time=now,
                camera=camera,
                zone=zone,
                machine=machine,
                detail=detail,
            )
        )
