"""A deployment under test: its own topics and configuration, worker processes, and `scan` to compare with."""

import json
import random
import signal
from collections import Counter
from pathlib import Path

from tests import samples
from tests.brokers import Embedded, unique
from tests.kafka.processes import Worker
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.pipeline.config import load_config


def stream(lines=12_000, hosts=12, seed=0, start=0):
    """Hosts that run through the usual cycle, with a few failures and pauses. No two lines share a time."""
    chance, counts, second, records = random.Random(seed), Counter(), float(start), []
    for _ in range(lines):
        host = f"web-{chance.randrange(hosts)}"
        message = samples.CYCLE[counts[host] % 4].format(counts[host])
        counts[host] += 1
        second += 90 if chance.random() < 0.0005 else chance.uniform(0.001, 0.1)
        records.append(samples.record(second, samples.ODD if chance.random() < 0.001 else message, host))
    return records


def essence(document):
    """What a window has in common wherever its lines were read from."""
    event, ours = document["event"], document["vobert"]
    blamed = tuple(sorted(line["text"] for line in ours["lines"]))
    return ours["entity"], event.get("start"), event.get("end"), ours["line_count"], ours["anomalous"], blamed


def distinct(documents):
    """Each window once, having checked that its repeats say the same."""
    first = {}
    for document in documents:
        assert essence(first.setdefault(document["event"]["id"], document)) == essence(document)
    return list(first.values())


class Rig:
    """Without a `model`, workers take one from the bus. `kafka` overrides settings of that section."""

    def __init__(self, broker, model, directory, partitions=6, **kafka):
        self.broker, self.model, self.directory = broker, model, Path(directory)
        self.prefix = unique("test")
        self.topic, self.alerts, self.scores = (f"{self.prefix}-{n}" for n in ("logs", "alerts", "scores"))
        self.config = self.directory / f"{self.prefix}.toml"
        self.workers, self.records = [], []
        self._tables = {
            "model": {"path": str(model)} if model else {},
            "kafka": {
                "brokers": [broker.address],
                "prefix": self.prefix,
                "input_topics": [self.topic],
                "alerts_topic": self.alerts,
                "scores_topic": self.scores,
                "session_timeout": "6s",
            },
        }
        self.configure("kafka", **kafka)
        if isinstance(broker, Embedded):
            self.configure("kafka", api_version=broker.prepare(self.settings).api_version)
        elif partitions:
            broker.create_topic(self.topic, partitions)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()

    def configure(self, section, **values):
        self._tables.setdefault(section, {}).update(values)
        self.config.write_text(
            "".join(
                f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
                for name, table in self._tables.items()
            )
        )

    @property
    def settings(self):
        return load_config(self.config).kafka

    def produce(self, records, topic=None, **options):
        self.records += records
        self.broker.produce(topic or self.topic, records, **options)

    def start(self, role="all", *flags, **options):
        log = self.directory / f"{self.prefix}-{len(self.workers)}.log"
        self.workers.append(Worker([role, "--config", self.config, *flags], log, **options))
        return self.workers[-1]

    def drain(self, **options):
        return self.start("all", "--drain", **options).wait()

    def die(self, role, fault):
        """Run a worker until `fault` kills it."""
        return self.start(role, fault=fault).wait(-signal.SIGKILL)

    def committed(self, role="parse", topic=None):
        return self.broker.committed(
            f"{self.prefix}.{role}", f"{self.prefix}.{topic}" if topic else self.topic
        )

    def read(self, name):
        """The documents in an internal topic."""
        return self.broker.read(f"{self.prefix}.{name}")

    def end(self, name):
        with Cluster(self.settings) as cluster:
            return sum(cluster.ends([f"{self.prefix}.{name}"]).values())

    def scan(self):
        from vobert_workers.pipeline.opening import open_model
        from vobert_workers.pipeline.scan import scan

        file = samples.write(self.directory / f"{self.prefix}.jsonl", self.records)
        return [
            document for batch in scan([file], *open_model(None, self.config), True) for document in batch
        ]

    def assert_same_as_scan(self):
        """Every line is in exactly one window, which is scan's and has scan's verdict."""
        scores, expected = distinct(self.broker.read(self.scores)), self.scan()
        scored = sum(document["vobert"]["line_count"] for document in scores)
        assert scored == len(self.records), f"{scored} of {len(self.records)} lines were scored"
        ours, scans = Counter(map(essence, scores)), Counter(map(essence, expected))
        assert ours == scans, f"only here: {list(ours - scans)[:3]}; only in scan: {list(scans - ours)[:3]}"
        return scores
