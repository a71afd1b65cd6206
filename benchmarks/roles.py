"""What each role and sink costs, as the tables of docs/sizing.md: python benchmarks/roles.py PACKS

Each role is a worker process of its own on Apache Kafka, and reports its own CPU time and memory.
It needs what the tests need (Java, Maven, rsyslog and OpenSearch), and takes about three minutes.
"""

import argparse
import json
import os
import re
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import chain, zip_longest
from math import ceil
from pathlib import Path
from types import SimpleNamespace

import common

from tests.brokers import free_port, until
from tests.kafka.rig import Rig
from tests.sinks import receivers, servers
from vobert_workers.pipeline.worker_settings import KafkaSettings

WRITES = {
    "parse": [".lines"],
    "window": [".windows", ".window-state"],
    "score": [".findings", ".sample"],
    "alert": ["-alerts", ".alert-state"],
}
ROLES = tuple(WRITES)
FEW, MANY = 4, 64  # partitions of the internal topics
RATE = 20_000  # lines a second
WARM_UP = 20_000  # lines
LOADS = {"10 thousand": 1e4, "1 million": 1e6, "10 million": 1e7}
BUSY = 0.6  # the share of a core that a worker is sized to use, which leaves room to catch up
ROUNDS = 5  # a second, in each of which a parse worker sends an envelope to each partition
HELD = 5  # seconds of lines that wait in memory: the grace for late ones, a round and a tick


def interleaved(log):
    """The pack's runs side by side, like hosts that log at once."""
    runs = defaultdict(list)
    for line in log.read_bytes().splitlines():
        runs[json.loads(line)["host"]].append(line)
    return list(filter(None, chain.from_iterable(zip_longest(*runs.values()))))


def feed(rig, workers, lines):
    """Send lines at `RATE`, and wait until only unfinished windows are left."""
    start, step = time.monotonic(), RATE // 10
    for first in range(0, len(lines), step):
        time.sleep(max(0, start + first / RATE - time.monotonic()))
        rig.produce(lines[first : first + step])
    parse, window, score, _ = workers.values()
    until(lambda: parse.metric("lines_received_total") == len(rig.records))
    time.sleep(HELD)
    until(lambda: not window.metric('lag_records{role="window"}'))
    until(lambda: score.metric("windows_scored_total") >= window.metric("windows_closed_total"))


def measure(broker, model, lines, partitions):
    def each(metric):
        pages = {role: worker.get("/metrics")[1] for role, worker in workers.items()}
        return {role: float(re.search(rf"\n{metric} (\S+)", page)[1]) for role, page in pages.items()}

    def written(role):
        topics = [f"{rig.prefix}{suffix}" for suffix in WRITES[role]]
        return sum(len(message.value() or b"") for topic in topics for message in broker.messages(topic))

    with Rig(broker, model, broker.directory, FEW, scores_topic="") as rig:
        rig.configure("kafka", partitions=partitions)
        workers = {role: rig.start(role, env=os.environ | {"OMP_NUM_THREADS": "1"}).ready() for role in ROLES}
        feed(rig, workers, lines[:WARM_UP])
        before, envelopes = each("process_cpu_seconds_total"), rig.end("lines")
        anomalous = workers["score"].metric("windows_anomalous_total")
        feed(rig, workers, lines[WARM_UP:])
        return SimpleNamespace(
            seconds={role: now - before[role] for role, now in each("process_cpu_seconds_total").items()},
            envelopes=rig.end("lines") - envelopes,
            anomalous=workers["score"].metric("windows_anomalous_total") - anomalous,
            memory=each("process_resident_memory_bytes"),
            written={role: written(role) / len(lines) for role in ROLES},
        )


def roles(packs, workshop):
    model = workshop.model("openstack", packs / "openstack/train.jsonl")
    lines = interleaved(packs / "openstack/test.jsonl")
    with workshop.broker() as broker:
        few, many = (measure(broker, model, lines, partitions) for partitions in (FEW, MANY))
    line = {role: few.seconds[role] / (len(lines) - WARM_UP) for role in ROLES}
    more = many.envelopes - few.envelopes
    envelope = {role: max(0, many.seconds[role] - few.seconds[role]) / more for role in ROLES}
    rows = [
        [
            r,
            f"{line[r] * 1e6:.1f}",
            f"{envelope[r] * 1e6:.0f}",
            f"{few.written[r]:.1f}",
            f"{few.memory[r] / 1e6:.0f}",
        ]
        for r in ROLES
    ]
    header = ["role", "µs a line", "µs for each further envelope", "bytes written a line", "memory, MB"]
    common.print_table(header, rows)
    cost = few.seconds["alert"] / few.anomalous
    print(f"Alert met {few.anomalous:,.0f} anomalous windows, so each cost at most {cost * 1e6:,.0f} µs.\n")
    size = sum(map(len, lines)) / len(lines)
    columns = [sizing(rate, line, envelope, size, sum(few.written.values())) for rate in LOADS.values()]
    rows = [[name, *(f"{column[name]:,}" for column in columns)] for name in columns[0]]
    common.print_table(["lines a second, extrapolated", *LOADS], rows)


def sizing(rate, line, envelope, size, written):
    workers = {role: ceil(rate * line[role] / BUSY) for role in ROLES[:3]}
    held = rate * HELD * (size + 200) / 2**20
    partitions = max(
        FEW, workers["window"], workers["score"], ceil(held / KafkaSettings().partition_memory_mb)
    )
    envelopes = workers["parse"] * partitions * ROUNDS
    return {
        **{f"{role} workers": count for role, count in workers.items()},
        "input partitions, at least": workers["parse"],
        "`[kafka] partitions`": partitions,
        "envelopes a second": envelopes,
        "further cores for those envelopes": round(envelopes * sum(envelope.values())),
        "MB/s of input, uncompressed": round(rate * size / 1e6),
        "MB/s written to the brokers, and read back": round(rate * written / 1e6, 1),
    }


def sinks(workshop, count=3000):
    alerts = [receivers.alert(number, f"volume {number} is offline " * 5, lines=5) for number in range(count)]
    with ExitStack() as stack:
        splunk, hook = stack.enter_context(receivers.Splunk()), stack.enter_context(receivers.Webhook())
        stack.enter_context(servers.rsyslog(workshop.folder, port := free_port()))
        syslog = {"kind": "syslog", "url": f"tcp://127.0.0.1:{port}"}
        tables = {
            "OpenSearch": {"kind": "opensearch", "url": stack.enter_context(servers.opensearch())},
            "Splunk, a stand-in": {"kind": "splunk", "url": splunk.url, "token": receivers.TOKEN},
            "rsyslog, JSON": syslog,
            "rsyslog, CEF": syslog | {"format": "cef"},
            "webhook": {"kind": "webhook", "url": hook.url},
            "webhook, in hundreds": {"kind": "webhook", "url": hook.url, "batch_size": 100},
        }
        rows = []
        for name, table in tables.items():
            receivers.deliver([receivers.alert(count)], **table)
            cpu, clock = time.thread_time(), time.perf_counter()
            if refused := receivers.deliver(alerts, **table):
                sys.exit(f"{name} refused alerts: {refused.popitem()[1]}")
            cpu, clock = time.thread_time() - cpu, time.perf_counter() - clock
            rows.append([name, f"{cpu / count * 1e6:,.0f}", f"{round(count / clock, -2):,.0f}"])
    common.print_table(["sink", "µs of vobert's CPU an alert", "alerts a second, on loopback"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packs", type=Path, help="the folder of the labelled packs")
    parser.add_argument("--work", type=Path, help="keep models here, and use those that it has")
    args = parser.parse_args()
    workshop = common.Workshop.at(args.work)
    roles(args.packs, workshop)
    sinks(workshop)
