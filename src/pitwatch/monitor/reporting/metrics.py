"""The box's state as Prometheus metrics. They are made when asked for, and cost nothing between."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from pitwatch.monitor.reporting.state import BoxState

_Samples = Iterable[tuple[Sequence[str], float | None]]  # label values, and the value if known

# The attribute of the state, the metric's name, and its help.
_CAMERA = (
    ("healthy", "camera_healthy", "1 if it shows a good picture and has no fault"),
    ("frames_received", "camera_frames_received_total", "Frames decoded"),
    ("frames_analysed", "camera_frames_analysed_total", "Frames analysed"),
    ("delay", "camera_delay_seconds", "From the last analysed frame's arrival to its verdict"),
    ("age", "camera_age_seconds", "Since the last analysed frame arrived"),
)
_MACHINE = (
    ("permit", "machine_permit", "1 if it may run"),
    ("connected", "machine_connected", "1 if its PLC answers"),
    ("bypassed", "machine_bypassed", "1 if one of its guards is bypassed"),
)
_STORE = (
    ("unsaved", "events_unsaved", "Events that wait in memory for the disk"),
    ("unsent", "events_unsent", "Events that wait for the broker"),
    ("events_dropped", "events_dropped_total", "Events lost because too many waited for the disk"),
    ("media_dropped", "media_dropped_total", "Snapshots and clips that were not saved"),
    ("media_bytes", "media_bytes", "Size of the snapshots and clips"),
    ("free_bytes", "disk_free_bytes", "Free space on the state folder's disk"),
)


def metrics(state: BoxState, broker_connected: bool | None) -> Iterator[Metric]:
    """`broker_connected` is None with no broker."""
    cameras, machines = state.cameras.items(), state.machines.items()
    hashes = [((state.model_hash, state.site_hash), 1)]
    yield _family("info", "What is running", ("model_hash", "site_hash"), hashes)
    yield _family("alive", "1 if the monitor's threads turn", (), [((), state.alive)])
    yield _family("healthy", "1 if /health finds no problem", (), [((), not state.problems)])
    yield _family("mqtt_connected", "1 if the broker takes messages", (), [((), broker_connected)])
    for key, name, about in _CAMERA:
        yield _family(name, about, ["camera"], (([n], getattr(one, key)) for n, one in cameras))
    faults = (((name, fault), 1) for name, camera in cameras for fault in camera.faults)
    yield _family("camera_fault", "1 while the fault stands", ("camera", "fault"), faults)
    alarms = Counter(
        (n, a.zone or "", a.rule, a.severity) for n, one in cameras for a in one.alarms
    )
    labels = ("camera", "zone", "rule", "severity")
    yield _family("alarm", "1 while the alarm stands", labels, alarms.items())
    for key, name, about in _MACHINE:
        yield _family(name, about, ["machine"], (([n], getattr(one, key)) for n, one in machines))
    events = state.store.events.items()
    yield _family("events_total", "Events since the start", ("rule", "state", "camera"), events)
    faults_of_store = (([fault], 1) for fault in state.faults)
    yield _family("storage_fault", "1 while the fault stands", ["fault"], faults_of_store)
    for key, name, about in _STORE:
        yield _family(name, about, (), [((), getattr(state.store, key))])


def _family(name: str, about: str, labels: Sequence[str], samples: _Samples) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"pitwatch_{name}", about, labels=labels)
    for values, value in samples:
        if value is not None:
            family.add_metric(values, float(value))
    return family
