"""A compacted topic of one partition, as a mapping that every worker can follow."""

from collections.abc import Iterator, Mapping

from aiokafka import AIOKafkaProducer

from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.bus.records import Partition
from vobert_workers.kafka.bus.stretches import Blocking, Stretches


class Compacted:
    """Its methods block, so a role calls them through `offload`. They raise VobertError."""

    def __init__(self, cluster: Cluster, name: str) -> None:
        self.topic = cluster.settings.named(name)
        self.entries: dict[str, bytes] = {}  # as of the last `refresh`, in the order written
        self._cluster = cluster
        self._end = 0

    def refresh(self) -> bool:
        """Bring `entries` up to date, and say if the topic has changed. If not, that costs two requests."""
        if (end := self._find_end()) == self._end:
            return False
        entries: dict[str, bytes] = {}
        for key, value in self.records():
            entries.pop(key, None)
            if value is not None:
                entries[key] = value
        self.entries, self._end = entries, end
        return True

    def records(self) -> Iterator[tuple[str, bytes | None]]:
        """What the topic holds, with the replaced and deleted entries that compaction has yet to remove."""
        with Stretches(self._cluster.settings, {Partition(self.topic, 0): range(self._find_end())}) as whole:
            yield from ((record.key.decode(errors="replace"), record.value) for record in whole if record.key)

    def write(self, entries: Mapping[str, bytes | None]) -> None:
        """Set entries in order, or delete those that are None. Each must fit in `MAX_BYTES`."""
        with Blocking() as calls:
            producer = calls.connect(AIOKafkaProducer, self._cluster.settings, enable_idempotence=True)
            for key, value in entries.items():
                calls.run(producer.send_and_wait(self.topic, value, key.encode(), partition=0))

    def _find_end(self) -> int:
        """A topic that does not exist is empty."""
        return self._cluster.ends([self.topic]).get(Partition(self.topic, 0), 0)
