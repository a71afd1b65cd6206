"""What the benchmarks share: the labelled packs, the yardstick, and a table."""

import atexit
import json
import shutil
import sys
import tempfile
import time
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for the tests' brokers and samples

HDFS = r"""
[input]
pattern = '^(?P<time>\d{6} \d{6}) (?P<pid>\d+) (?P<level>\w+) (?P<service>\S+): (?P<message>.*)$'
time_format = "%y%m%d %H%M%S"
[window]
kind = "session"
key_pattern = 'blk_-?\d+'
idle = "48h"
"""
BGL = '[window]\nkind = "session"\nkey = ["session"]'
ALERTS = '[window]\nkind = "time"\nkey = ["host"]\nspan = "5m"'

_EDGES = r"((?<=[^A-Za-z0-9])|^)({})((?=[^A-Za-z0-9])|$)"
_MASKS = {"IP": r"\d{1,3}\.\d{1,3}\.\d{1,3}\.\d{1,3}", "HEX": r"0x[a-f0-9A-F]+", "NUM": r"[\-\+]?\d+"}


def drain3_seconds(messages):
    """The yardstick: CPU seconds a line for stock drain3 with three masks to parse `messages`."""
    from drain3 import TemplateMiner
    from drain3.masking import MaskingInstruction
    from drain3.template_miner_config import TemplateMinerConfig

    config = TemplateMinerConfig()
    config.masking_instructions = [
        MaskingInstruction(_EDGES.format(rule), name) for name, rule in _MASKS.items()
    ]
    miner = TemplateMiner(config=config)
    start = time.process_time()
    for message in messages:
        miner.add_log_message(message)
    return (time.process_time() - start) / len(messages)


def messages_of(path):
    """The messages of a pack's file, as drain3 would be given them."""
    with Path(path).open(encoding="utf-8") as file:
        if Path(path).suffix == ".log":
            return [line.rstrip("\n").split(": ", 1)[1] for line in file]
        return [record.get("message", record.get("log")) for record in map(json.loads, file)]


@dataclass(frozen=True)
class Workshop:
    """A folder for models and generated inputs. What is in it already is used again."""

    folder: Path

    @classmethod
    def at(cls, folder):
        """Without a `folder`, one that is removed at exit."""
        if not folder:
            folder = tempfile.mkdtemp(prefix="vobert-benchmark-")
            atexit.register(shutil.rmtree, folder)
        Path(folder).mkdir(parents=True, exist_ok=True)
        return cls(Path(folder))

    def broker(self, port=None):
        """A context that runs Apache Kafka or, given a `port`, uses the one that runs there."""
        from tests.brokers import Kafka, unique

        broker = Kafka(self.folder / unique("kafka"), port=port)
        broker.directory.mkdir()
        return nullcontext(broker) if port else broker

    def model(self, name, log, settings=""):
        """The directory of a model trained on `log`."""
        from vobert_workers.pipeline.config import load_config
        from vobert_workers.pipeline.training.train import train

        config, model = self.folder / f"{name}.toml", self.folder / f"{name}.model"
        config.write_text(settings)
        if not model.exists():
            train([log], model, load_config(config))
        return model


def print_table(header, rows):
    """As Markdown, each row as it comes."""
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print(flush=True)
