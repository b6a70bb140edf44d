"""One connection to the broker, on one thread. It is never reused, so paho queues nothing."""

import json
import socket
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from paho.mqtt.client import MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from pitwatch.monitor.reporting.client import make_client
from pitwatch.monitor.reporting.messages import Payload
from pitwatch.monitor.site.records import Mqtt

KEEPALIVE = 10  # seconds. The broker sends the will after 1.5 times this much silence
ANSWER_WITHIN = 15.0
IN_FLIGHT = 10  # no more than brokers take by default


class BrokerError(Exception):
    """Its message says what the broker did."""


class Message(NamedTuple):
    topic: str
    payload: Payload | None  # None removes a retained message
    retain: bool = False
    expires: int | None = None  # seconds


class Session:
    def __init__(self, settings: Mqtt, will: Message) -> None:
        self.retained: set[str] = set()  # topics on which the broker held something
        self._settings = settings
        self._is_accepted = False
        self._refusal: str | None = None
        self._unanswered: dict[int, str] = {}  # topics, by message id
        # A fixed id makes the broker end a half-dead connection, and send its will, first.
        client = self._client = make_client(settings, f"{settings.prefix}/{settings.box}")
        client.will_set(will.topic, _encoded(will.payload), qos=1, retain=True)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_publish, client.on_message = self._on_publish, self._on_message

    def connect(self, listen_to: Iterable[str]) -> None:
        self._client.connect(self._settings.host, self._settings.broker_port, KEEPALIVE)
        if isinstance(channel := self._client.socket(), socket.socket):
            channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._turn_until(lambda: self._is_accepted)
        self._client.subscribe([(pattern, 0) for pattern in listen_to])

    def send(self, messages: Sequence[Message]) -> None:
        """In order. It returns once the broker has taken them all."""
        for message in messages:
            self._turn_until(lambda: len(self._unanswered) < IN_FLIGHT)
            properties = None
            if message.expires and self._settings.version != "3.1.1":
                properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
                properties.MessageExpiryInterval = message.expires
            payload = _encoded(message.payload)
            sent = self._client.publish(message.topic, payload, 1, message.retain, properties)
            self._unanswered[sent.mid] = message.topic
        self._turn_until(lambda: not self._unanswered)

    def turn(self, seconds: float) -> None:
        failed = self._client.loop(seconds)
        if failed or self._refusal:
            raise BrokerError(self._refusal or "the connection was lost")

    def leave(self) -> None:
        """Say goodbye, so that the will is not sent."""
        self._client.disconnect()

    def close(self) -> None:
        if channel := self._client.socket():
            with suppress(OSError):
                channel.close()

    def _turn_until(self, is_done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + ANSWER_WITHIN
        while not is_done():
            if time.monotonic() > deadline:
                raise BrokerError("it does not answer")
            self.turn(0.5)

    def _on_connect(self, _: Any, __: Any, ___: Any, reason: ReasonCode, ____: Any) -> None:
        self._is_accepted = not reason.is_failure
        if reason.is_failure:
            self._refusal = f"it refused the connection: {reason}"

    def _on_disconnect(self, _: Any, __: Any, flags: Any, reason: ReasonCode, ___: Any) -> None:
        if flags.is_disconnect_packet_from_server:
            self._refusal = f"it ended the connection: {reason}"

    def _on_publish(self, _: Any, __: Any, mid: int, reason: ReasonCode, ___: Any) -> None:
        topic = self._unanswered.pop(mid, None)
        if reason.is_failure:
            self._refusal = f"it refused a message on {topic}: {reason}"

    def _on_message(self, _: Any, __: Any, message: MQTTMessage) -> None:
        if message.retain and message.payload:
            self.retained.add(message.topic)


def _encoded(payload: Payload | None) -> str | None:
    return None if payload is None else json.dumps(payload, ensure_ascii=False)
