"""The faults of a camera's analysis, as distinct from those of its picture."""

from collections.abc import Iterable

from pitwatch.monitor.events import Event, State

CLEAR_AFTER = 2.0  # seconds of good work, so that a camera on the edge does not flicker
FIRST_ANALYSIS_WITHIN = 30.0  # the model is compiled for the camera's size first


def fault_event(camera: str, fault: str, state: State, time: float, detail: str = "") -> Event:
    return Event(
        rule=fault, state=state, severity="critical", time=time, camera=camera, detail=detail
    )


def close_faults(camera: str, faults: Iterable[str], time: float, reason: str) -> list[Event]:
    return [fault_event(camera, fault, "cleared", time, reason) for fault in sorted(faults)]


class AnalysisFaults:
    """`slow`: frames have waited past the deadline. `detector`: the analysis of one failed."""

    def __init__(self, camera: str, deadline: float) -> None:
        self.deadline = deadline
        self._camera = camera
        self._last_seen: dict[str, float] = {}  # of each standing fault
        self._newest_offered = float("-inf")
        self._owed_since: float | None = None
        self._has_analysed = False

    @property
    def standing(self) -> frozenset[str]:
        return frozenset(self._last_seen)

    def offered(self, arrived: float) -> None:
        self._newest_offered = arrived
        if self._owed_since is None:
            self._owed_since = arrived

    def withdrawn(self) -> None:
        """What was offered will never be analysed, because the camera has gone."""
        self._owed_since = None

    def analysed(self, arrived: float, now: float) -> list[Event]:
        events = self.tick(now)
        self._has_analysed = True
        self._owed_since = arrived if self._newest_offered > arrived else None
        over = [fault for fault, last in self._last_seen.items() if now - last >= CLEAR_AFTER]
        for fault in over:
            del self._last_seen[fault]
        return events + close_faults(self._camera, over, now, "")

    def failed(self, reason: str, now: float) -> list[Event]:
        self._owed_since = None
        return self._note("detector", now, reason)

    def tick(self, now: float) -> list[Event]:
        allowed = self.deadline if self._has_analysed else FIRST_ANALYSIS_WITHIN
        if self._owed_since is None or now - self._owed_since <= allowed:
            return []
        reason = f"no frame analysed within {allowed:g} s: the box is overloaded or has hung"
        return self._note("slow", now, reason)

    def _note(self, fault: str, now: float, reason: str) -> list[Event]:
        is_new = fault not in self._last_seen
        self._last_seen[fault] = now
        return [fault_event(self._camera, fault, "raised", now, reason)] if is_new else []
