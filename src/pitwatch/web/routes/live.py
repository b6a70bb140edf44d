"""What is happening now. Viewers ask, one request at a time, so a stalled one costs nothing."""

import secrets
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import TypeAdapter

from pitwatch.monitor.site.schema import MAX_CAMERAS
from pitwatch.web.access import VIEWERS
from pitwatch.web.desk import Desk
from pitwatch.web.pictures import Pictures, Shared
from pitwatch.web.routes.fields import Name
from pitwatch.web.views import Room

ROOM_EVERY = 0.2  # seconds


def room_router(room: Callable[[], Room]) -> APIRouter:
    routes, adapter = APIRouter(tags=["live"], dependencies=[VIEWERS]), TypeAdapter(Room)
    shared: Shared[bytes] = Shared()

    @routes.get("/room", response_model=Room)
    def state() -> Response:
        """Cameras, machines and alarms."""
        body = shared.get("room", ROOM_EVERY, lambda: adapter.dump_json(room()))
        return Response(body, media_type="application/json")

    return routes


def picture_router(desk: Desk) -> APIRouter:
    routes, pictures = APIRouter(tags=["live"], dependencies=[VIEWERS]), Pictures(desk)

    @routes.get("/pictures", response_class=Response)
    def several(
        camera: Annotated[list[Name], Query(max_length=MAX_CAMERAS)], large: bool = False
    ) -> Response:
        """As multipart/form-data. For the Nth camera asked for, if it has a picture: a JPEG named
        `pictureN`, and JSON named `aboutN` with its `age` in seconds and what was `found` in it.
        """
        boundary, parts = secrets.token_hex(16), []
        for index, name in enumerate(camera):
            if encoded := pictures.get(name, large):
                start = f'--{boundary}\r\nContent-Disposition: form-data; name="{{}}{index}"'
                image = '; filename="picture.jpg"\r\nContent-Type: image/jpeg\r\n\r\n'
                parts += [f"{start.format('about')}\r\n\r\n{encoded.about()}\r\n".encode()]
                parts += [(start.format("picture") + image).encode(), encoded.jpeg, b"\r\n"]
        body = b"".join([*parts, f"--{boundary}--\r\n".encode()])
        return Response(body, media_type=f"multipart/form-data; boundary={boundary}")

    @routes.get("/picture", response_class=Response)
    def one(camera: Name) -> Response:
        """A JPEG with nothing drawn on it. It may be old: see the camera in `/api/room`."""
        if not (encoded := pictures.get(camera, large=True)):
            raise HTTPException(404, f"There is no picture from a camera '{camera}'.")
        return Response(encoded.jpeg, media_type="image/jpeg")

    return routes
