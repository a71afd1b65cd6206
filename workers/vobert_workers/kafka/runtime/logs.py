"""Logs that do not flood, with the libraries' errors among them."""

import logging
import time
from collections.abc import MutableMapping
from typing import Any

import structlog

log = structlog.get_logger()

_QUIET_SECONDS = 60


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
