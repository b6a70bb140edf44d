"""The top of the site file, its cameras, and the checks that span sections."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    StrictBool,
    ValidationInfo,
    model_validator,
)

from pitwatch.boxes import Size
from pitwatch.errors import InputError, suggest
from pitwatch.inference.lighting.enhancement import OFF, Setting, parse_setting
from pitwatch.monitor.site.health import Health
from pitwatch.monitor.site.machines import Machines, signal_names
from pitwatch.monitor.site.origin import Origin
from pitwatch.monitor.site.records import Metrics, Mqtt, Storage
from pitwatch.monitor.site.section import KeyProblem, Name, Section, SitePath
from pitwatch.monitor.site.web import Web
from pitwatch.monitor.site.zones import AnyZone, Zone
from pitwatch.video.sources import Decoder, Transport, parse_source

FORMAT_VERSION = 1
MAX_CAMERAS = 64
MAX_ZONES = 200  # of one camera

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}", re.ASCII)
_UNFILLED_SOURCE = ""  # in place of one that needs the environment, which was not to be read


def _check_source(text: str, info: ValidationInfo) -> str:
    context = info.context or {}
    if not context.get("passwords", True) and VARIABLE.search(text):
        return _UNFILLED_SOURCE
    try:
        source = parse_source(text, context.get("folder", Path()))
    except InputError as error:
        raise ValueError(str(error)) from None
    return text if source.is_live else str(source.path.absolute())


def _parse_size(given: object) -> Size:
    try:
        return Size.parse(str(given))
    except InputError as error:
        raise ValueError(str(error)) from None


def _parse_lighting(given: object) -> Setting:
    try:
        return parse_setting("off" if given is False else str(given))
    except InputError as error:
        raise ValueError(str(error)) from None


class Camera(Section):
    source: Annotated[str, Field(min_length=1, repr=False), AfterValidator(_check_source)]
    fps: Annotated[float, Field(strict=True, ge=1, le=120)] | None = None
    deadline: Annotated[float, Field(strict=True, ge=0.2, le=1.5)] = 1.0
    transport: Transport = "tcp"
    decoder: Decoder = "cpu"
    crop: StrictBool = True
    skip_still: StrictBool = True
    lighting: Annotated[Setting, PlainValidator(_parse_lighting), PlainSerializer(str)] | None = (
        None
    )
    health: Health = Health()
    zones: Annotated[dict[Name, Zone], Field(max_length=MAX_ZONES)] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_rate(self) -> Self:
        if self.fps and not self.is_file and self.fps * self.deadline < 2:
            raise KeyProblem(
                "fps",
                problem=f"is too slow for a deadline of {self.deadline:g} s, so the camera would "
                f"be at fault between frames. Make it {2 / self.deadline:.3g} or more",
            )
        return self

    @property
    def is_file(self) -> bool:
        return self.source != _UNFILLED_SOURCE and not parse_source(self.source).is_live

    @property
    def guards_machine(self) -> bool:
        return any(zone.stops for zone in self.zones.values())

    @property
    def lighting_asked(self) -> Setting | None:
        """None for the model's default. A guard's is off: a walk test vouches for one setting."""
        return self.lighting or (OFF if self.guards_machine else None)

    def classes(self) -> list[str]:
        """Every class that its rules look for."""
        named = (names for zone in self.zones.values() for _, names in zone.class_keys())
        return list(dict.fromkeys(name for names in named for name in names))


class Site(Section):
    version: int = FORMAT_VERSION
    model: SitePath
    size: Annotated[Size, PlainValidator(_parse_size), PlainSerializer(str)] | None = None
    conf: Annotated[float, Field(strict=True, gt=0, lt=1)] | None = None
    state: SitePath | None = None
    cameras: Annotated[dict[Name, Camera], Field(min_length=1, max_length=MAX_CAMERAS)]
    machines: Machines = Field(default_factory=dict)
    storage: Storage = Storage()
    mqtt: Mqtt | None = None
    metrics: Metrics | None = None
    web: Web = Web()

    _origin: Origin = PrivateAttr(default_factory=Origin)

    @model_validator(mode="before")
    @classmethod
    def _check_version(cls, given: object) -> object:
        """Before all else: a newer file's keys would be reported as misspelt."""
        if isinstance(given, dict) and given.get("version", FORMAT_VERSION) != FORMAT_VERSION:
            raise KeyProblem(
                "version",
                problem=f"this pitwatch reads site files of version {FORMAT_VERSION} only. "
                "Correct the number, or upgrade pitwatch",
            )
        return given

    @model_validator(mode="after")
    def _check_references(self, info: ValidationInfo) -> Self:
        self._origin = (info.context or {}).get("origin", self._origin)
        for camera, name, zone in self.zones():
            self._check_zone(camera, name, zone)
        guarded = {
            machine for _, _, zone in self.zones() if zone.is_stop_zone for machine in zone.stops
        }
        for machine in self.machines:
            if machine not in guarded:
                raise KeyProblem(
                    "machines",
                    machine,
                    problem=f"no stop zone guards it. Add 'stops: {machine}' to an intrusion zone",
                )
        return self

    def _check_zone(self, camera: str, name: str, zone: AnyZone) -> None:
        keys = ("cameras", camera, "zones", name)
        for index, machine in enumerate(zone.stops):
            if machine not in self.machines:
                remedy = suggest(machine, self.machines) if self.machines else "Add it to machines."
                problem = f"unknown machine '{machine}'. {remedy}"
                raise KeyProblem(*keys, "stops", index, problem=problem)
            if self.cameras[camera].is_file:
                problem = f"a file cannot guard the machine '{machine}'. Give a live camera"
                raise KeyProblem("cameras", camera, "source", problem=problem)
        signals = sorted(signal_names(self.machines))
        if zone.armed_by is not None and zone.armed_by not in signals:
            remedy = (
                suggest(zone.armed_by, signals) if signals else "Add it to a machine's signals."
            )
            raise KeyProblem(
                *keys, "armed_by", problem=f"unknown signal '{zone.armed_by}'. {remedy}"
            )

    @property
    def origin(self) -> Origin:
        return self._origin

    def zones(self) -> Iterator[tuple[str, str, AnyZone]]:
        """The camera's name, the zone's name and the zone, for every zone."""
        for camera_name, camera in self.cameras.items():
            for name, zone in camera.zones.items():
                yield camera_name, name, zone

    def classes(self) -> list[str]:
        """Every class that a rule looks for."""
        return list(dict.fromkeys(n for camera in self.cameras.values() for n in camera.classes()))

    def check_classes(self, model_classes: Sequence[str]) -> None:
        """Refuse a rule that looks for a class which the model lacks: it would never fire."""
        known = {name.casefold() for name in model_classes}
        for camera, name, zone in self.zones():
            for key, classes in zone.class_keys():
                for index, wanted in enumerate(classes):
                    if wanted.casefold() in known:
                        continue
                    problem = f"The model {self.model} has no class '{wanted}'."
                    if key not in zone.model_fields_set:
                        how = f"the key '{key}'" if self.origin.path else "--classes"
                        problem += f" Name the class to look for with {how}."
                    keys = ("cameras", camera, "zones", name, key, index)
                    raise self.origin.error(keys, f"{problem} {suggest(wanted, model_classes)}")
