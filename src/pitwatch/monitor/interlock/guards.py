"""What the cameras and stop zones say against running, once bypasses are taken off."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from pitwatch.errors import InputError, suggest
from pitwatch.monitor.interlock.bypass import Bypass
from pitwatch.monitor.interlock.places import CameraRecord, Cause, Place, Plan, Sighting, ZoneRecord

CLEAR_FOR = 3.0  # seconds that every stop zone is seen empty before a reset


class Guards:
    def __init__(self) -> None:
        self.cameras: dict[str, CameraRecord] = {}
        self.zones: dict[Place, ZoneRecord] = {}
        self.bypasses: dict[Place, Bypass] = {}
        self._zones_of: dict[str, dict[str, ZoneRecord]] = {}  # the same records, by camera

    def configure(self, plan: Plan) -> None:
        """Keep what is known of each zone whose setup is the same."""
        known = {(place, zone.setup): zone for place, zone in self.zones.items()}
        self.zones = {
            place: known.get((place, setup)) or ZoneRecord(setup)
            for place, setup in plan.setups.items()
        }
        self.cameras = {name: self.cameras.get(name) or CameraRecord() for name, _ in self.zones}
        for name, camera in self.cameras.items():
            camera.deadline = plan.deadlines[name]
        self._zones_of = {name: {} for name in self.cameras}
        for place, zone in self.zones.items():
            self._zones_of[place.camera][str(place.zone)] = zone

    def __contains__(self, place: Place) -> bool:
        return place.camera in self.cameras if place.zone is None else place in self.zones

    def require(self, place: Place) -> None:
        if place.camera not in self.cameras:
            hint = suggest(place.camera, self.cameras) if self.cameras else ""
            raise InputError(f"No camera named '{place.camera}' guards a machine. {hint}".strip())
        if place not in self:
            hint = suggest(str(place.zone), self._zones_of[place.camera])
            raise InputError(f"Camera {place.camera} has no stop zone '{place.zone}'. {hint}")

    def observe(
        self, name: str, arrival: float, sightings: Mapping[str, Sighting], now: float
    ) -> bool:
        """Take in one analysed frame. False if it is not new, or leaves a stop zone out."""
        camera, zones = self.cameras[name], self._zones_of[name]
        counts = arrival > camera.arrival and zones.keys() <= sightings.keys()
        if counts:
            camera.arrival = arrival
        for zone_name in zones.keys() & sightings.keys():
            zone, (occupied, seen) = zones[zone_name], sightings[zone_name]
            # Any frame can show danger. Only one that counts can show that it is over.
            zone.occupied = occupied or (zone.occupied and not counts)
            if seen:
                zone.clear_since = None
            elif counts and zone.clear_since is None:
                zone.clear_since = arrival
        self.forget_doubtful_clear_time(name, now)
        return counts

    def forget_doubtful_clear_time(self, name: str, now: float) -> None:
        for zone in self._zones_of[name].values():
            if self.cameras[name].trouble(now) or zone.doubt(now):
                zone.clear_since = None

    def causes(self, zones: Collection[Place], now: float) -> Iterator[Cause]:
        for name in self.cameras_in_force(zones):
            if trouble := self.cameras[name].trouble(now):
                yield Cause(f"{Place(name)} {trouble}", Place(name))
        for place in self.zones_in_force(zones):
            if trouble := self.zones[place].trouble(now):
                yield Cause(f"{place} {trouble}", place)

    def not_clear_for_long(self, zones: Collection[Place]) -> Iterator[Cause]:
        for place in self.zones_in_force(zones):
            since = self.zones[place].clear_since
            if since is None or self.cameras[place.camera].arrival - since < CLEAR_FOR:
                yield Cause(f"{place} has not been seen clear for {CLEAR_FOR:g} s", place)

    def are_fresh(self, names: Iterable[str], now: float) -> bool:
        """Whether each of these cameras has a fresh analysis, or is bypassed."""
        return all(self.cameras[one].is_fresh(now) or Place(one) in self.bypasses for one in names)

    def cameras_in_force(self, zones: Collection[Place]) -> list[str]:
        names = dict.fromkeys(place.camera for place in zones)
        return [name for name in names if Place(name) not in self.bypasses]

    def zones_in_force(self, zones: Collection[Place]) -> list[Place]:
        return [
            place
            for place in zones
            if place not in self.bypasses and Place(place.camera) not in self.bypasses
        ]
