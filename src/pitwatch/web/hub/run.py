"""`pitwatch hub`: listen to the broker, and serve the page. It never publishes."""

import logging
import secrets
from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import Any

import paho.mqtt.client as paho
from fastapi import FastAPI

from pitwatch.monitor.reporting import make_client
from pitwatch.monitor.site.records import Mqtt
from pitwatch.web.access import Access
from pitwatch.web.accounts import Accounts
from pitwatch.web.app import make_app, make_server
from pitwatch.web.hub.fleet import Fleet
from pitwatch.web.hub.settings import HubSettings
from pitwatch.web.listening import listen
from pitwatch.web.routes import live, session

DEFAULT_PORT = 8490
KEEPALIVE = 10  # seconds

_TOPICS = ("+/status", "+/cameras/+", "+/machines/+")

log = logging.getLogger(__name__)


def hub(settings: HubSettings) -> None:
    """Until Ctrl-C or SIGTERM."""
    web = settings.web
    with listen(web, DEFAULT_PORT) as listener, following(settings.mqtt) as fleet:
        log.info("The hub is at %s. Ctrl-C stops.", web.address(listener.getsockname()[1]))
        with suppress(KeyboardInterrupt):
            make_server(hub_app(fleet, settings), web).run([listener])


def hub_app(fleet: Fleet, settings: HubSettings) -> FastAPI:
    access = Access(settings.web, Accounts(settings.state) if settings.state else None)
    logins = session.router(access, "hub", lambda what, detail: log.info("%s %s", what, detail))
    return make_app(access, [live.room_router(fleet.room), logins])


@contextmanager
def following(broker: Mqtt) -> Generator[Fleet]:
    """A fleet that is kept up to date, through any outage of the broker."""
    fleet = Fleet()
    client = make_client(broker, f"pitwatch-hub-{secrets.token_hex(4)}")
    problem = None

    def lose(why: str) -> None:
        nonlocal problem
        fleet.connected = False
        if not problem:
            log.warning("The broker %s:%d %s. Trying again.", broker.host, broker.broker_port, why)
        problem = why

    def on_connect(_client: Any, _data: Any, _flags: Any, reason: Any, _more: Any) -> None:
        nonlocal problem
        if reason.is_failure:
            return lose(f"refused the hub: {reason}")
        client.subscribe([(f"{broker.prefix}/{topic}", 0) for topic in _TOPICS])
        fleet.connected, problem = True, None
        return None

    def on_message(_client: Any, _data: Any, message: paho.MQTTMessage) -> None:
        levels = message.topic.removeprefix(f"{broker.prefix}/").split("/")
        fleet.hear(levels, bytes(message.payload))

    client.on_connect, client.on_message = on_connect, on_message
    client.on_connect_fail = lambda *_: lose("cannot be reached, or its certificate is not trusted")
    client.on_disconnect = lambda *_: lose("ended the connection")
    client.suppress_exceptions = True  # no message may end the thread
    client.reconnect_delay_set(1, 5)
    client.connect_async(broker.host, broker.broker_port, KEEPALIVE)
    client.loop_start()
    try:
        yield fleet
    finally:
        client.on_disconnect = None
        client.disconnect()
        client.loop_stop()
