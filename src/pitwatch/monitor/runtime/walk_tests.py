"""Keeps the frame in which each stop zone was walked, and has the engine find the walker again."""

import hashlib
import json
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from pitwatch.images import Image, size_of
from pitwatch.inference import Detector
from pitwatch.inference.lighting.choice import setting_for
from pitwatch.monitor.events import Event, Severity, State
from pitwatch.monitor.interlock.permit import Interlock
from pitwatch.monitor.interlock.places import Place, Proof
from pitwatch.monitor.rules import found_in
from pitwatch.monitor.runtime.state import Analysis, Clock, Emit, Setup
from pitwatch.monitor.runtime.walk_files import NoWalkError, WalkFiles, frame_name
from pitwatch.monitor.site import AnyZone
from pitwatch.video.frame import Frame
from pitwatch.video.sources import parse_source

RECHECK_EVERY = 60.0
RETRY_EVERY = 5.0  # after the engine or the disk has failed
# A walker who only just passed the threshold must not fail it on another processor's rounding.
LENIENCY = 0.8


def walk_setup(setup: Setup, place: Place) -> str | None:
    """A digest of all that a zone's walk test is good for, or None if its rule has none."""
    camera = setup.site.cameras[place.camera]
    zone = camera.zones[str(place.zone)]
    if not zone.is_stop_zone:
        return None
    # A camera with no fixed view to be known by is known by its address.
    source = None if camera.health.fixed_view else str(parse_source(camera.source))
    shape = zone.model_dump(mode="json", include={"points", "classes", "judge_by"})
    facts = [setup.model_hash, setup.detector.conf, setup.detector.size, shape, source]
    facts.append(str(setting_for(setup.detector.info, camera.lighting_asked)))
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


@dataclass(eq=False)
class _Walk:
    place: Place
    zone: AnyZone
    setup: str
    loaded: bool = False
    image: Image | None = None
    saved: bool = True
    saver: threading.Thread = field(default_factory=threading.Thread)
    void: bool = False
    proof: Proof = "unwalked"
    offered: Analysis | None = None
    due: float = -inf


class WalkTests:
    """Call it with `lock` held. Its own thread lets go of that to use the engine or the disk."""

    def __init__(
        self, folder: Path, interlock: Interlock, lock: threading.RLock, clock: Clock, emit: Emit
    ) -> None:
        self._files = WalkFiles(folder)
        self._interlock, self._clock, self._emit = interlock, clock, emit
        self._changed = threading.Condition(lock)
        self._walks: dict[Place, _Walk] = {}
        self._detector: Detector
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="walk tests", daemon=True)

    def configure(self, setup: Setup, setups: Mapping[Place, str | None]) -> None:
        self._detector = setup.detector.with_settings(conf=setup.detector.conf * LENIENCY)
        for walk in list(self._walks.values()):
            if setups.get(walk.place) != walk.setup:
                self._drop(walk)
        for place, digest in setups.items():
            if digest:
                zone = setup.site.cameras[place.camera].zones[str(place.zone)]
                # A reload may bring a new engine, so even a kept walk is checked at once.
                self._walks.setdefault(place, _Walk(place, zone, digest)).due = -inf
        self._changed.notify()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Call it outside the lock."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
            savers = [walk.saver for walk in self._walks.values()]
        for thread in (self._thread, *savers):
            if thread.is_alive():
                thread.join(2)  # the engine or the disk may have hung

    def offer(self, place: Place, analysis: Analysis) -> None:
        """A frame from a healthy camera with someone in the zone."""
        walk = self._walks.get(place)
        if walk and walk.proof in ("unwalked", "blind"):
            walk.offered, walk.due = analysis, -inf
            self._changed.notify()

    def forget(self, camera: str, why: str) -> None:
        """Void a camera's walk tests. Call it outside the lock."""
        with self._changed:
            for walk in [walk for walk in self._walks.values() if walk.place.camera == camera]:
                self._drop(walk)
                walk.void = True
                self._ask_for_walk(walk, why)
                self._walks[walk.place] = _Walk(walk.place, walk.zone, walk.setup, loaded=True)
                self._interlock.proved(walk.place, walk.setup, "unwalked", self._clock())
        self._files.remove(camera)

    def _drop(self, walk: _Walk) -> None:
        del self._walks[walk.place]
        if walk.proof == "blind":
            self._note(walk, "blind_engine", "cleared", "info", "the walk test is void")

    def _is_current(self, walk: _Walk) -> bool:
        return self._walks.get(walk.place) is walk and not self._stopping

    def _run(self) -> None:
        while walk := self._next_due():
            if not walk.loaded:
                self._load(walk)
            self._check(walk)
            if walk.image is not None and not walk.saved and not walk.saver.is_alive():
                # Apart, or a stalled disk would hold up the checks that keep every permit.
                walk.saver = threading.Thread(
                    None, self._save, "walk test's file", (walk, walk.image), daemon=True
                )
                walk.saver.start()

    def _next_due(self) -> _Walk | None:
        with self._changed:
            while not self._stopping:
                now = self._clock()
                # Frames on offer come ten a second, and must not hold up a check that is due.
                due = [walk for walk in self._walks.values() if walk.due <= now]
                if due:
                    walk = min(due, key=lambda walk: walk.image is None)
                    walk.due = now + RECHECK_EVERY
                    return walk
                soonest = min((walk.due for walk in self._walks.values()), default=inf)
                self._changed.wait(min(soonest - now, RECHECK_EVERY))
        return None

    def _load(self, walk: _Walk) -> None:
        walk.loaded = True
        try:
            walk.image = self._files.load(walk.place, walk.setup)
        except NoWalkError as error:
            self._ask_for_walk(walk, str(error))
        else:
            self._conclude(walk, "unchecked")

    def _ask_for_walk(self, walk: _Walk, why: str) -> None:
        detail = f"{why}, so there is no permit until someone has walked through the zone"
        self._note(walk, "walk_test_needed", "noted", "warning", detail)

    def _check(self, walk: _Walk) -> None:
        with self._changed:
            offered, walk.offered = walk.offered, None
        if walk.image is not None and self._finds_walker(walk, walk.image):
            self._conclude(walk, "proved")
        elif offered and self._finds_walker(walk, image := self._as_kept(offered)):
            walk.image, walk.saved = image, False
            self._conclude(walk, "proved", walked_in=offered.frame)
        elif walk.image is not None:
            self._conclude(walk, "blind")

    def _as_kept(self, analysis: Analysis) -> Image:
        """Just as the engine sees it."""
        picture = analysis.enhance(analysis.frame) if analysis.enhance else analysis.frame
        return picture.pixels(self._detector.letterbox(picture.size).scaled)

    def _finds_walker(self, walk: _Walk, image: Image) -> bool:
        detector, size = self._detector, size_of(image)
        try:
            detector.warm_up(size)  # so that the check runs the very program that the camera does
            return len(found_in(walk.zone, detector.classes, size, detector(image))) > 0
        except Exception:  # an engine that raises sees nobody
            return False

    def _conclude(self, walk: _Walk, proof: Proof, walked_in: Frame | None = None) -> None:
        with self._changed:
            if not self._is_current(walk):
                return
            if walked_in:
                detail = f"someone was detected in the zone: see {frame_name(walk.place)}"
                self._note(walk, "walk_test", "noted", "info", detail, walked_in.index)
            if proof == "blind" and walk.proof != "blind":
                detail = "the engine finds nobody in the walk test's frame"
                self._note(walk, "blind_engine", "raised", "critical", detail)
            elif proof != "blind" and walk.proof == "blind":
                self._note(walk, "blind_engine", "cleared", "info", "")
            walk.proof = proof
            if proof == "blind":
                walk.due = min(walk.due, self._clock() + RETRY_EVERY)
            self._interlock.proved(walk.place, walk.setup, proof, self._clock())

    def _save(self, walk: _Walk, image: Image) -> None:
        """Until the disk takes it, the walk test holds from memory."""
        written = self._files.save(walk.place, walk.setup, image)
        with self._changed:
            walk.saved = written and walk.image is image
            if not walk.saved:
                walk.due = min(walk.due, self._clock() + RETRY_EVERY)
                self._changed.notify()
        if walk.void:  # while it was being written
            self._files.remove(walk.place.camera)

    def _note(
        self,
        walk: _Walk,
        rule: str,
        state: State,
        severity: Severity,
        detail: str,
        frame: int | None = None,
    ) -> None:
        camera, zone = walk.place
        self._emit(
            Event(
                rule=rule,
                state=state,
                severity=severity,
                time=self._clock(),
                camera=camera,
                zone=zone,
                frame=frame,
                detail=detail,
            )
        )
