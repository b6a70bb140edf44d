"""An event as it is kept: with its wall time, its evidence, and its mark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

from pitwatch.monitor.events import Event
from pitwatch.monitor.records.times import iso_time

Kind = Literal["alarm", "fault", "stop", "bypass", "note"]
MarkKind = Literal["false", "missed"]

MEDIA_FIELDS = ("snapshot", "clean_frame", "clip")

_PATH_DEPTH = 3  # media/HOUR/FILE


@dataclass(frozen=True, kw_only=True)
class Record(Event):
    id: int = 0  # counts up by one within a store
    uid: str  # unique among all boxes and stores
    wall_time: float
    kind: Kind
    model_hash: str
    site_hash: str
    detections: Sequence[Mapping[str, Any]] = ()
    size: Sequence[int] | None = None  # of the frame that the boxes are in
    snapshot: Path | None = None
    clean_frame: Path | None = None
    clip: Path | None = None
    clip_offset: float | None = None
    duration: float | None = None
    standing: bool = False
    mark: MarkKind | None = None
    marked_by: str | None = None

    def to_json(self) -> dict[str, Any]:
        values = dict.fromkeys(("id", "uid", "wall_time", "kind"))
        values |= {field.name: getattr(self, field.name) for field in fields(self)}
        return values | {
            "wall_time": iso_time(self.wall_time),
            "time": round(self.time, 3),
            "duration": self.duration and round(self.duration, 3),
            **{name: stored_path(getattr(self, name)) for name in MEDIA_FIELDS},
        }


def stored_path(path: Path | None) -> str | None:
    """A media file's path within the state folder, which may be moved or copied."""
    return "/".join(path.parts[-_PATH_DEPTH:]) if path else None


def cause_of(event: Event) -> str:
    """What a `raised` event shares with the `cleared` one that ends it."""
    place = [event.machine] if event.machine else [event.camera or "", event.zone or ""]
    return "\n".join([event.rule, *place])  # names are printable
