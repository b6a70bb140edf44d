"""Wires the event store and the reporting to the monitor. Neither can hold up a camera."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import av

from pitwatch.boxes import Detections
from pitwatch.monitor.events import Event
from pitwatch.monitor.records import History, Record, iso_time
from pitwatch.monitor.records.desk import Desk
from pitwatch.monitor.records.media import Evidence
from pitwatch.monitor.records.recorder import Recorder
from pitwatch.monitor.records.settings import Settings
from pitwatch.monitor.reporting import BoxState, CameraState, MachineState, StandingAlarm
from pitwatch.monitor.reporting.reporter import Reporter
from pitwatch.monitor.reporting.state import StoreState
from pitwatch.monitor.runtime.annotate import annotate
from pitwatch.monitor.runtime.camera_watch import CameraWatch
from pitwatch.monitor.runtime.state import Analysis, Clock, Emit, Setup

# These name a camera, but are about an earlier event, which has the pictures.
_ANSWERS = frozenset({"acknowledged", "shelved", "unshelved"})


class Books:
    """`announce` is told of the store's own events; `status` is the monitor's snapshot."""

    def __init__(
        self, setup: Setup, clock: Clock, announce: Emit, status: Callable[[], Mapping[str, Any]]
    ) -> None:
        site = setup.site
        assert site.state, "only a site file has records"
        self.link: str | None = None  # to this box's page, for a hub
        self._status = status
        self._alarms: dict[tuple[str | None, str | None], Record] = {}  # by camera and zone
        self._recorder = Recorder(site.state, _settings(setup), clock, announce)
        self.history = History(site.state)
        self.desk = Desk(site.state, clock, self._recorder.announce_and_record)
        try:
            self._reporter = Reporter(site.mqtt, site.metrics, self._recorder.journal, self._state)
        except BaseException:
            self._recorder.close()
            raise

    @property
    def faults(self) -> tuple[str, ...]:
        return self._recorder.faults

    @property
    def broker_problem(self) -> str | None:
        return self._reporter.broker_problem

    def ready(self) -> None:
        self._reporter.start()

    def record(self, event: Event, watch: CameraWatch | None) -> None:
        evidence = _evidence(event, watch) if watch and event.rule not in _ANSWERS else None
        record = self._recorder.record(event, evidence)
        if record.kind == "alarm" and record.standing:
            self._alarms[event.camera, event.zone] = record
        elif record.kind == "alarm":
            self._alarms.pop((event.camera, event.zone), None)

    def add_packet(self, camera: str, packet: av.Packet[av.VideoStream], time: float) -> None:
        self._recorder.add_packet(camera, packet, time)

    def reconfigure(self, setup: Setup) -> None:
        """Changes nothing if it raises."""
        self._reporter.reconfigure(setup.site.mqtt, setup.site.metrics)
        self._recorder.reconfigure(_settings(setup))

    def close(self) -> None:
        """The store is last, so that it notes how far the broker got."""
        self._reporter.close()
        self._recorder.close()

    def _state(self) -> BoxState:
        status, alarms = self._status(), self._alarms.copy().values()
        cameras = {
            name: CameraState(
                healthy=camera["healthy"],
                faults=tuple(camera["faults"]),
                alarms=tuple(_standing(alarm) for alarm in alarms if alarm.camera == name),
                frames_received=camera["frames_received"],
                frames_analysed=camera["frames_analysed"],
                delay=camera["delay"],
                age=camera["age"],
            )
            for name, camera in status["cameras"].items()
        }
        return BoxState(
            alive=status["alive"],
            cameras=cameras,
            machines={name: _machine_state(one) for name, one in status["machines"].items()},
            faults=self.faults,
            link=self.link,
            model_hash=status["model_hash"],
            site_hash=status["site_hash"],
            store=_store_state(self._recorder),
        )


def _settings(setup: Setup) -> Settings:
    return Settings(
        storage=setup.site.storage,
        model_hash=setup.model_hash,
        site_hash=setup.site_hash,
        cameras=tuple(setup.site.cameras),
        machines=tuple(setup.site.machines),
        sending=setup.site.mqtt is not None,
    )


def _standing(alarm: Record) -> StandingAlarm:
    since = iso_time(alarm.wall_time)
    return StandingAlarm(alarm.rule, alarm.zone, alarm.severity, alarm.detail, since)


def _machine_state(status: Mapping[str, Any]) -> MachineState:
    reasons = dict.fromkeys(filter(None, [status["stopped_by"], *status["obstacles"]]))
    return MachineState(
        permit=status["permit"],
        connected=status["connected"],
        reasons=() if status["permit"] else tuple(reasons),
        bypassed=bool(status["bypasses"]),
    )


def _store_state(recorder: Recorder) -> StoreState:
    return StoreState(
        events=dict(recorder.counts),
        unsaved=recorder.journal.unsaved,
        unsent=recorder.journal.unsent,
        events_dropped=recorder.journal.dropped,
        media_dropped=recorder.media.dropped,
        media_bytes=recorder.retention.media_bytes,
        free_bytes=recorder.retention.free_bytes,
    )


def _evidence(event: Event, watch: CameraWatch) -> Evidence | None:
    """The frame that was judged or, for a fault of the camera, the last that it sent."""
    analysis, newest = watch.state.analysis, watch.newest_frame
    if newest and not (analysis and event.zone):
        analysis = Analysis(newest, event.time, Detections.empty(), watch.analyser.rules.states)
    if not analysis:
        return None
    classes = watch.analyser.detector.classes
    draw = partial(annotate, analysis, watch.camera, classes)
    return Evidence(analysis.frame, analysis.detections, classes, draw)
