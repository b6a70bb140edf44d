"""The thread that keeps the broker told: events from the outbox, and retained state."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing

from pitwatch.monitor.records import iso_time
from pitwatch.monitor.reporting import messages
from pitwatch.monitor.reporting.client import make_client
from pitwatch.monitor.reporting.messages import INTERVAL, Payload
from pitwatch.monitor.reporting.session import BrokerError, Message, Session
from pitwatch.monitor.reporting.state import BoxState, Outbox
from pitwatch.monitor.reporting.topics import topic
from pitwatch.monitor.site.records import Mqtt

FIRST_RETRY, LONGEST_RETRY = 0.25, 5.0  # seconds
IDLE = 0.05  # between looks at the outbox
STATE_EVERY = 0.5  # and at the state, when no event prompts one
PERMIT_EXPIRES = 6 * INTERVAL  # a dead box must not leave `permit: true` behind for ever
BATCH = 100
FLUSH_WITHIN = 3.0  # what is left at the end waits on the disk

log = logging.getLogger(__name__)


class Publisher:
    def __init__(self, settings: Mqtt, outbox: Outbox, state: Callable[[], BoxState]) -> None:
        make_client(settings, "")  # refuses a bad certificate now, and not on the thread
        self.settings = settings
        self.is_connected = False
        self.problem: str | None = None
        self._outbox, self._state = outbox, state
        self._published: dict[str, Payload] = {}
        self._looked_at = self._repeated_at = 0.0
        self._stopping = threading.Event()
        self._given_up = False
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(0.2 if self.problem else FLUSH_WITHIN + 2)
        self._given_up = True

    def _run(self) -> None:
        pause = FIRST_RETRY
        while True:
            began = time.monotonic()
            try:
                self._converse()
                return
            except Exception as error:  # nothing may end the reporting for good
                self._note_problem(error)
            finally:
                self.is_connected = False
            if time.monotonic() - began > LONGEST_RETRY:
                pause = FIRST_RETRY
            if self._stopping.wait(pause):
                return
            pause = min(2 * pause, LONGEST_RETRY)

    def _converse(self) -> None:
        with closing(Session(self.settings, self._offline("lost"))) as session:
            session.connect(f"{self._topic(group)}/+" for group in ("cameras", "machines"))
            self._published, self._looked_at = {}, 0.0
            while not self._stopping.is_set():
                if not self._exchange(session):
                    session.turn(IDLE)
            if not self._given_up:
                self._finish(session)
            session.leave()

    def _exchange(self, session: Session) -> bool:
        """Whether there were events to send. State goes first, so a backlog does not delay it."""
        events = self._outbox.next_unsent(BATCH)
        if events or time.monotonic() - self._looked_at >= STATE_EVERY:
            self._send_state(session)
        if events:
            common, where = messages.envelope(self.settings), self._topic("events")
            session.send([Message(where, common | event.to_json()) for event in events])
            if not self._given_up:  # or a new broker would be owed less than it is
                self._outbox.mark_sent(events[-1].id)
        if self.problem:
            log.info("The MQTT broker %s is back.", self.settings.host)
        self.is_connected, self.problem = True, None
        return bool(events)

    def _send_state(self, session: Session) -> None:
        now = self._looked_at = time.monotonic()
        current = messages.state_messages(self.settings, self._state())
        repeats = now - self._repeated_at >= INTERVAL
        gone = (session.retained | self._published.keys()) - current.keys()
        session.retained.clear()
        outgoing = [Message(name, None, retain=True) for name in sorted(gone)]
        for name, payload in current.items():
            if payload != self._published.get(name) or (repeats and "camera" not in payload):
                expires = PERMIT_EXPIRES if payload.get("permit") else None
                outgoing.append(Message(name, _stamped(payload), True, expires))
        session.send(outgoing)
        self._published = current
        if repeats:
            self._repeated_at = now

    def _finish(self, session: Session) -> None:
        deadline = time.monotonic() + FLUSH_WITHIN
        while time.monotonic() < deadline:
            more_to_come = self._outbox.unsaved
            if not self._exchange(session):
                if not more_to_come:
                    break
                session.turn(IDLE)
        self._send_state(session)
        session.send([self._offline("stopped")])

    def _offline(self, reason: str) -> Message:
        status = messages.offline_status(self.settings, self._state(), reason)
        return Message(messages.status_topic(self.settings), _stamped(status), True)

    def _topic(self, level: str) -> str:
        return topic(self.settings.prefix, self.settings.box, level)

    def _note_problem(self, error: Exception) -> None:
        known = isinstance(error, BrokerError | OSError)
        reason = (getattr(error, "strerror", None) or str(error)) if known else repr(error)
        where = f"{self.settings.host}:{self.settings.broker_port}"
        problem = f"Cannot report to the MQTT broker {where}: {reason.rstrip('.')}."
        is_news, self.problem = problem != self.problem, problem
        if is_news:
            log.warning("%s Events wait on the disk, and watching goes on.", problem)


def _stamped(payload: Payload) -> Payload:
    return payload | {"wall_time": iso_time(time.time())}
