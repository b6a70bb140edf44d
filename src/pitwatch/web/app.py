"""The application that a box and the hub share: the page, logging in, and errors."""

import logging
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from pitwatch.errors import InputError, PitwatchError
from pitwatch.monitor.site.web import Web
from pitwatch.web.access import VIEWERS, Access
from pitwatch.web.gate import Gate
from pitwatch.web.link import MonitorGoneError

STATIC = Path(__file__).with_name("static")
MAX_CONNECTIONS = 500


def make_app(access: Access, routers: Iterable[APIRouter]) -> FastAPI:
    app = FastAPI(
        title="pitwatch",
        version=version("pitwatch"),
        openapi_url=None,  # its documentation pages would load their scripts from outside
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.access = access
    app.add_middleware(Gate, web=access.web)
    app.add_exception_handler(PitwatchError, _explain)
    app.add_exception_handler(RequestValidationError, _explain_request)
    for router in routers:
        app.include_router(router, prefix="/api")

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.get("/openapi.json", include_in_schema=False, dependencies=[VIEWERS])
    def description() -> JSONResponse:
        return JSONResponse(app.openapi())

    app.mount("/static", StaticFiles(directory=STATIC))
    return app


def make_server(app: FastAPI, web: Web) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        loop="asyncio",
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level=logging.ERROR,
        access_log=False,
        server_header=False,
        proxy_headers=bool(web.url),  # believed only from this computer
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=2,
        ssl_certfile=web.cert_file,
        ssl_keyfile=web.key_file,
    )
    return uvicorn.Server(config)


def _explain(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, MonitorGoneError):
        return JSONResponse({"detail": str(error)}, 503)
    return JSONResponse({"detail": str(error)}, 400 if isinstance(error, InputError) else 409)


def _explain_request(_: Request, error: Exception) -> JSONResponse:
    """One sentence, and none of the request: it may hold a password."""
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    detail = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, 422)
