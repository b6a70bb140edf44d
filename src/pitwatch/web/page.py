"""The page's own process, which the monitor starts with the handles of its sockets."""

import os
import socket
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import cast

import uvicorn
from fastapi import FastAPI

from pitwatch.web.access import Access
from pitwatch.web.accounts import Accounts
from pitwatch.web.app import make_app, make_server
from pitwatch.web.desk import Desk
from pitwatch.web.link import MonitorGoneError, RemoteDesk
from pitwatch.web.routes import acts, history, live, marks, session, zones

IDLE_EXIT = 600.0  # seconds; longer than wrong passwords are remembered
NICENESS = 7


def box_app(desk: Desk) -> FastAPI:
    facts = desk.facts()
    access = Access(facts.web, Accounts(facts.state) if facts.state else None)
    routers = [live.room_router(desk.room), live.picture_router(desk)]
    if facts.state and facts.site_file:
        routers += [
            session.router(access, "site", desk.note),
            acts.router(desk),
            history.router(facts.state),
            marks.router(desk, facts.state),
            zones.router(desk, facts.site_file),
        ]
    else:
        routers.append(session.router(access, "source", desk.note))
    return make_app(access, routers)


def _end_with_monitor(lifeline: socket.socket) -> None:
    lifeline.recv(1)
    os._exit(0)  # at once, so that the next monitor finds the port free


def _end_when_idle(server: uvicorn.Server) -> None:
    state, seen = server.server_state, -1
    while seen != state.total_requests or state.tasks:
        seen = state.total_requests
        time.sleep(IDLE_EXIT)
    server.should_exit = True


def _give_way() -> None:
    """To the monitor. The threads that answer requests inherit this."""
    os.nice(NICENESS)
    if sys.platform == "linux":  # so that a request which wakes the page interrupts no detection
        with suppress(OSError):  # a sandbox may forbid it
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def main() -> None:
    listener, lifeline, *lines = map(int, sys.argv[1:])
    alive = socket.socket(fileno=lifeline)
    threading.Thread(target=_end_with_monitor, args=[alive], daemon=True).start()
    desk = cast(Desk, RemoteDesk(map(Connection, lines)))
    try:
        app = box_app(desk)
    except MonitorGoneError:
        return
    server = make_server(app, app.state.access.web)
    threading.Thread(target=_end_when_idle, args=[server], daemon=True).start()
    _give_way()
    server.run([socket.socket(fileno=listener)])


if __name__ == "__main__":
    main()
