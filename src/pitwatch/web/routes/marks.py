"""The model's mistakes, as operators mark them, and their frames as a set to label."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import Field

from pitwatch.monitor.interlock.bypass import MAX_TEXT
from pitwatch.monitor.records import History, marked_files
from pitwatch.web.access import VIEWERS, Engineer, Operator
from pitwatch.web.desk import Desk
from pitwatch.web.routes.fields import Body, Id, Name

Note = Annotated[str, Field(max_length=MAX_TEXT)]


class EventMark(Body):
    event: Id
    kind: Literal["false", "missed"]
    note: Note = ""


class Missed(Body):
    camera: Name
    note: Note = ""


@dataclass(frozen=True)
class MarkView:
    id: int
    kind: str
    event: int | None
    camera: str | None
    by: str
    wall_time: float  # seconds since 1970
    note: str


def router(desk: Desk, state: Path) -> APIRouter:
    routes, history = APIRouter(tags=["marks"]), History(state)

    @routes.get("/marks", dependencies=[VIEWERS])
    def marks() -> list[MarkView]:
        return [
            MarkView(one.id, one.kind, one.event, one.camera, one.by, one.wall_time, one.note)
            for one in history.marks()
        ]

    @routes.get("/marks/{mark}/frame", dependencies=[VIEWERS], response_class=FileResponse)
    def frame(mark: Id) -> FileResponse:
        found = next((one.frame for one in history.marks() if one.id == mark), None)
        if not (found and found.is_file()):
            raise HTTPException(404, f"There is no frame of mark {mark}.")
        return FileResponse(found)

    @routes.post("/marks", status_code=204)
    def mark(mark: EventMark, by: Operator) -> None:
        """Operator. This alarm was false, or someone in this event's frame was missed."""
        desk.mark(mark.event, mark.kind, mark.note, by)

    @routes.post("/missed", status_code=204)
    def missed(missed: Missed, by: Operator) -> None:
        """Operator. Someone in this camera's picture is being missed now."""
        desk.mark_missed(missed.camera, missed.note, by)

    @routes.delete("/marks/{mark}", status_code=204)
    def unmark(mark: Id, by: Operator) -> None:
        """Operator."""
        desk.unmark(mark, by)

    @routes.get("/marks.zip", response_class=StreamingResponse)
    def export(_: Engineer) -> StreamingResponse:
        """Engineer. The marked frames, with nothing drawn on them."""
        headers = {"Content-Disposition": 'attachment; filename="marked-frames.zip"'}
        chunks = _zipped(marked_files(history))
        return StreamingResponse(chunks, media_type="application/zip", headers=headers)

    return routes


class _Pipe(io.BytesIO):
    """With no position to return to, `zipfile` writes straight through."""

    def tell(self) -> int:
        raise OSError

    def drain(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written


def _zipped(files: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, content in files:
            archive.writestr(name, content)
            yield pipe.drain()
    yield pipe.drain()
