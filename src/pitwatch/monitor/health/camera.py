"""One camera's health: all of its checks, and the events that they give."""

from pitwatch.monitor.events import Event, State
from pitwatch.monitor.health.delivery import Delivery
from pitwatch.monitor.health.freeze import Freeze
from pitwatch.monitor.health.loops import Loops
from pitwatch.monitor.health.motion import ChangingRegion
from pitwatch.monitor.health.sight import Sight
from pitwatch.monitor.health.thumbnails import THUMBNAIL, sample_pixels
from pitwatch.monitor.health.view import View
from pitwatch.monitor.site.health import Health
from pitwatch.video.frame import Frame


class CameraHealth:
    """Raises and clears one camera's faults. Not thread-safe.

    Times are seconds on the monotonic clock. For a file, give `live=False` and each frame's own
    time: it is then never offline or late. `view` and `was_late` are what an earlier run left.
    """

    def __init__(
        self,
        camera: str,
        settings: Health,
        live: bool = True,
        view: View | None = None,
        was_late: bool = False,
    ) -> None:
        self._camera = camera
        self._live = live
        self._delivery = Delivery(settings, was_late)
        self._sight = Sight(settings.fixed_view, view)
        self._region = ChangingRegion(settings.must_change) if settings.must_change else None
        self._freeze = Freeze()
        self._loops = Loops()
        self._faults: frozenset[str] = frozenset()
        self._asks_for_check = False
        self._previous_time: float | None = None
        self._picture_clock = 0.0
        self._longest_step = settings.offline_after

    @property
    def faults(self) -> frozenset[str]:
        return self._faults

    @property
    def ready(self) -> bool:
        """Whether it has seen enough to vouch for the camera: no faults yet is not the same."""
        return self._sight.ready and (self._region is None or self._region.seen_changing)

    @property
    def healthy(self) -> bool:
        return self.ready and not self._faults

    @property
    def is_behind(self) -> bool:
        return self._delivery.is_behind

    @property
    def view(self) -> View | None:
        """The reference to keep across restarts. It is a new object whenever it has changed."""
        return self._sight.view

    def observe(self, frame: Frame, now: float) -> list[Event]:
        """Take every decoded frame, in order. `now` is when it arrived."""
        if self._live:
            self._delivery.observe(frame.time, now)
        clock = self._advance_picture_clock(now)
        picture = frame.thumbnail(THUMBNAIL)[0].copy()  # so that keeping it keeps no colour
        self._sight.observe(picture, frame.size, clock)
        self._loops.observe(picture, frame.is_keyframe, clock)
        if self._region:
            self._region.observe(picture, clock)
        else:
            self._freeze.observe(picture, sample_pixels(frame), frame.is_keyframe, clock)
        return self._changes(now, frame.index) + self._request_for_check(now)

    def tick(self, now: float) -> list[Event]:
        """Call every 0.1 s or so, whether or not frames arrive."""
        if self._live:
            self._delivery.tick(now)
        return self._changes(now)

    def disconnected(self, now: float, reason: str) -> list[Event]:
        """The camera is known to be offline. `reason` is published, so it must hold no password."""
        if self._live:
            self._delivery.disconnected(reason)
        return self._changes(now)

    def reconnected(self, stay_late: bool = False) -> None:
        """Call before the first frame of each connection. It may now be another camera."""
        self._delivery.reconnected(stay_late)
        self._asks_for_check = stay_late
        self._freeze.restart()
        self._sight.restart()

    def accept_view(self, now: float) -> list[Event]:
        """The camera was aimed anew on purpose: its next good picture becomes the reference."""
        self._sight.forget_view()
        return self._changes(now)

    def accept_timing(self, now: float) -> list[Event]:
        self._delivery.accept()
        return self._changes(now)

    def _request_for_check(self, now: float) -> list[Event]:
        """Once for each connection on which `late` cannot clear by itself."""
        asks, self._asks_for_check = self._asks_for_check, False
        if not (asks and (detail := self._delivery.late)):
            return []
        return [
            Event(
                rule="timing_in_doubt",
                state="noted",
                severity="warning",
                time=now,
                camera=self._camera,
                detail=detail,
            )
        ]

    def _advance_picture_clock(self, now: float) -> float:
        """A clock that stands still during an outage, which is no evidence about the picture."""
        step = 0.0 if self._previous_time is None else max(0.0, now - self._previous_time)
        self._previous_time = now
        self._picture_clock += min(step, self._longest_step) if self._live else step
        return self._picture_clock

    def _changes(self, now: float, frame: int | None = None) -> list[Event]:
        reasons = {"offline": self._delivery.offline, "late": self._delivery.late}
        reasons |= self._sight.faults | self._repetition()
        standing = {fault: reason for fault, reason in reasons.items() if reason}
        changes: list[tuple[str, State]] = [
            *((fault, "raised") for fault in standing if fault not in self._faults),
            *((fault, "cleared") for fault in sorted(self._faults - standing.keys())),
        ]
        self._faults = frozenset(standing)
        return [
            Event(
                rule=fault,
                state=state,
                severity="critical",
                time=now,
                camera=self._camera,
                frame=frame,
                detail=standing.get(fault, ""),
            )
            for fault, state in changes
        ]

    def _repetition(self) -> dict[str, str | None]:
        """Frozen or looping, under whichever name came first. A covered lens is still as well."""
        reasons = {"frozen": (self._region or self._freeze).fault, "looping": self._loops.fault}
        found = [fault for fault, reason in reasons.items() if reason]
        standing = [fault for fault in reasons if fault in self._faults]
        if not found or (self._sight.obscured and not standing):
            return {}
        return {(standing or found)[0]: reasons[found[0]]}
