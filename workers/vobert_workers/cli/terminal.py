"""What commands print: tables on a terminal, JSON Lines in a pipe, and logs on stderr."""

import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import structlog

# Control characters, and those that reorder or break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Log text as it may be shown on a terminal, which it can then neither steer nor forge a line on."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(*lines: str) -> None:
    """Tell the user something, on stderr, where it stays out of the results."""
    print(*map(printable, lines), sep="\n", file=sys.stderr, flush=True)


def print_json_lines(documents: Iterable[Mapping[str, Any]]) -> None:
    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(documents))
    sys.stdout.buffer.flush()


def configure_logging() -> None:
    """Log to stderr: for people on a terminal, as JSON anywhere else."""
    renderer = (
        structlog.dev.ConsoleRenderer(repr_native_str=True, exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger("info"),
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )
