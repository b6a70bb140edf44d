"""`/metrics` and `/health` over HTTP."""

import json
import socket
import threading
import time
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from pitwatch.errors import InputError
from pitwatch.monitor.reporting.metrics import metrics
from pitwatch.monitor.reporting.state import BoxState
from pitwatch.monitor.site.records import Metrics

MAX_CLIENTS = 16  # at once, so that they cannot take the threads and files that cameras need
CLIENT_TIMEOUT = 5.0  # seconds
LEAST_GAP = 0.02  # between requests, so that a flood of them cannot slow the analysis


class Endpoint(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    block_on_close = False
    request_queue_size = 128

    def __init__(
        self,
        settings: Metrics,
        state: Callable[[], BoxState],
        broker_connected: Callable[[], bool | None],
    ) -> None:
        self.settings, self.state, self._broker_connected = settings, state, broker_connected
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self._places = threading.Semaphore(MAX_CLIENTS)
        self._thread = threading.Thread(target=self.serve_forever, name="metrics", daemon=True)
        self.address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        try:
            super().__init__((settings.host, settings.port), _Handler)
        except OSError as error:
            raise InputError(
                f"Cannot serve metrics on {settings.host}:{settings.port}: {error.strerror}. "
                "Give another host or port under 'metrics:' in the site file."
            ) from None

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()

    def collect(self) -> Iterator[Metric]:
        return metrics(self.state(), self._broker_connected())

    def verify_request(self, request: Any, client_address: Any) -> bool:
        time.sleep(LEAST_GAP)
        return self._places.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        except OSError:
            return  # the client left
        finally:
            self._places.release()


class _Handler(BaseHTTPRequestHandler):
    server: Endpoint
    timeout = CLIENT_TIMEOUT

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            body = generate_latest(self.server.registry)
            self._answer(HTTPStatus.OK, CONTENT_TYPE_PLAIN_0_0_4, body)
        elif path in ("/health", "/healthz"):
            problems = self.server.state().problems
            status = HTTPStatus.SERVICE_UNAVAILABLE if problems else HTTPStatus.OK
            body = json.dumps({"healthy": not problems, "problems": problems}).encode()
            self._answer(status, "application/json", body)
        else:
            self._answer(HTTPStatus.NOT_FOUND, "text/plain", b"Try /metrics or /health.\n")

    def do_HEAD(self) -> None:
        self.do_GET()

    def log_message(self, *_: Any, **__: Any) -> None:
        """A scrape every few seconds would drown the log."""

    def _answer(self, status: HTTPStatus, content_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)
