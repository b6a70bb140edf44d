"""Wires the event store and the reporting to the monitor. Neither can hold up a camera."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import av

from pitwatch.boxes import Detections
from pitwatch.monitor.events import Event
from pitwatch.monitor.records import Evidence, Provenance, Recorder
from pitwatch.monitor.reporting import BoxState, CameraState, MachineState, Reporter
from pitwatch.monitor.runtime.annotate import annotate
from pitwatch.monitor.runtime.camera_watch import CameraWatch
from pitwatch.monitor.runtime.state import Analysis, Clock, Emit, Setup


class Books:
    """`announce` is told of the store's own alarms; `status` is the monitor's snapshot."""

    def __init__(
        self, setup: Setup, clock: Clock, announce: Emit, status: Callable[[], Mapping[str, Any]]
    ) -> None:
        site = setup.site
        assert site.state, "only a site file has records"
        assert site.origin.path
        self._status = status
        self._alarms: dict[tuple[str | None, str], Event] = {}  # that stand, by camera and zone
        self._recorder = Recorder(
            site.state,
            site.storage,
            _provenance(setup),
            sending=site.mqtt is not None,
            clock=clock,
            announce=announce,
        )
        try:
            self._reporter = Reporter(
                site.mqtt, site.metrics, site.origin.path.parent, self._recorder.outbox, self._state
            )
        except BaseException:
            self._recorder.close()
            raise

    @property
    def faults(self) -> tuple[str, ...]:
        return self._recorder.faults

    def ready(self) -> None:
        self._reporter.ready()

    def record(self, event: Event, watch: CameraWatch | None) -> None:
        if event.zone and not event.machine:
            if event.state == "raised":
                self._alarms[event.camera, event.zone] = event
            elif event.state == "cleared":
                self._alarms.pop((event.camera, event.zone), None)
        self._recorder.record(event, _evidence(event, watch) if watch else None)

    def add_packet(self, camera: str, packet: "av.Packet[av.VideoStream]", time: float) -> None:
        self._recorder.add_packet(camera, packet, time)

    def reconfigure(self, setup: Setup) -> None:
        """Changes nothing if it raises."""
        site = setup.site
        self._reporter.reconfigure(site.mqtt, site.metrics)
        self._recorder.reconfigure(site.storage, _provenance(setup), site.mqtt is not None)

    def close(self) -> None:
        self._recorder.close()
        self._reporter.close()

    def _state(self) -> BoxState:
        status, alarms = self._status(), self._alarms.copy().values()
        cameras = {
            name: CameraState(
                faults=tuple(camera["faults"]),
                alarms=tuple(alarm for alarm in alarms if alarm.camera == name),
                frames_received=camera["frames_received"],
                frames_analysed=camera["frames_analysed"],
                delay=camera["delay"],
                age=camera["age"],
            )
            for name, camera in status["cameras"].items()
        }
        machines = {name: _machine_state(machine) for name, machine in status["machines"].items()}
        return BoxState(status["alive"], cameras, machines, self.faults, self._recorder.counts)


def _provenance(setup: Setup) -> Provenance:
    return Provenance(setup.model_hash, setup.site_hash)


def _machine_state(status: Mapping[str, Any]) -> MachineState:
    reasons = dict.fromkeys(filter(None, [status["stopped_by"], *status["obstacles"]]))
    return MachineState(
        permit=status["permit"],
        connected=status["connected"],
        reasons=() if status["permit"] else tuple(reasons),
        bypassed=bool(status["bypasses"]),
    )


def _evidence(event: Event, watch: CameraWatch) -> Evidence | None:
    """The frame that was judged or, for a fault of the camera, the last that it sent."""
    analysis, newest = watch.state.analysis, watch.newest_frame
    if newest and not (analysis and (event.zone or event.machine)):
        analysis = Analysis(newest, event.time, Detections.empty(), watch.analyser.rules.states)
    if not analysis:
        return None
    classes = watch.analyser.detector.classes
    draw = partial(annotate, analysis, watch.camera, classes)
    return Evidence(analysis.frame, analysis.detections, classes, draw)
