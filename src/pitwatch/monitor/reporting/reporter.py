"""The publisher, the endpoint and the watchdog, started, changed and stopped together."""

from collections.abc import Callable

from pitwatch.errors import InputError
from pitwatch.monitor.reporting.endpoint import Endpoint
from pitwatch.monitor.reporting.publisher import Publisher
from pitwatch.monitor.reporting.state import BoxState, Outbox
from pitwatch.monitor.reporting.systemd import Watchdog
from pitwatch.monitor.site.records import Metrics, Mqtt


class Reporter:
    """Bad settings are refused when it is made. It says nothing until `start`."""

    def __init__(
        self,
        mqtt: Mqtt | None,
        metrics: Metrics | None,
        outbox: Outbox,
        state: Callable[[], BoxState],
    ) -> None:
        self._outbox, self._state = outbox, state
        self._publisher, self._endpoint = self._new_publisher(mqtt), self._new_endpoint(metrics)
        self._watchdog = Watchdog(lambda: state().alive)

    @property
    def broker_problem(self) -> str | None:
        publisher = self._publisher
        return publisher.problem if publisher else None

    def start(self) -> None:
        _hand_over(None, self._publisher)
        _hand_over(None, self._endpoint)
        self._watchdog.start()

    def reconfigure(self, mqtt: Mqtt | None, metrics: Metrics | None) -> None:
        """Changes nothing if it raises. A part whose settings are the same runs on."""
        publisher = self._new_publisher(mqtt)
        old = self._endpoint.settings if self._endpoint else None
        if metrics != old:
            if old and metrics and old.port == metrics.port:
                raise InputError("A new metrics host on the same port needs a restart.")
            endpoint = self._new_endpoint(metrics)
            _hand_over(self._endpoint, endpoint)
            self._endpoint = endpoint
        if mqtt != (self._publisher.settings if self._publisher else None):
            _hand_over(self._publisher, publisher)
            self._publisher = publisher

    def close(self) -> None:
        self._watchdog.close()
        _hand_over(self._publisher, None)
        _hand_over(self._endpoint, None)

    def _new_publisher(self, mqtt: Mqtt | None) -> Publisher | None:
        return Publisher(mqtt, self._outbox, self._state) if mqtt else None

    def _new_endpoint(self, metrics: Metrics | None) -> Endpoint | None:
        return Endpoint(metrics, self._state, self._broker_connected) if metrics else None

    def _broker_connected(self) -> bool | None:
        publisher = self._publisher
        return publisher.is_connected if publisher else None


def _hand_over(old: Publisher | Endpoint | None, new: Publisher | Endpoint | None) -> None:
    if old:
        old.close()
    if new:
        new.start()
