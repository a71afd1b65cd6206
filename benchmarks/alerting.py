"""What counting and the alert stage cost on a large bus: python benchmarks/alerting.py

The stream has 200 services of ten pods each, 30,000 templates and 40,000 lines a second.
"""

import resource
import time
from dataclasses import replace

import numpy as np

from vobert_model.alerting.counts import Counts, Tallier
from vobert_model.alerting.history import PERIOD, History
from vobert_model.alerting.stage import Alerter
from vobert_model.alerting.watchers import Knowledge, fit_watchers
from vobert_model.columns import Coded
from vobert_model.events import HOUR, MINUTE, SECOND
from vobert_model.lines import Lines
from vobert_model.settings import DetectionSettings
from vobert_model.templates import Catalog
from vobert_workers.kafka.roles.tallies import seal_tally
from vobert_workers.kafka.runtime.envelopes import pack

START, RATE, BATCH = 1_772_409_600 * SECOND, 40_000, 16_000
SERVICES = [f"service{n}" for n in range(200)]
HOSTS = [f"{service}-{n}" for service in SERVICES for n in range(10)]
TEMPLATES = [
    f"step {n * 7919 % 10**6} of request <*> was handled by unit {n} in <*> ms" for n in range(30_000)
]
SHARES = 1 / np.arange(1, len(TEMPLATES) + 1)
SHARES /= SHARES.sum()
random = np.random.default_rng(0)


def names(template, pod):
    service = template % len(SERVICES)
    columns = (service * 10 + pod, HOSTS), (service, SERVICES), (0 * pod, [""]), (template, TEMPLATES)
    return [Coded(codes.astype(np.int32), values).compact() for codes, values in columns]


def lines(number):
    times = START + (number * BATCH + np.arange(BATCH)) * (SECOND // RATE)
    columns = names(random.choice(len(TEMPLATES), BATCH, p=SHARES), random.integers(10, size=BATCH))
    return replace(
        Lines.empty(),
        source=Coded.repeat("logs:0", BATCH),
        time=times,
        arrival=times,
        **dict(zip(("host", "service", "user", "template"), columns, strict=True)),
    )


def period(start):
    template, pod = np.divmod(np.arange(10 * len(TEMPLATES)), 10)
    count = random.poisson(SHARES[template] * RATE * 30)
    return Counts(np.full(len(count), start), *names(template, pod), count)[count > 0]


def timed(function, *args):
    start = time.process_time()
    return function(*args), time.process_time() - start


if __name__ == "__main__":
    history, settings, spent = History(), DetectionSettings(), 0.0
    for start in range(START - 2 * HOUR, START, PERIOD):
        spent += timed(history.add, period(start))[1]
    learned, seconds = timed(fit_watchers, history, Catalog(), settings)
    print(f"Learning two hours: {spent + seconds:.1f} s")

    alerter, tallier = Alerter(Knowledge("", Catalog(), learned), settings), Tallier()
    counting = judging = sent = alerts = 0
    batches = 12 * MINUTE // SECOND * RATE // BATCH
    for batch in map(lines, range(batches)):
        tally, seconds = timed(tallier.process, batch, int(batch.time[-1]))
        counting += seconds
        if tally:
            sent += sum(map(len, seal_tally(tally, 0)))
            judging += timed(alerter.count, tally.counts)[1]
            found, seconds = timed(alerter.process, [], 0, tally.front)
            judging, alerts = judging + seconds, alerts + len(found)
    total = batches * BATCH
    print(
        f"A line costs {counting / total * 1e6:.3f} µs to count and {judging / total * 1e6:.3f} µs to judge"
    )
    print(f"Tallies: {sent / total * RATE / 1000:.0f} kB/s; false alerts: {alerts}")
    print(f"Snapshot: {len(pack(alerter.save())) / 1e6:.1f} MB")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")
