"""How a worker tells that it is well: probes and metrics, a watchdog, and logs that do not flood."""

import errno
import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import prometheus_client
import structlog

from vobert_model.errors import VobertError
from vobert_workers.kafka.runtime.runner import Runner
from vobert_workers.pipeline.deployment import MetricsSettings

log = structlog.get_logger()

_PORTS = 256
_QUIET_SECONDS = 60
_STOP_SECONDS = 8


class Watchdog:
    """Ends a process that has stalled or cannot stop. It has a thread, as the event loop may be stuck."""

    def __init__(self, limit: float) -> None:
        self.runners: Sequence[Runner] = ()
        self.waiting = "starting"  # why there are no runners yet
        self._limit = limit
        self._deadline = float("inf")
        self._failure: BaseException | None = None
        self._dismissed = threading.Event()
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def stalled(self) -> list[str]:
        return [runner.role.name for runner in self.runners if runner.stalled_for > self._limit]

    def unready(self) -> list[str]:
        waiting = [runner.role for runner in self.runners if not runner.ready]
        reasons = [f"{role.name}: {role.fault or 'waiting for Kafka'}" for role in waiting]
        return reasons if self.runners else [self.waiting]

    def expect_exit(self, failure: BaseException | None = None) -> None:
        self._failure = self._failure or failure
        self._deadline = min(self._deadline, time.monotonic() + _STOP_SECONDS)

    def dismiss(self) -> None:
        self._dismissed.set()

    def _watch(self) -> None:
        watched_since = checked_at = time.monotonic()
        while not self._dismissed.wait(0.5):
            previous, checked_at = checked_at, time.monotonic()
            if checked_at - previous > 5:  # the whole process was frozen, and may yet recover
                watched_since = checked_at
            if checked_at > self._deadline:
                cause = self._failure or "could not stop cleanly in time; a successor will repeat some work"
            elif checked_at - watched_since > self._limit and (names := self.stalled()):
                cause = f"{', '.join(names)} made no progress for {self._limit:g} s; check the brokers"
            else:
                continue
            print(f"vobert: {cause}", file=sys.stderr, flush=True)
            os._exit(1)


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


class RateLimit:
    """A structlog processor that passes each warning or error once a minute, with a count of repeats."""

    def __init__(self) -> None:
        self._seen: dict[tuple[Any, ...], tuple[float, int]] = {}

    def __call__(self, logger: Any, level: str, entry: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
        if level not in ("warning", "error"):
            return entry
        if len(self._seen) > 1000:
            self._seen.clear()
        key = entry.pop("kind", entry["event"]), *map(entry.get, ("role", "partition", "sink"))
        quiet_until, repeats = self._seen.get(key, (0.0, 0))
        if time.monotonic() < quiet_until:
            self._seen[key] = quiet_until, repeats + 1
            raise structlog.DropEvent
        self._seen[key] = time.monotonic() + _QUIET_SECONDS, 0
        return {**entry, "repeats": repeats} if repeats else entry


class _Relay(logging.Handler):
    """The libraries' errors are mostly passing ones, such as a broker's restart."""

    def emit(self, record: logging.LogRecord) -> None:
        log.warning(record.getMessage()[:500], library=record.name, kind=str(record.msg))


def tame_logs() -> None:
    processors = structlog.get_config()["processors"]
    if not any(isinstance(processor, RateLimit) for processor in processors):
        structlog.configure(processors=[RateLimit(), *processors])
    for name in ("aiokafka", "faust", "mode", "asyncio"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [_Relay(logging.ERROR)], False
