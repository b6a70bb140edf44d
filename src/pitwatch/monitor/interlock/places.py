"""The cameras and zones that guard a machine, and what is known of each."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import inf
from typing import Literal, NamedTuple

PROVED_FOR = 70.0  # the walk test's frame is detected again every minute

# "unchecked" has a walk test whose frame this engine has not detected yet.
Proof = Literal["unwalked", "unchecked", "blind", "proved"]


class Place(NamedTuple):
    """One zone of a camera or, with no zone, the whole camera."""

    camera: str
    zone: str | None = None

    def __str__(self) -> str:
        camera = f"camera {self.camera}"
        return camera if self.zone is None else f"zone {self.zone} of {camera}"


class Plan(NamedTuple):
    """What guards what."""

    machines: Mapping[str, Collection[Place]]  # the zones that stop each
    # For each zone, all that its walk test is good for. None for a rule that has no walk test.
    setups: Mapping[Place, str | None]
    deadlines: Mapping[str, float]  # for each camera: how long after arrival a frame is fresh


class Sighting(NamedTuple):
    """A stop zone after one frame, whether or not its alarm is armed."""

    occupied: bool  # stays true while someone is hidden for a moment
    seen: bool  # in this very frame


class Cause(NamedTuple):
    """One reason for a machine to have no permit."""

    text: str
    place: Place | None = None


@dataclass
class CameraRecord:
    deadline: float = 0
    faults: frozenset[str] = frozenset()
    ready: bool = False
    arrival: float = -inf  # of the last frame that was analysed

    @property
    def healthy(self) -> bool:
        return self.ready and not self.faults

    def is_fresh(self, now: float) -> bool:
        return now - self.arrival <= self.deadline

    def trouble(self, now: float) -> str | None:
        if self.faults:
            return f"has a fault ({', '.join(sorted(self.faults))})"
        if not self.ready:
            return "is not ready yet"
        return None if self.is_fresh(now) else "has no fresh analysis"


@dataclass
class ZoneRecord:
    setup: str | None
    proof: Proof = "unwalked"
    proof_time: float = -inf
    occupied: bool = False
    clear_since: float | None = None  # the first of an unbroken run of trusted, empty frames

    def doubt(self, now: float) -> str | None:
        """Why an empty zone cannot be believed."""
        if self.setup is None:
            return None
        if self.proof == "unwalked":
            return "needs a walk test (someone must be detected in it once)"
        if self.proof == "blind":
            return "is unguarded, as the engine finds nobody in its walk test's frame"
        if self.proof == "unchecked" or now - self.proof_time > PROVED_FOR:
            return "waits for its walk test's frame to be detected again"
        return None

    def trouble(self, now: float) -> str | None:
        return "is occupied" if self.occupied else self.doubt(now)
