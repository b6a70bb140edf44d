"""What every request must pass before it reaches a route, and the headers of every answer."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pitwatch.monitor.site.records import is_loopback
from pitwatch.monitor.site.web import Web

MAX_BODY = 65536

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'; object-src 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    def __init__(self, app: ASGIApp, web: Web) -> None:
        self._app, self._web = app, web

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                is_api = scope["path"].startswith("/api/")
                headers["Cache-Control"] = "no-store" if is_api else "no-cache"
            await send(message)

        app = self._app
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            app = JSONResponse({"detail": refusal[1]}, refusal[0])
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # Any site can point its own name at 127.0.0.1, and any proxy would show all to all.
        is_proxied = "x-forwarded-for" in headers or "forwarded" in headers
        if self._web.is_local and (is_proxied or not _names_loopback(host)):
            return 403, "This page is for its own computer. Behind a proxy, set `url:` in `web:`."
        own = f"{scope['scheme']}://{host}"
        is_link_to_page = scope["method"] == "GET" and scope["path"] == "/"
        if headers.get("origin", own) not in (own, self._web.url) or (
            headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link_to_page
        ):
            return 403, "Requests from another origin are refused."
        if "transfer-encoding" in headers:
            return 411, "Send a Content-Length."
        if int(headers.get("content-length", 0)) > MAX_BODY:
            return 413, f"A request may hold at most {MAX_BODY:,} bytes."
        return None


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False
