"""Training that needs only the bus: the first model from its history, and later ones from the sample."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np

from vobert_model.directory import Model
from vobert_model.errors import VobertError
from vobert_model.kinds.sequences import group_names
from vobert_model.network.encoder import fetch
from vobert_model.settings import WindowSettings
from vobert_model.signals import Progress
from vobert_model.training import Summary
from vobert_model.windows import Windows
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.bus.feedback import TopicStore
from vobert_workers.kafka.bus.stretches import Stretches
from vobert_workers.kafka.bus.topics import SAMPLE_DAYS, input_topics
from vobert_workers.kafka.models.history import Backlog, retained
from vobert_workers.kafka.models.releases import Releases
from vobert_workers.kafka.runtime.envelopes import CorruptEnvelopeError, load_windows, unpack
from vobert_workers.pipeline.config import Config
from vobert_workers.pipeline.evaluation.labels import Labels
from vobert_workers.pipeline.feedback import FolderStore, standing
from vobert_workers.pipeline.training.retrain import retrain
from vobert_workers.pipeline.training.sample import Sample
from vobert_workers.pipeline.training.train import learn, train_on

_LEAST_LINES = 3000
_LEAST_WINDOWS = 10  # of one service
_MOST_RECORDS = 5_000_000
_BATCH_LINES = 50_000


def train_on_topics(
    out: Path, config: Config, progress: Progress, since: int, until: int, labels: Labels | None
) -> Summary:
    """Learn from what the input topics hold between two of Kafka's timestamps. It writes nothing there."""
    with Cluster(config.kafka) as cluster:
        found = input_topics(cluster)
        if absent := set(config.kafka.input_names) - set(found) or (not found and config.kafka.input_topics):
            raise VobertError(
                f"there is no input topic {min(absent)}; check --topics or [kafka] input_topics"
            )
        backlog, verdicts = Backlog(cluster, config, since, until), TopicStore(cluster).entries()
        return train_on(backlog, out, config, progress, verdicts, labels=labels)


def await_history(cluster: Cluster, config: Config, progress: Progress) -> None:
    """`begin`, once there is enough to learn from."""
    fetch(config.model.encoder)  # should it be out of reach, say so before any waiting
    began = time.monotonic()
    while lack := _lack(cluster, config):
        progress(lack, 0)
        time.sleep(min(60, max(2, 4 * (time.monotonic() - began))))
        began = time.monotonic()
    begin(cluster, config, progress)


def begin(cluster: Cluster, config: Config, progress: Progress) -> None:
    """Learn the first model from the latest history that the input topics hold, and publish it."""
    if lack := _lack(cluster, config):
        raise VobertError(f"there is no model, and {lack}; name one with --model, or leave out --drain")
    model = learn(
        Backlog(cluster, config, most=_MOST_RECORDS), config, progress, TopicStore(cluster).entries()
    )
    if not (releases := Releases(cluster)).refresh():
        releases.publish(model, "learned", None)


def _lack(cluster: Cluster, config: Config) -> str:
    """What the history still needs for a first model, if anything."""
    if not input_topics(cluster):
        return f"there is no input topic {', '.join(config.kafka.input_topics)} to learn from"
    lines, windows = 0, Counter[str]()
    for batch in Backlog(cluster, config, most=_MOST_RECORDS):
        lines += len(batch.lines)
        windows.update(group_names(batch, config.window))
        if lines >= _LEAST_LINES and max(windows.values()) >= _LEAST_WINDOWS:
            return ""
    has, needs, what = lines, _LEAST_LINES, "lines"
    if has >= needs:
        has, needs, what = max(windows.values()), _LEAST_WINDOWS, "windows of one service"
    return f"the history has {has:,} of {needs:,} {what}, and needs {needs - has:,} more"


def learn_next(cluster: Cluster, model: Model, config: Config, progress: Progress) -> Model:
    """The successor of `model`. If there is to be none, a VobertError says why."""
    config = config.under(model)
    in_folder = FolderStore(config.model_folder).latest() if config.model_folder else {}
    verdicts = standing(in_folder, TopicStore(cluster).latest())
    return retrain(stored_samples(cluster, config), model, config, progress, verdicts)


def renew(cluster: Cluster, config: Config, progress: Progress) -> Model:
    """Replace the current model on the bus with its successor."""
    releases = Releases(cluster)
    model, current = releases.required(), releases.all[0]
    successor = learn_next(cluster, model, config, progress)
    if not releases.publish(successor, "retrained", current):
        raise VobertError("another model became current meanwhile, and stays so; see 'vobert model list'")
    return successor


def stored_samples(cluster: Cluster, config: Config) -> Iterator[Sample]:
    """Those of the last four weeks whose windows were cut as they are now."""
    since = round((time.time() - SAMPLE_DAYS * 86_400) * 1000)
    batch, lines = [], 0
    with Stretches(config.kafka, retained(cluster, [config.kafka.named("sample")], since)) as records:
        for record in records:
            with suppress(CorruptEnvelopeError):
                envelope = unpack(record.value)
                if msgspec.convert(envelope["cut"], WindowSettings) == config.window:
                    windows = load_windows(envelope["windows"])
                    batch.append(Sample(windows, np.full(len(windows), envelope["weight"])))
                    lines += len(windows.lines)
            if lines >= _BATCH_LINES:
                yield _joined(batch)
                batch, lines = [], 0
    if batch:
        yield _joined(batch)


def _joined(samples: list[Sample]) -> Sample:
    windows, weights = zip(*samples, strict=True)
    return Sample(Windows.concat(windows), np.concatenate(weights))
