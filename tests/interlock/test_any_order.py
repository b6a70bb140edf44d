"""No order of events gives a permit while an unbypassed cause stands or a stop is unreset.

The oracle shares no code or constant with the interlock. It keeps a diary of all that happened and
looks at every instant, while the interlock sees only the calls that it is given.
"""

from copy import deepcopy

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from pitwatch.monitor.interlock.permit import Interlock
from pitwatch.monitor.interlock.places import Place, Plan, Sighting

INSTANT = 0.125  # exact in binary
BELT, DRUM, COAL = Place("tail", "belt"), Place("tail", "drum"), Place("head", "coal")
GUARDS = {"conveyor": [BELT, COAL], "crusher": [BELT, DRUM]}
ZONES, CAMERAS = [BELT, DRUM, COAL], ["tail", "head"]
WALKED = [BELT, DRUM]
DEADLINES = {"tail": 1.5, "head": 1}

machines, cameras = st.sampled_from(list(GUARDS)), st.sampled_from(CAMERAS)
places = st.sampled_from([*ZONES, *map(Place, CAMERAS)])


class Oracle:
    def __init__(self):
        self.now = 0.0
        self.health = dict.fromkeys(CAMERAS, False)
        self.arrivals = {camera: [-99.0] for camera in CAMERAS}
        self.diary = {zone: [] for zone in ZONES}  # arrivals of empty frames, and None for a doubt
        self.occupied = set()
        self.proved_at = {}
        self.bypass_ends = {}
        self.good_poll_at = {}
        self.beats = {machine: [-99.0] for machine in GUARDS}
        self.unreset = set(GUARDS)

    def is_fresh(self, camera):
        return self.now <= self.arrivals[camera][-1] + DEADLINES[camera]

    def sees(self, camera):
        return self.health[camera] and self.is_fresh(camera)

    def is_proved(self, zone):
        return zone not in WALKED or self.now <= self.proved_at.get(zone, -99) + 70

    def is_bypassed(self, *places):
        return any(self.now < self.bypass_ends.get(place, 0) for place in places)

    def counts(self, zone):
        return not self.is_bypassed(zone, Place(zone.camera))

    def watching(self, machine):
        return {zone.camera for zone in GUARDS[machine] if not self.is_bypassed(Place(zone.camera))}

    def has_cause(self, machine):
        if self.now > min(self.good_poll_at.get(machine, -99) + 0.8, self.beats[machine][-1] + 1):
            return True
        return any(
            (not self.sees(zone.camera) and not self.is_bypassed(Place(zone.camera)))
            or (self.counts(zone) and (zone in self.occupied or not self.is_proved(zone)))
            for zone in GUARDS[machine]
        )

    def seen_clear(self, zone):
        for entry in reversed(self.diary[zone]):
            if entry is None:
                return False
            if entry <= self.arrivals[zone.camera][-1] - 3:
                return True
        return False

    def may_reset(self, machine):
        zones = filter(self.counts, GUARDS[machine])
        return not self.has_cause(machine) and all(map(self.seen_clear, zones))

    def look(self):
        self.unreset.update(filter(self.has_cause, GUARDS))
        for zone in ZONES:
            if not (self.sees(zone.camera) and self.is_proved(zone)):
                self.diary[zone].append(None)


class Events(list):
    def __call__(self, event):
        self.append(event)

    def __deepcopy__(self, memo):
        return Events()


class AnyOrder(RuleBasedStateMachine):
    permits_given = 0

    def __init__(self):
        super().__init__()
        self.oracle, self.events = Oracle(), Events()
        self.interlock = Interlock(self.events)
        self.setups = {BELT: "0", DRUM: "0", COAL: None}
        self.reload()

    @property
    def now(self):
        return self.oracle.now

    @initialize(commissioned=st.sampled_from([True, True, True, False]))
    def begin(self, commissioned):
        if commissioned:
            self.put_all_right(3.5, reset=True)

    @rule(seconds=st.sampled_from([0.25, 2.75, 3, 3.25]), reset=st.booleans())
    def put_all_right(self, seconds, reset):
        """Chance alone would seldom reach a permit."""
        for camera in CAMERAS:
            self.health(camera, frozenset(), True)
        for zone in WALKED:
            self.proof(zone, "proved", current=True)
        self.run_on(seconds)
        for machine in GUARDS if reset else ():
            self.reset(machine)

    @rule(seconds=st.sampled_from([0.25, 1.25, 3.25]))
    def run_on(self, seconds):
        for _ in range(int(seconds * 4)):
            self.wait(0.25)
            for camera in CAMERAS:
                self.frame(camera, 0, set(), set())
            for machine in GUARDS:
                self.poll(machine, None)

    @rule(seconds=st.sampled_from([0.125, 0.75, 0.875, 1, 1.125, 4]))
    def wait(self, seconds):
        for _ in range(int(seconds / INSTANT)):
            self.oracle.now += INSTANT
            self.oracle.look()

    @rule()
    def a_minute_passes_with_no_recheck(self):
        self.wait(66)
        self.run_on(3.25)

    @rule(seconds=st.sampled_from([1, 1.25, 1.75]), silent=cameras)
    def one_camera_is_silent(self, seconds, silent):
        for _ in range(int(seconds * 4)):
            self.wait(0.25)
            self.frame(next(name for name in CAMERAS if name != silent), 0, set(), set())
            for machine in GUARDS:
                self.poll(machine, None)

    @rule(
        camera=cameras,
        lag=st.sampled_from([0, 0.125, 1.25, 1.75]),
        occupied=st.sets(st.sampled_from(ZONES)),
        seen=st.sets(st.sampled_from(ZONES)),
    )
    def frame(self, camera, lag, occupied, seen):
        oracle, arrival = self.oracle, self.now - lag
        zones = [zone for zone in ZONES if zone.camera == camera]
        sightings = {zone.zone: Sighting(zone in occupied, zone in seen) for zone in zones}
        self.interlock.analysed(camera, arrival, sightings, self.now)
        if arrival > oracle.arrivals[camera][-1]:
            oracle.arrivals[camera].append(arrival)
            oracle.occupied -= set(zones)
            for zone in zones:
                oracle.diary[zone].append(arrival)
            for machine in GUARDS:
                watching = oracle.watching(machine)
                if camera in watching and all(map(oracle.is_fresh, watching)):
                    oracle.beats[machine].append(self.now)
        oracle.occupied |= occupied & set(zones)
        for zone in seen & set(zones):
            oracle.diary[zone].append(None)
        oracle.look()

    @rule(zone=st.sampled_from(ZONES), first=st.booleans(), lag=st.sampled_from([0, 0.125]))
    def two_frames_disagree(self, zone, first, lag):
        self.wait(0.125)
        self.frame(zone.camera, 0, {zone} if first else set(), set())
        self.frame(zone.camera, lag, set() if first else {zone}, set())

    @rule(camera=cameras, faults=st.frozensets(st.just("covered")), ready=st.booleans())
    def health(self, camera, faults, ready):
        self.interlock.health(camera, faults, ready, self.now)
        self.oracle.health[camera] = ready and not faults
        self.oracle.look()

    @rule(
        zone=st.sampled_from(WALKED),
        proof=st.sampled_from(["proved", "unwalked", "unchecked", "blind"]),
        current=st.booleans(),
    )
    def proof(self, zone, proof, current):
        self.interlock.proved(zone, self.setups[zone] if current else "old", proof, self.now)
        if current:
            self.oracle.proved_at[zone] = self.now if proof == "proved" else -99
        self.oracle.look()

    @rule(machine=machines, fault=st.sampled_from([None, "is away"]))
    def poll(self, machine, fault):
        self.interlock.polled(machine, fault, self.now)
        self.oracle.good_poll_at[machine] = -99 if fault else self.now
        if not self.oracle.watching(machine):
            self.oracle.beats[machine].append(self.now)
        self.oracle.look()

    @rule(machine=machines)
    def let_go_of_the_plc(self, machine):
        self.interlock.disconnected(machine, "reloaded", self.now)
        self.oracle.good_poll_at.pop(machine, None)
        self.oracle.look()

    @rule(place=places, seconds=st.sampled_from([0.125, 1, 4, 100]))
    def bypass(self, place, seconds):
        self.interlock.bypass(place, seconds, "fitter", "repair", self.now)
        self.oracle.bypass_ends[place] = self.now + seconds

    @rule(place=places)
    def end_bypass(self, place):
        if self.oracle.is_bypassed(place):
            self.interlock.end_bypass(place, "fitter", self.now)
            del self.oracle.bypass_ends[place]
            self.oracle.look()

    @rule(changed=st.sampled_from([None, *WALKED]))
    def reload(self, changed=None):
        if changed:
            self.setups = self.setups | {changed: self.setups[changed] + "'"}
            self.oracle.proved_at.pop(changed, None)
            self.oracle.occupied.discard(changed)
        self.interlock.configure(Plan(GUARDS, self.setups, DEADLINES), self.now)
        self.oracle.look()

    @rule(machine=machines)
    def reset(self, machine):
        refused = bool(self.interlock.reset(machine, "operator", self.now))
        if machine in self.oracle.unreset:
            assert refused != self.oracle.may_reset(machine)
            if not refused:
                self.oracle.unreset.remove(machine)
                AnyOrder.permits_given += 1

    @invariant()
    def the_outputs_are_the_oracles(self):
        # On a copy, since asking would itself make the interlock look.
        interlock = deepcopy(self.interlock)
        for machine in GUARDS:
            permit, beats, lamp = interlock.verdict(machine, self.now)
            assert beats == len(self.oracle.beats[machine]) - 1
            assert lamp != all(map(self.oracle.counts, GUARDS[machine]))
            assert permit == (machine not in self.oracle.unreset)
            assert not (permit and self.oracle.has_cause(machine))
            if not permit:
                assert bool(interlock.obstacles(machine, self.now)) != self.oracle.may_reset(
                    machine
                )

    @invariant()
    def each_stop_and_bypass_is_raised_and_cleared_in_turn(self):
        standing = set()
        for event in self.events:
            if event.state != "noted":
                key = event.machine if event.rule == "stop" else (event.camera, event.zone)
                assert (key in standing) == (event.state == "cleared")
                standing ^= {key}
        assert standing & GUARDS.keys() <= self.oracle.unreset


def test_no_order_of_events_gives_a_wrong_permit():
    run_state_machine_as_test(AnyOrder, settings=settings(max_examples=200, stateful_step_count=30))
    assert AnyOrder.permits_given > 200
