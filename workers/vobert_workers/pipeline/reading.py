"""Files as a stream of events or lines, with a warning for whatever could not be read."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

import structlog

from vobert_model.events import Events
from vobert_model.lines import Lines
from vobert_plugins.formats import Reader, Refusal
from vobert_workers.pipeline.files import Inputs, listed, read_records
from vobert_workers.pipeline.parse import Parser, Records
from vobert_workers.pipeline.processes import map_apart

log = structlog.get_logger()

_LARGE = 256 << 20  # bytes of input from which the time that other cores save is worth the CPU that they add
_MAX_PROCESSES = 6  # more could not be kept busy

T = TypeVar("T")


def read_events(inputs: Inputs, reader: Reader) -> Iterator[Events]:
    return _with_warnings((*reader.read(batch.values), reader.doubts()) for batch in read_records(inputs))


def read_lines(inputs: Inputs, parser: Parser) -> Iterator[Lines]:
    """The lines as `Parser.read` gives them. Large files are parsed on several cores, to the same result."""
    inputs = listed(inputs)
    parse, batches, processes = partial(_parse, parser), read_records(inputs), _processes_for(inputs)
    return _with_warnings(map_apart(parse, batches, processes) if processes > 1 else map(parse, batches))


def _parse(parser: Parser, records: Records) -> tuple[Lines, list[Refusal], list[str]]:
    return *parser.read(records), parser.reader.doubts()


def _processes_for(inputs: list[str]) -> int:
    paths = list(map(Path, inputs))
    # A pipe may be slow, and its lines must not wait for later ones.
    if not all(map(Path.is_file, paths)) or sum(path.stat().st_size for path in paths) < _LARGE:
        return 1
    import torch  # its count heeds both the cores allowed and OMP_NUM_THREADS

    return min(torch.get_num_threads(), _MAX_PROCESSES)


def _with_warnings(batches: Iterable[tuple[T, list[Refusal], list[str]]]) -> Iterator[T]:
    refused, doubts = Counter[str](), list[str]()
    for rows, refusals, doubts_so_far in batches:
        doubts = doubts_so_far
        refused.update(refusal.reason for refusal in refusals if refusal.reason != "empty")
        yield rows
    for reason, count in refused.items():
        log.warning("records were refused", reason=reason, count=count)
    for doubt in doubts:
        log.warning(doubt)
