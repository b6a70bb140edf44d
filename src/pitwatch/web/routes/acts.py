"""Answering alarms and working the interlock. The monitor records each act, with who did it."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from pitwatch.monitor.interlock.bypass import MAX_SECONDS
from pitwatch.web.access import Operator
from pitwatch.web.alarms import MAX_SHELF_MINUTES
from pitwatch.web.desk import Desk
from pitwatch.web.routes.fields import Body, Id, Name, Reason


class Alarms(Body):
    ids: Annotated[list[Id], Field(min_length=1, description="Of alarms in `/api/room`")]


class Shelving(Alarms):
    minutes: Annotated[float, Field(gt=0, le=MAX_SHELF_MINUTES)]
    reason: Reason


class Reset(Body):
    machine: Name


class Place(Body):
    camera: Name
    zone: Annotated[Name | None, Field(description="Null for the whole camera")] = None


class Bypass(Place):
    minutes: Annotated[float, Field(gt=0, le=MAX_SECONDS // 60)]
    reason: Reason


def router(desk: Desk) -> APIRouter:
    routes = APIRouter(tags=["acts"])

    @routes.post("/acknowledge", status_code=204)
    def acknowledge(alarms: Alarms, by: Operator) -> None:
        """Operator. Say that these alarms were seen."""
        desk.acknowledge(alarms.ids, by)

    @routes.post("/shelve", status_code=204)
    def shelve(shelving: Shelving, by: Operator) -> None:
        """Operator. Silence these alarms in the page for a time. Stops and records go on."""
        desk.shelve(shelving.ids, shelving.minutes, shelving.reason, by)

    @routes.post("/unshelve", status_code=204)
    def unshelve(alarms: Alarms, by: Operator) -> None:
        """Operator."""
        desk.unshelve(alarms.ids, by)

    @routes.post("/reset", status_code=204)
    def reset(order: Reset, by: Operator) -> None:
        """Operator. Give back a permit, where the machine has `remote_reset`. 409 says why not."""
        desk.reset(order.machine, by)

    @routes.post("/bypass", status_code=204)
    def bypass(order: Bypass, by: Operator) -> None:
        """Operator. Set aside a stop zone or a camera for a time. It lifts no stop."""
        desk.bypass(order.camera, order.zone, order.minutes, order.reason, by)

    @routes.post("/end-bypass", status_code=204)
    def end_bypass(place: Place, by: Operator) -> None:
        """Operator. The machine stops if the cause remains."""
        desk.end_bypass(place.camera, place.zone, by)

    return routes
