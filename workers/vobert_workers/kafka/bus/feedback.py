"""Verdicts and mutes in a compacted topic, where every worker finds them."""

from collections.abc import Sequence

import msgspec
import structlog

from vobert_model.alerting.feedback import Entry, decode_entry
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.bus.compacted import Compacted
from vobert_workers.kafka.bus.topics import create_topics
from vobert_workers.pipeline.feedback import Store

log = structlog.get_logger()


class TopicStore(Store):
    """Undoings stay in it, so that a folder which is published later cannot revive what they withdrew."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._topic = Compacted(cluster, "feedback")
        self._latest: dict[str, Entry] = {}

    def latest(self) -> dict[str, Entry]:
        if self._topic.refresh():
            self._latest = {}
            for key, record in self._topic.entries.items():
                try:
                    self._latest[key] = decode_entry(record)
                except (ValueError, RecursionError) as error:
                    log.warning("passed over a record", topic=self._topic.topic, key=key, reason=str(error))
        return self._latest

    def add(self, entries: Sequence[Entry]) -> None:
        create_topics(self._cluster)
        self._topic.write({entry.id: msgspec.json.encode(entry) for entry in entries})
