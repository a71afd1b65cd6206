"""Verdicts and mutes in a compacted topic, where every worker finds them."""

from collections.abc import Sequence

import msgspec
import structlog

from vobert_model.alerting.feedback import Entry, decode_entry
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.bus.compacted import Compacted
from vobert_workers.kafka.bus.topics import create_topics

log = structlog.get_logger()


class TopicStore:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._topic = Compacted(cluster, "feedback")
        self._entries: list[Entry] = []

    def entries(self) -> list[Entry]:
        if self._topic.refresh():
            self._entries = []
            for key, record in self._topic.entries.items():
                try:
                    self._entries.append(decode_entry(record))
                except (ValueError, RecursionError) as error:
                    log.warning("passed over a record", topic=self._topic.topic, key=key, reason=str(error))
        return self._entries

    def add(self, entries: Sequence[Entry]) -> None:
        create_topics(self._cluster)
        self._topic.write({e.id: None if e.kind == "undone" else msgspec.json.encode(e) for e in entries})
