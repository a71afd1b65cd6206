"""Someone who types the manual's commands, with files, a broker and a receiver of their own."""

import gzip
import io
import json
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from tests import samples
from tests.brokers import Broker
from tests.kafka.processes import Worker
from tests.sinks.receivers import Bulk
from vobert_workers.cli.arguments import parse
from vobert_workers.cli.main import main

NOISE = "fan tray reports power supply failure"
ALERT_ID, ENTRY_ID = re.compile(r"\b[\da-f]{32}\b"), re.compile(r"(?<=--undo )[\da-f]+")


def failing(host, failure=samples.ODD):
    return [
        record | {"host": host, "message": record["message"].replace(samples.ODD, failure)}
        for record in samples.probe()
    ]


_LOGS = {
    "yesterday.log": samples.base(),
    "today.log": samples.probe(),
    "app.log": samples.base(1400) + failing("web-2"),
    "test.log": samples.base(200) + failing("web-2"),
    "logs.jsonl": samples.base(1400) + failing("web-2"),
}


@dataclass
class Bus:
    broker: Broker
    topic: str
    prefix: str
    sink: Bulk

    def own(self, text):
        """An example, with these addresses in place of its own."""
        text = re.sub(r"(kafka|localhost):9092", self.broker.address, text)
        text = re.sub(r'(?<=--topics )logs|(?<=\[")logs(?="\])', self.topic, text)
        return text.replace("http://localhost:9200", self.sink.url)

    def alerts(self):
        return self.broker.read(f"{self.prefix}.alerts")


@dataclass
class Result:
    args: object
    printed: bytes = b""
    said: str = ""

    @property
    def rows(self):
        return [json.loads(line) for line in self.printed.splitlines()]


class Reader:
    """Works in the current folder. Workers run on until it leaves its context."""

    def __init__(self, model, bus=None):
        self.bus, self.workers, self.listed = bus, [], []
        self._model = model

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()

    def type(self, line):
        """Yields the result of each command of a pipeline."""
        line = self.bus.own(line) if self.bus else line
        line = ALERT_ID.sub(lambda _: self.bus.alerts()[0]["event"]["id"], line)
        line = ENTRY_ID.sub(lambda _: self.listed[0]["id"], line)
        pipeline, _, target = line.partition("#")[0].partition(" > ")
        piped = b""
        for command in pipeline.split(" | "):
            program, *words = shlex.split(command)
            assert program == "vobert"
            for before, word in zip(["", *words], words, strict=False):
                if before != "--out" and not Path(word).exists():
                    self._provide(Path(word))
            result = self.run(*words, stdin=piped)
            piped = result.printed
            yield result
        if target:
            Path(target.strip()).write_bytes(piped)

    def run(self, *words, stdin=b""):
        args = parse(words := list(map(str, words)))
        if args.command == "worker":
            self.workers.append(Worker(words[1:], Path(f"worker-{len(self.workers)}.log").absolute()))
            return Result(args)
        if args.command == "tail" and not args.dump:
            return Result(args, _first_line(words))
        out, said = io.TextIOWrapper(io.BytesIO(), write_through=True), io.StringIO()
        piped = io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin)))
        with redirect_stdout(out), redirect_stderr(said), mock.patch("sys.stdin", piped):
            status = main(words)
        assert status == 0, f"vobert {shlex.join(words)}: {said.getvalue()}"
        return Result(args, out.buffer.getvalue(), said.getvalue())

    def _provide(self, path):
        """Make the file, if it is one that the manual takes its reader to have."""
        match path.name:
            case name if name in _LOGS:
                samples.write(path, _LOGS[name])
            case "app.log.1.gz":
                path.write_bytes(gzip.compress(samples.write(path, samples.base(600, "web-3")).read_bytes()))
            case "labels.csv":
                path.write_text("entity,label\nweb-1,normal\nweb-2,anomalous\n")
            case "DIR" | "vobert-model":
                shutil.copytree(self._model, path)
            case "noise.jsonl" | "outage.jsonl":
                log = failing("web-1", NOISE) if path.stem == "noise" else failing("web-2")
                log = samples.write(path.with_suffix(".log"), log)
                path.write_bytes(self.run("scan", log, "--model", self._model).printed)


def _first_line(words):
    """Run a command that does not end, until it has printed a line, and press Ctrl-C."""
    with subprocess.Popen([samples.VOBERT, *words], stdout=subprocess.PIPE) as process:
        try:
            line = process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    return line
