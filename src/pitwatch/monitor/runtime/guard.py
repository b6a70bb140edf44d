"""Wires the interlock to the cameras, the PLCs and the walk tests, behind one lock.

Nothing waits on the disk, the network or the engine while that lock is held.
"""

import threading
from collections.abc import Collection, Mapping
from math import inf
from typing import Any

from pitwatch.errors import PitwatchError
from pitwatch.monitor.events import Event, Severity, State
from pitwatch.monitor.interlock.bypass import one_line
from pitwatch.monitor.interlock.permit import MAX_POLL_GAP, Interlock
from pitwatch.monitor.interlock.places import Place, Plan, Sighting
from pitwatch.monitor.plant.exchange import Outputs, Report
from pitwatch.monitor.plant.link import PlcLink
from pitwatch.monitor.rules import ZoneState
from pitwatch.monitor.runtime.state import CameraState, Clock, Emit, Setup
from pitwatch.monitor.runtime.walk_tests import WalkTests, walk_setup
from pitwatch.monitor.site.machines import Endpoint, by_endpoint
from pitwatch.monitor.site.zones import AnyZone, ObjectMissing

REFUSALS_APART = 1.0  # seconds: a chattering reset button must not flood the record


class _Panel:
    """What is known of one machine's PLC."""

    def __init__(self) -> None:
        self.report = Report()
        self.reported_at = self.refused_at = -inf


class Guard:
    """Every method is safe from any thread. `reconfigure` and `stop` wait for PLCs, briefly."""

    def __init__(self, setup: Setup, clock: Clock, emit: Emit) -> None:
        assert setup.site.state, "a site file always has a state folder"
        self._setup, self._clock, self._emit = setup, clock, emit
        self._lock = threading.RLock()
        self._interlock = Interlock(self._announce)
        self._walks = WalkTests(setup.site.state, self._interlock, self._lock, clock, emit)
        self._links: dict[Endpoint, PlcLink] = {}
        self._panels: dict[str, _Panel] = {}
        self._alarms: dict[str, dict[Place, AnyZone]] = {}  # that merit a horn, by camera
        self._adopt(setup)

    def start(self) -> None:
        self._walks.start()
        self._open_links()

    def stop(self) -> None:
        self._close_links(list(self._links), "the monitor is shutting down")
        with self._lock:
            self._interlock.end_bypasses("the monitor is shutting down", self._clock())
        self._walks.stop()

    def reconfigure(self, setup: Setup) -> None:
        """A machine runs on if nothing about its PLC, its cameras or the model has changed."""
        wanted = by_endpoint(setup.site.machines)
        changed = [at for at, link in self._links.items() if link.machines != wanted.get(at)]
        self._close_links(changed, "its PLC's settings were reloaded")
        self._adopt(setup)
        self._open_links()

    def observe(self, state: CameraState) -> None:
        """Take a camera's news, after each analysis and each change of its faults."""
        name, analysis = state.name, state.analysis
        with self._lock:
            if name not in self._interlock.guards.cameras:
                return
            now = self._clock()
            self._interlock.health(name, state.faults, state.healthy and bool(analysis), now)
            rules = self._setup.site.cameras[name].zones
            judged = analysis.zones if analysis else {}
            # In the middle of a reload, the camera may already have zones that are unknown here.
            zones = {key: zone for key, zone in judged.items() if key in rules}
            if analysis:
                sightings = {key: _sighting(rules[key], zone) for key, zone in zones.items()}
                self._interlock.analysed(name, analysis.arrived, sightings, now)
                for key, zone in zones.items():
                    if zone.detected and state.healthy:
                        self._walks.offer(Place(name, key), analysis)
            alarms = {
                Place(name, key): rules[key]
                for key, zone in zones.items()
                if zone.alarm and rules[key].severity != "info"
            }
            if alarms.keys() != self._alarms[name].keys():
                self._wake_links()
            self._alarms[name] = alarms

    def signals(self) -> Mapping[str, bool]:
        """The inputs that could be read just now. One that is missing counts as armed."""
        with self._lock:
            oldest = self._clock() - MAX_POLL_GAP
            fresh = [panel for panel in self._panels.values() if panel.reported_at >= oldest]
            return {name: on for panel in fresh for name, on in panel.report.signals.items()}

    def forget_walks(self, camera: str) -> None:
        """Its view is new or unknown, so its zones may not lie where they were walked."""
        self._walks.forget(camera, "the camera's view is new")

    def reset(self, machine: str, by: str, *, remote: bool = False) -> None:
        """Lift a stop, or raise a PitwatchError that says why not. `remote` is not on this box."""
        by = one_line(by, "name") + (", remotely" if remote else "")
        with self._lock:
            self._interlock.require_machine(machine)
            forbidden = remote and not self._setup.site.machines[machine].remote_reset
            veto = "the site file does not allow a remote reset" if forbidden else None
            if obstacles := self._interlock.reset(machine, by, self._clock(), veto):
                raise PitwatchError(f"{machine} was not reset: {'; '.join(obstacles)}.")

    def bypass(
        self, camera: str, zone: str | None, seconds: float, by: str, reason: str
    ) -> list[str]:
        """Returns the machines that lose this guard and have no lamp to show it."""
        place = Place(camera, zone)
        with self._lock:
            self._interlock.bypass(place, seconds, by, reason, self._clock())
            return [
                name
                for name, machine in self._setup.site.machines.items()
                if machine.bypass_coil is None and self._is_guarded_by(name, place)
            ]

    def end_bypass(self, camera: str, zone: str | None, by: str) -> None:
        with self._lock:
            self._interlock.end_bypass(Place(camera, zone), by, self._clock())

    def status(self) -> dict[str, dict[str, Any]]:
        """By machine. `stopped_by` is what latched its stop; `obstacles` is what stands now."""
        with self._lock:
            return {name: self._status_of(name, self._clock()) for name in self._panels}

    def _status_of(self, name: str, now: float) -> dict[str, Any]:
        panel, guards = self._panels[name], self._interlock.guards
        return {
            "permit": self._interlock.verdict(name, now).permit,
            "connected": panel.reported_at > -inf and not panel.report.fault,
            "remote_reset": self._setup.site.machines[name].remote_reset,
            "stopped_by": self._interlock.stopped_by(name),
            "obstacles": self._interlock.obstacles(name, now),
            "signals": dict(panel.report.signals),
            "zones": [
                place._asdict()
                | {"walk_test": guards.zones[place].setup and guards.zones[place].proof}
                for place in self._plan.machines[name]
            ],
            "bypasses": [
                place._asdict()
                | {"by": bypass.by, "reason": bypass.reason, "seconds_left": bypass.ends - now}
                for place, bypass in guards.bypasses.items()
                if self._is_guarded_by(name, place)
            ],
        }

    def _is_guarded_by(self, name: str, place: Place) -> bool:
        return any(place in (zone, Place(zone.camera)) for zone in self._plan.machines[name])

    def _adopt(self, setup: Setup) -> None:
        plan = _plan_of(setup)
        with self._lock:
            self._setup, self._plan = setup, plan
            for name in self._panels.keys() - plan.machines.keys():
                self._note_faults(name, Report())
            self._panels = {name: self._panels.get(name) or _Panel() for name in plan.machines}
            self._interlock.configure(plan, self._clock())
            self._walks.configure(setup, plan.setups)
            self._alarms = {name: self._alarms.get(name, {}) for name in plan.deadlines}

    def _open_links(self) -> None:
        for endpoint, machines in by_endpoint(self._setup.site.machines).items():
            if endpoint not in self._links:
                link = PlcLink(endpoint, machines, self._outputs, self._take_report)
                self._links = self._links | {endpoint: link}
                link.start()

    def _close_links(self, endpoints: Collection[Endpoint], why: str) -> None:
        links = [self._links[endpoint] for endpoint in endpoints]
        for link in links:
            link.stop()
        for link in links:
            link.join()
        with self._lock:
            self._links = {at: link for at, link in self._links.items() if at not in endpoints}
            for name in (name for link in links for name in link.machines):
                self._interlock.disconnected(name, why, self._clock())

    def _announce(self, event: Event) -> None:
        self._wake_links()
        self._emit(event)

    def _wake_links(self) -> None:
        for link in self._links.values():
            link.wake()

    def _outputs(self, name: str) -> Outputs:
        with self._lock:
            permit, beats, bypassed = self._interlock.verdict(name, self._clock())
            # A horn that blared all through a bypass would soon have its wire pulled.
            alarms = [
                place
                for camera in {place.camera for place in self._plan.machines[name]}
                for place, zone in self._alarms[camera].items()
                if name in zone.stops or not zone.stops
            ]
            horn = bool(self._interlock.guards.zones_in_force(alarms))
            return Outputs(permit, beats, horn, beacon=horn or not permit, bypass=bypassed)

    def _take_report(self, name: str, report: Report) -> None:
        with self._lock:
            now, panel = self._clock(), self._panels[name]
            self._interlock.polled(name, report.fault, now)
            self._note_faults(name, report)
            was_steady = now - panel.reported_at <= MAX_POLL_GAP
            panel.report, panel.reported_at = report, now
            if report.reset_pressed and was_steady:
                self._press_reset(name, panel, now)

    def _press_reset(self, name: str, panel: _Panel, now: float) -> None:
        if self._interlock.obstacles(name, now):
            if now - panel.refused_at < REFUSALS_APART:
                return
            panel.refused_at = now
        self._interlock.reset(name, "the reset button", now)

    def _note_faults(self, name: str, report: Report) -> None:
        before = self._panels[name].report
        faults: list[tuple[str, Severity, str | None, str | None]] = [
            ("plc_fault", "critical", before.fault, report.fault),
            ("plc_input_fault", "warning", before.input_fault, report.input_fault),
        ]
        for rule, severity, old, new in faults:
            if bool(old) != bool(new):
                state: State = "raised" if new else "cleared"
                self._emit(
                    Event(
                        rule=rule,
                        state=state,
                        severity=severity,
                        time=self._clock(),
                        machine=name,
                        detail=f"the PLC {new}" if new else "",
                    )
                )


def _sighting(rule: AnyZone, zone: ZoneState) -> Sighting:
    """One frame in which the model overlooks an object that should be there is no danger."""
    seen = zone.occupied or zone.unproven if isinstance(rule, ObjectMissing) else zone.detected
    return Sighting(zone.occupied, seen)


def _plan_of(setup: Setup) -> Plan:
    site = setup.site
    stops = {Place(camera, name): zone.stops for camera, name, zone in site.zones() if zone.stops}
    return Plan(
        {name: [place for place in stops if name in stops[place]] for name in site.machines},
        {place: walk_setup(setup, place) for place in stops},
        {camera: site.cameras[camera].deadline for camera, _ in stops},
    )
