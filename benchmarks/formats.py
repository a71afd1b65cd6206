"""CPU time to read each format, beside flat JSON of the same size: python benchmarks/formats.py"""

import time
from datetime import UTC, datetime, timedelta

import common

from tests.formats.shippers import SHIPPERS, encoded
from vobert_plugins.formats import InputSettings, Reader

MESSAGES = (
    "accepted connection {0} from 192.0.2.10 port 5{0:04} on listener public, 12 now open",
    "Finished compaction of segment {0} in 31 ms, with 1482 entries kept and 97 dropped",
    "GET /api/v2/orders/{0}?expand=items returned 200 with 5120 bytes after 0.031 s",
    "cache lookup for item {0} missed in tier one and was served from the store",
)
BATCH = 4000


def events(count):
    """Fifty hosts, every message and every time distinct."""
    start = datetime.now(UTC) - timedelta(days=1)
    return [
        (start + timedelta(milliseconds=37 * n), f"web-{n * 7 % 50}", MESSAGES[n % 4].format(n))
        for n in range(count)
    ]


def flat_like(records, sample):
    """Flat JSON of the same mean size, made up with more of the message."""
    flat = SHIPPERS["flat JSON"][0]
    extra = (sum(map(len, records)) - sum(len(encoded(flat(*event))) for event in sample)) // len(sample)
    return [encoded(flat(t, host, (f"{text} " * 9)[: len(text) + extra])) for t, host, text in sample]


def microseconds(*inputs):
    """For each input, the best of several rounds in which all take turns."""
    reader = Reader(InputSettings(), ("host", "service"))
    best = [float("inf")] * len(inputs)
    for _ in range(15):
        for number, records in enumerate(inputs):
            start = time.process_time()
            for first in range(0, len(records), BATCH):
                reader.read(records[first : first + BATCH])
            best[number] = min(best[number], (time.process_time() - start) / len(records) * 1e6)
    return best


def costs():
    """For each format: its name, its bytes, and its microseconds a record beside those of flat JSON."""
    sample = events(2 * BATCH)
    for name, (record_of, _) in SHIPPERS.items():
        records = [encoded(record_of(*event)) for event in sample]
        yield name, sum(map(len, records)) // len(records), *microseconds(records, flat_like(records, sample))


if __name__ == "__main__":
    rows = ([name, size, *(f"{x:.2f}" for x in (own, flat, own / flat))] for name, size, own, flat in costs())
    common.print_table(["format", "bytes", "µs a record", "µs for flat JSON", "ratio"], rows)
