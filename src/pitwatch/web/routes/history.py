"""The recorded events, their pictures and clips, and the shift report."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.responses import FileResponse, StreamingResponse

from pitwatch.errors import InputError
from pitwatch.monitor.events import Severity, State
from pitwatch.monitor.records import Filter, History, csv_lines, parse_time
from pitwatch.web.access import VIEWERS
from pitwatch.web.routes.fields import Id, Name

_CSV_LINES_AT_ONCE = 1000

Time = Annotated[str, Query(max_length=64, description="ISO 8601, or a time ago such as `8h`")]


def _filter(
    since: Time | None = None,
    until: Time | None = None,
    camera: Name | None = None,
    zone: Name | None = None,
    machine: Name | None = None,
    rule: Name | None = None,
    state: State | None = None,
    severity: Severity | None = None,
    kind: Literal["alarm", "fault", "stop", "bypass", "note"] | None = None,
) -> Filter:
    return Filter(
        since=parse_time(since) if since else None,
        until=parse_time(until) if until else None,
        camera=camera,
        zone=zone,
        machine=machine,
        rule=rule,
        state=state,
        severity=severity,
        kind=kind,
    )


Wanted = Annotated[Filter, Depends(_filter)]


def router(state: Path) -> APIRouter:
    routes, history = APIRouter(tags=["history"], dependencies=[VIEWERS]), History(state)

    @routes.get("/events")
    def events(
        wanted: Wanted, limit: Annotated[int, Query(ge=1, le=1000)] = 100, before: Id | None = None
    ) -> list[dict[str, Any]]:
        """Newest first. For the next page, give the last `id` as `before`."""
        return [record.to_json() for record in history.find(wanted, limit, before)]

    @routes.get("/events.csv", response_class=StreamingResponse)
    def table(wanted: Wanted) -> StreamingResponse:
        """Oldest first."""
        headers = {"Content-Disposition": 'attachment; filename="events.csv"'}
        chunks = _joined(csv_lines(history.each(wanted)))
        return StreamingResponse(chunks, media_type="text/csv", headers=headers)

    @routes.get("/choices")
    def choices() -> dict[str, list[str]]:
        """The names that the history can be filtered by."""
        return history.choices()

    @routes.get("/events/{event}")
    def one(event: Id) -> dict[str, Any]:
        return history.get(event).to_json()

    @routes.get("/events/{event}/{media}", response_class=FileResponse)
    def media(event: Id, media: Literal["snapshot", "clean_frame", "clip"]) -> FileResponse:
        if not (path := getattr(history.get(event), media)):
            raise HTTPException(404, f"Event {event} has no {media}, or not yet.")
        name = f"event-{event}{path.suffix}"
        return FileResponse(path, filename=name, content_disposition_type="inline")

    @routes.get("/report")
    def report(since: Time = "8h", until: Time | None = None) -> dict[str, Any]:
        """Alarms by camera and rule, time stopped, and camera uptime."""
        now = time.time()
        start, end = parse_time(since), min(parse_time(until), now) if until else now
        if start >= end:
            raise InputError("The report must start in the past, and before its end.")
        return history.report(start, end).to_json()

    return routes


def _joined(lines: Iterable[str]) -> Iterator[str]:
    """Each piece of an answer costs a change of thread."""
    lines = iter(lines)
    while chunk := "".join(islice(lines, _CSV_LINES_AT_ONCE)):
        yield chunk
