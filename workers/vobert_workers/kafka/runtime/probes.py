"""The port on which a worker answers probes and Prometheus."""

import errno
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import prometheus_client
import structlog

from vobert_model.errors import VobertError
from vobert_workers.kafka.runtime.watchdog import Watchdog
from vobert_workers.pipeline.worker_settings import MetricsSettings

log = structlog.get_logger()

_PORTS = 256


@contextmanager
def serving(settings: MetricsSettings, watchdog: Watchdog) -> Iterator[None]:
    """Answer /metrics, /healthz and /readyz."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(200, prometheus_client.generate_latest(), "text/plain; version=0.0.4")
            elif probe := {"/healthz": watchdog.stalled, "/readyz": watchdog.unready}.get(path):
                faults = probe()
                self._answer(503 if faults else 200, ("\n".join(faults or ["ok"]) + "\n").encode())
            else:
                self._answer(404, b"try /metrics, /healthz or /readyz\n")

        def _answer(self, status: int, body: bytes, kind: str = "text/plain") -> None:
            self.send_response(status)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            """Probes are too many to log."""

    if not settings.enabled:
        yield
        return
    with _listen(settings, Handler) as server:
        threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
        log.info("serving metrics and probes", host=settings.host, port=server.server_address[1])
        try:
            yield
        finally:
            server.shutdown()


def _listen(settings: MetricsSettings, handler: type[BaseHTTPRequestHandler]) -> ThreadingHTTPServer:
    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET

        def handle_error(self, *_: Any) -> None:
            """A client that hangs up is no news."""

    for port in range(settings.port, settings.port + _PORTS):
        try:
            return Server((settings.host, port), handler)
        except OSError as error:
            fault = error.strerror
            if error.errno != errno.EADDRINUSE:
                break
    raise VobertError(
        f"cannot listen on {settings.host}:{settings.port}: {fault}; check [metrics] host and port"
    )
