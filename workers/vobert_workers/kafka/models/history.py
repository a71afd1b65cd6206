"""What the input topics still hold, cut into windows for training. It touches no consumer group."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import median_low

import numpy as np
from kafka import TopicPartition
from kafka.admin import OffsetSpec

from vobert_model.templates import Catalog
from vobert_model.windows import ArrivalClock, Windower, Windows
from vobert_workers.kafka.bus.clients import Cluster, explained
from vobert_workers.kafka.bus.records import Partition
from vobert_workers.kafka.bus.stretches import Stretches
from vobert_workers.kafka.bus.topics import input_topics
from vobert_workers.pipeline.config import Config
from vobert_workers.pipeline.parse import Parser, Records

_FOREVER = 2**62
_BATCH = 5000  # records
_VOTERS = 9  # records whose median timestamp counts, as a shipper may stamp them by a wrong clock
_HELD_BYTES = 256 * 2**20


@explained()
def retained(cluster: Cluster, topics: list[str], since: int = 0) -> dict[Partition, range]:
    """The offsets that the topics hold, from a time in milliseconds if one is given."""
    ends = cluster.ends(topics)
    asked = {TopicPartition(*partition): since or OffsetSpec.EARLIEST for partition in ends}
    starts = cluster.admin.list_partition_offsets(asked) if asked else {}
    return {
        partition: range(start, end)
        for partition, end in ends.items()
        if 0 <= (start := starts[TopicPartition(*partition)].offset) < end
    }


class Backlog:
    """The input as it stands: between two of Kafka's timestamps, and at `most` the latest so many records."""

    def __init__(
        self, cluster: Cluster, config: Config, since: int = 0, until: int = _FOREVER, most: int = _FOREVER
    ) -> None:
        topics = list(input_topics(cluster))
        wanted = retained(cluster, topics, since)
        share = min(1, most / max(1, sum(map(len, wanted.values()))))
        self._ranges = {p: offsets[int(len(offsets) * (1 - share)) :] for p, offsets in wanted.items()}
        oldest = retained(cluster, topics) if since else wanted
        # Those whose earlier records are wanted, but gone or too many.
        self._cut = {
            p for p, at in self._ranges.items() if share < 1 or 0 < at.start <= oldest.get(p, at).start
        }
        self._config, self._since, self._until = config, since, until

    def __iter__(self) -> Iterator[Windows]:
        """Partitions are read abreast, so that no window closes while one still holds some of its lines."""
        config, whole_from = self._config, self._whole_from()
        parser, windower = Parser(config, Catalog()), Windower(config.window, _HELD_BYTES)
        clocks = {partition: ArrivalClock() for partition in self._ranges}
        with Stretches(config.kafka, self._ranges) as stretches:
            while unread := stretches.unread:
                partition = min(unread, key=lambda p: (clocks[p].now, -len(unread[p])))
                records = stretches.take(partition, _BATCH)
                if records and median_low(r.timestamp for r in records[-_VOTERS:]) >= self._until:
                    unread.pop(partition, None)
                since = max(self._since, whole_from[partition.topic])
                if not (records := [r for r in records if since <= max(0, r.timestamp) < self._until]):
                    continue
                offsets, stamps = np.array([(r.offset, max(0, r.timestamp) * 1000) for r in records]).T
                batch = Records(str(partition), [record.value for record in records], offsets, stamps)
                lines, _ = parser.process(batch, clocks[partition])
                if len(windows := windower.process(lines, min((clocks[p].now for p in unread), default=0))):
                    yield windows
        if len(windows := windower.flush()):
            yield windows

    def _whole_from(self) -> Mapping[str, int]:
        """Retention cuts each partition at another time, and windows before the last cut lack lines."""
        sizes: dict[str, int] = defaultdict(int)
        for partition, offsets in self._ranges.items():
            sizes[partition.topic] = max(sizes[partition.topic], len(offsets))
        cut = {
            partition: offsets[:_VOTERS]
            for partition, offsets in self._ranges.items()
            if partition in self._cut and len(offsets) > sizes[partition.topic] // 100
        }
        times: dict[str, int] = defaultdict(int)
        with Stretches(self._config.kafka, cut) as heads:
            for partition in cut:
                stamps = [record.timestamp for record in heads.take(partition, _VOTERS)]
                times[partition.topic] = max(times[partition.topic], median_low(stamps or [0]))
        return times
