"""A camera's `zones:` section. Each zone has one rule; times are seconds."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from pitwatch.errors import suggest
from pitwatch.monitor.events import Severity
from pitwatch.monitor.site.section import KeyProblem, Name, Section, UnknownKey
from pitwatch.monitor.site.shapes import WHOLE_FRAME, Line, Point, Polygon

PERSON = ("person",)

_HEADINGS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


def _listed(given: object) -> object:
    if given is None:
        raise ValueError("has no value. Give it one, or remove the key")
    return given if isinstance(given, list | tuple) else [given]


Names = Annotated[tuple[Name, ...], Field(max_length=100), BeforeValidator(_listed)]
Classes = Annotated[tuple[Name, ...], Field(min_length=1, max_length=100), BeforeValidator(_listed)]
Seconds = Annotated[float, Field(strict=True, ge=0, le=3600)]
Fraction = Annotated[float, Field(strict=True, ge=0, le=1)]


class BaseZone(Section):
    rule: str
    points: Polygon = WHOLE_FRAME
    classes: Classes = PERSON
    severity: Severity = "warning"
    stops: Names = ()
    armed_by: Name | None = None
    clear_after: Annotated[float, Field(strict=True, ge=0.1, le=3600)] = 2.0

    @model_validator(mode="before")
    @classmethod
    def _make_stops_critical(cls, given: object) -> object:
        if isinstance(given, dict) and given.get("stops"):
            return {"severity": "critical"} | given
        return given

    @property
    def is_stop_zone(self) -> bool:
        """Does it keep people from a machine? Other rules may stop one too, but guard nobody."""
        return False

    def class_keys(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Each key that names classes of the model, with those classes."""
        yield "classes", self.classes


class Intrusion(BaseZone):
    rule: Literal["intrusion"] = "intrusion"
    points: Polygon
    judge_by: Literal["box", "feet"] = "box"
    raise_after: Seconds = 0.0

    @model_validator(mode="after")
    def _refuse_late_stop(self) -> Self:
        if self.stops and self.raise_after:
            raise KeyProblem(
                "raise_after", problem="a stop zone acts on the first detection. Remove this key"
            )
        return self

    @property
    def is_stop_zone(self) -> bool:
        return bool(self.stops)


class NoHelmet(BaseZone):
    rule: Literal["no_helmet"] = "no_helmet"
    helmet: Classes = ("helmet",)
    min_head: Annotated[float, Field(strict=True, ge=0, le=1000)] = 12.0  # pixels
    raise_after: Seconds = 2.0

    def class_keys(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        yield from super().class_keys()
        yield "helmet", self.helmet


class PersonDown(BaseZone):
    rule: Literal["person_down"] = "person_down"
    classes: Classes
    severity: Severity = "critical"
    raise_after: Seconds = 2.0


class ClimbingOver(BaseZone):
    rule: Literal["climbing_over"] = "climbing_over"
    classes: Classes
    raise_after: Seconds = 0.5


class ObjectInZone(BaseZone):
    rule: Literal["object_in_zone"] = "object_in_zone"
    classes: Classes
    min_size: Fraction = 0.0  # the box's longer side, in frame widths
    raise_after: Seconds = 0.5


class ObjectMissing(BaseZone):
    rule: Literal["object_missing"] = "object_missing"
    points: Polygon
    classes: Classes
    raise_after: Seconds = 5.0


class TooClose(BaseZone):
    rule: Literal["too_close"] = "too_close"
    to: Classes
    distance: Fraction  # between the boxes' edges, in frame widths
    severity: Severity = "critical"
    raise_after: Seconds = 0.0

    def class_keys(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        yield from super().class_keys()
        yield "to", self.to


class LineCrossing(BaseZone):
    rule: Literal["line_crossing"] = "line_crossing"
    points: Line
    inward: Literal["up", "down", "left", "right"] | None = None
    alarm_on: Literal["any", "in", "out", "never"] = "any"

    @model_validator(mode="after")
    def _check_direction(self) -> Self:
        if self.inward is None and self.alarm_on in ("in", "out"):
            raise KeyProblem(
                "alarm_on", problem="say which way is in: add inward: up, down, left or right"
            )
        if abs(self._leaning()) < 0.1:
            raise KeyProblem("inward", problem="that runs along the line. Name a way across it")
        if self.stops and self.alarm_on == "never":
            raise KeyProblem("stops", problem="a line with alarm_on: never would stop nothing")
        return self

    @property
    def oriented(self) -> tuple[Point, Point]:
        """The ends, ordered so that inside is on the right hand going from first to second."""
        start, end = self.points
        return (start, end) if self._leaning() > 0 else (end, start)

    def _leaning(self) -> float:
        """The cosine between the inward heading and the line's right-hand normal."""
        (x1, y1), (x2, y2) = self.points
        run, fall = x2 - x1, y2 - y1
        across, down = _HEADINGS[self.inward or ("down" if abs(run) >= abs(fall) else "right")]
        return (run * down - fall * across) / abs(complex(run, fall))


AnyZone = (
    Intrusion
    | NoHelmet
    | PersonDown
    | ClimbingOver
    | LineCrossing
    | ObjectInZone
    | ObjectMissing
    | TooClose
)
RULES: tuple[str, ...] = tuple(kind.model_fields["rule"].default for kind in get_args(AnyZone))


def _check_rule(given: object) -> object:
    if isinstance(given, dict) and (rule := given.get("rule")) not in RULES:
        if "rule" not in given:
            for key in get_close_matches("rule", given, n=1):
                raise UnknownKey(key, given[key], ["rule"])
            raise ValueError(f"needs the key 'rule'. {suggest('', RULES)}")
        raise KeyProblem("rule", problem=f"unknown rule. {suggest(str(rule), RULES)}")
    return given


Zone = Annotated[AnyZone, Field(discriminator="rule"), BeforeValidator(_check_rule)]
