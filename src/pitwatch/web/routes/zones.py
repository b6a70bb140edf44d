"""Reading and changing the zones in the site file."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field

from pitwatch.web.access import Engineer
from pitwatch.web.desk import Desk
from pitwatch.web.routes.fields import Body, Name
from pitwatch.web.zone_file import ZoneFile, Zones


class Change(Body):
    revision: Annotated[str, Field(max_length=64, description="As last read from `/api/zones`")]
    camera: Name
    name: Name
    zone: Annotated[
        dict[str, Any] | None, Field(description="As in the site file. Null removes the zone")
    ]


def router(desk: Desk, site_file: Path) -> APIRouter:
    routes, file = APIRouter(tags=["zones"]), ZoneFile(site_file, desk)

    @routes.get("/zones")
    def read(_: Engineer) -> Zones:
        """Engineer. The zones as the site file has them now, and what a zone may hold."""
        return file.read()

    @routes.put("/zones")
    def change(change: Change, by: Engineer) -> Zones:
        """Engineer. Save one zone and reload. 409 if the file has changed since `revision`."""
        return file.change(change.revision, change.camera, change.name, change.zone, by)

    return routes
