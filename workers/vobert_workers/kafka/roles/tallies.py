"""Tallies as messages of the findings topic."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

from vobert_model.alerting.counts import NO_COUNTS, Counts, Tally
from vobert_workers.kafka.runtime.envelopes import seal


def seal_tally(tally: Tally, partition: int) -> Iterator[bytes]:
    """Each piece has a higher mark than the last. The watermark vouches for all, so it goes with the end."""
    pieces = count()

    def wrap(name: str, counts: Counts, last: bool) -> dict[str, Any]:
        return {
            "partition": partition,
            "mark": [tally.now, tally.serial, next(pieces)],
            "tally": [tally.front, tally.arrived, tally.now if last else 0, tally.serial, tally.end and last],
            name: counts.dump(),
        }

    if len(tally.late):
        yield from seal(tally.late, partial(wrap, "late"), last=False)
    yield from seal(tally.counts, partial(wrap, "counts"))


def open_tally(envelope: dict[str, Any]) -> Tally:
    counts, late = (
        Counts.load(envelope[key]) if key in envelope else NO_COUNTS for key in ("counts", "late")
    )
    front, arrived, now, serial, end = envelope["tally"]
    return Tally(counts, front, arrived, now, serial, end, late)
