"""Takes events and packets from the monitor's threads, and never makes them wait for the disk."""

import itertools
import secrets
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import av

from pitwatch.monitor.events import Event, Severity, State
from pitwatch.monitor.records.faults import STORAGE_FAULT, StorageFaults
from pitwatch.monitor.records.journal import Journal
from pitwatch.monitor.records.media import Evidence, Media
from pitwatch.monitor.records.record import Kind, Record
from pitwatch.monitor.records.retention import Retention, media_name
from pitwatch.monitor.records.settings import Settings
from pitwatch.monitor.site.zones import RULES

MAX_DETAIL = 2000  # characters
MAX_DETECTIONS = 100
CLOSE_WITHIN = 10.0  # seconds for each thread, after which a hung disk is given up on


class Recorder:
    """`announce` is told of the store's own events, which it records by itself."""

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        clock: Callable[[], float],
        announce: Callable[[Event], None],
    ) -> None:
        self.counts: Counter[tuple[str, str, str]] = Counter()  # by rule, state, camera
        self._folder, self._clock, self._announce = folder.absolute(), clock, announce
        self._run_name, self._numbers = secrets.token_hex(8), itertools.count(1)
        self._faults = StorageFaults(self._tell)
        self.journal = Journal(self._folder, settings, self._faults, self._tell)
        self.media = Media(self._folder, clock, self._faults)
        self.retention = Retention(
            self._folder, lambda: self.settings.storage, self._faults, self.journal.is_open
        )
        self.media.keep_cameras(settings.cameras)
        for part in (self.journal, self.media, self.retention):
            part.start()

    @property
    def settings(self) -> Settings:
        return self.journal.settings

    @property
    def faults(self) -> tuple[str, ...]:
        stalled = "the disk does not answer, so events wait in memory"
        self._faults.set("stall", STORAGE_FAULT if self.journal.is_stalled else None, stalled)
        return self._faults.standing

    def reconfigure(self, settings: Settings) -> None:
        self.journal.settings = settings
        self.media.keep_cameras(settings.cameras)

    def close(self) -> None:
        self.media.close(CLOSE_WITHIN)
        self.retention.close(CLOSE_WITHIN)
        self.journal.close(CLOSE_WITHIN)  # last, as the others can still raise an alarm

    def add_packet(self, camera: str, packet: av.Packet[av.VideoStream], arrived: float) -> None:
        storage = self.settings.storage
        if storage.clip_before or storage.clip_after:
            self.media.add_packet(camera, packet, arrived, storage.clip_before)

    def record(self, event: Event, evidence: Evidence | None = None) -> Record:
        settings, now = self.settings, time.time()
        uid = f"{self._run_name}-{next(self._numbers)}"
        # A file name in an error message may hold bytes that are not UTF-8.
        detail = event.detail[:MAX_DETAIL].encode(errors="replace").decode()
        facts: dict[str, Any] = vars(event) | {"detail": detail}
        if evidence:
            facts |= self._gather(event, evidence, f"{media_name(now)}-{uid}")
        record = Record(
            **facts,
            uid=uid,
            wall_time=now,
            kind=_kind_of(event),
            standing=event.state == "raised",
            model_hash=settings.model_hash,
            site_hash=settings.site_hash,
        )
        self.counts[event.rule, event.state, event.camera or ""] += 1
        self.journal.add(record)
        return record

    def announce_and_record(self, event: Event) -> None:
        self._announce(event)
        self.record(event)

    def _gather(self, event: Event, evidence: Evidence, name: str) -> dict[str, Any]:
        stem, storage = self._folder / "media" / name, self.settings.storage
        found = evidence.detections[:MAX_DETECTIONS]
        columns = found.class_ids.tolist(), found.scores.tolist(), found.boxes.tolist()
        facts: dict[str, Any] = {
            "size": list(evidence.frame.size),
            "detections": [
                {
                    "class": evidence.classes[class_id],
                    "score": round(score, 3),
                    "box": [round(edge, 1) for edge in box],
                }
                for class_id, score, box in zip(*columns, strict=True)
            ],
        }
        if pictures := self.media.take_snapshot(stem, evidence):
            facts["snapshot"], facts["clean_frame"] = pictures
        span = event.time, storage.clip_before, storage.clip_after
        if any(span[1:]) and (clip := self.media.cut_clip(event.camera or "", stem, *span)):
            facts["clip"], facts["clip_offset"] = clip
        return facts

    def _tell(self, rule: str, state: State, severity: Severity, detail: str) -> None:
        event = Event(rule=rule, state=state, severity=severity, time=self._clock(), detail=detail)
        self.announce_and_record(event)


def _kind_of(event: Event) -> Kind:
    if event.state == "noted":
        return "note"
    if event.rule == "stop":
        return "stop"
    if event.rule == "bypass":
        return "bypass"
    return "alarm" if event.rule in RULES else "fault"
