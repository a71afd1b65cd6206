"""The alert role: all that spans windows, which is why its topic has one partition."""

import time
from typing import Any

import msgspec
import structlog

from vobert_model.alerting.feedback import Entry
from vobert_model.alerting.front import Front
from vobert_model.alerting.stage import Alerter
from vobert_model.alerting.watchers import Knowledge
from vobert_model.directory import Model
from vobert_model.errors import VobertError
from vobert_model.scoring.documents import Document
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.bus.feedback import TopicStore
from vobert_workers.kafka.bus.records import Batch, Output, Partition
from vobert_workers.kafka.roles.tallies import open_tally
from vobert_workers.kafka.runtime import metrics
from vobert_workers.kafka.runtime.envelopes import as_json, opened
from vobert_workers.kafka.runtime.role import Role
from vobert_workers.pipeline.config import Config
from vobert_workers.pipeline.feedback import FolderStore, Store, standing

log = structlog.get_logger()

_FEEDBACK_SECONDS = 2  # how old its knowledge of verdicts and mutes may be when a finding comes


class Alert(Role):
    def __init__(self, config: Config, model: Model, cluster: Cluster) -> None:
        super().__init__("alert", config.kafka, config.kafka.named("findings"))
        self.state_topic = config.kafka.named("alert-state")
        stores: list[Store] = [FolderStore(config.model_folder)] if config.model_folder else []
        self._entries: dict[Store, dict[str, Entry]] = {store: {} for store in (*stores, TopicStore(cluster))}
        self.adopt(model, config)
        self.restore({})

    def adopt(self, model: Model, config: Config) -> None:
        self._latest = Knowledge.of(model), config.detection

    def restore(self, states: dict[Partition, Any]) -> None:
        state = next(iter(states.values()), None)
        self._in_use, self._heeded_at = self._latest, 0.0
        self._front = Front(self.settings.partitions, state and state["front"])
        self._alerter = Alerter(*self._in_use)
        self._alerter.heed(standing(*self._entries.values()))
        if state:
            self._alerter.restore(state["alerter"])

    def save(self, partition: Partition) -> Any:
        return {"alerter": self._alerter.save(), "front": self._front.save()}

    async def process(self, batches: list[Batch]) -> list[Output]:
        batches = [batch for batch in batches if batch.values]
        return await self.offload(self._process, batches[0]) if batches else []

    async def finish(self) -> list[Output]:
        return self._published(self._alerter.flush())

    def _process(self, batch: Batch) -> list[Output]:
        if self._in_use is not self._latest:
            self.restore({batch.source: self.save(batch.source)})
        if time.monotonic() > self._heeded_at + _FEEDBACK_SECONDS:
            self._heed()
        outputs: list[Output] = []
        for envelope in opened(self, batch, outputs):
            now = time.time_ns() // 1000
            if "findings" in envelope:
                outputs += self._published(
                    self._alerter.process(map(msgspec.json.decode, envelope["findings"]), now)
                )
            elif self._front.is_new(envelope["partition"], envelope["mark"]):
                tally = open_tally(envelope)
                front, end = self._front.take(envelope["partition"], tally)
                self._alerter.count(tally.counts, tally.late)
                outputs += self._published(self._alerter.process([], now, front, end))
        while self._alerter.withheld:
            reason, count = self._alerter.withheld.popitem()
            metrics.ALERTS_WITHHELD.labels(reason).inc(count)
        return outputs

    def _heed(self) -> None:
        """A store that cannot be read keeps what it last said: alerts must not wait for it."""
        before = dict(self._entries)
        for store in before:
            try:
                self._entries[store] = store.latest()
            except VobertError as error:
                log.warning("cannot read verdicts and mutes", error=str(error))
        if self._entries != before:
            self._alerter.heed(standing(*self._entries.values()))
        self._heeded_at = time.monotonic()

    def _published(self, alerts: list[Document]) -> list[Output]:
        """Each is keyed by its incident, so that its updates stay in order."""
        metrics.ALERTS.inc(len(alerts))
        topic = self.settings.alerts_topic
        return [Output(topic, as_json(alert), alert["vobert"]["incident"]["id"].encode()) for alert in alerts]
