"""What every command that trains shows: its progress, and then an account of what it learned."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import Progress

from vobert_workers.cli.terminal import say

if TYPE_CHECKING:
    from vobert_model.training import Summary

_ENOUGH_WINDOWS = 1000
_NAMED = 8
_NAMED_SERVICES = 100


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """A bar on a terminal, and anywhere else a line every few seconds."""
    if sys.stderr.isatty():
        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("Starting", total=1)
            yield lambda step, done: bar.update(task, description=step, completed=done)
        return
    due = 0.0

    def report(step: str, done: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + 10
            say(f"{step} {done:.0%}" if done else step)

    yield report


def account(summary: "Summary") -> Iterator[str]:
    """What training learned, in sentences."""
    sampled = f", of which {summary.sampled:,} were sampled" if summary.sampled < summary.windows else ""
    source = f"{summary.lines:,} lines in {summary.windows:,} windows{sampled}"
    yield f"Learned {summary.templates:,} templates from {source}."
    if summary.discounted:
        yield f"Discounted {summary.discounted:,} windows that do not look like normal behaviour."
    if summary.rare_failures:
        yield "These rare lines report failures, and will alert if they recur:"
        yield from (f"  {template[:150]}" for template in summary.rare_failures[:_NAMED])
        yield from [f"  and {more} more"] if (more := len(summary.rare_failures) - _NAMED) > 0 else []
    if summary.thin:
        names = ", ".join(name or "(unnamed)" for name in summary.thin[:_NAMED_SERVICES])
        names += f" and {more:,} more" if (more := len(summary.thin) - _NAMED_SERVICES) > 0 else ""
        yield f"Saw too little of these services to judge more than their new failure lines: {names}."
    daily = float(f"{summary.false_alert_rate * summary.windows_per_day:.2g}")
    aim = f"Thresholds aim at a false alert in 1 of {1 / summary.false_alert_rate:,.0f} normal windows"
    yield f"{aim}, or {daily:,g} a day at this volume." if daily else f"{aim}."
    if summary.windows < _ENOUGH_WINDOWS:
        yield "With so few windows that is a rough guess: expect more, until a longer history is learned."
