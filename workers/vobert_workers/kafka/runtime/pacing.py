"""Two reasons to read more slowly, both so that a backlog waits in the input topics, where it is safe."""

import asyncio
import heapq
import time
from collections.abc import Collection

import numpy as np
import structlog

from vobert_model.columns import Array
from vobert_model.errors import VobertError
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.bus.records import Output

log = structlog.get_logger()

READERS = {"lines": "window", "windows": "score", "findings": "alert"}
"""The role that reads each internal topic."""


class Lead:
    """How much has been sent on from beyond the slowest input partition, and so waits in open windows."""

    def __init__(self, partitions: int) -> None:
        self._sent: list[tuple[int, list[int]]] = []
        self._bytes = np.zeros(partitions, np.int64)

    def add(self, clock: int, routes: Array, line_bytes: int) -> None:
        """Lines have gone to the internal partitions `routes`, from a source that is now at `clock`."""
        sizes = np.bincount(routes, minlength=len(self._bytes)) * line_bytes
        heapq.heappush(self._sent, (clock, sizes.tolist()))
        self._bytes += sizes

    def over(self, slowest: int) -> int:
        """The bytes in the internal partition that has the most."""
        while self._sent and self._sent[0][0] <= slowest:
            self._bytes -= heapq.heappop(self._sent)[1]
        return int(self._bytes.max())


class Throttle:
    """Stops a role before retention by size can delete what the next role has yet to read."""

    def __init__(self, cluster: Cluster, topic: str) -> None:
        self._cluster = cluster
        self._topic, self._reader = cluster.settings.named(topic), cluster.settings.named(READERS[topic])
        self._room = cluster.settings.partition_disk_mb * 2**20
        self._bytes = self._messages = 0  # written since there was last found to be room
        self._shut_until = 0.0

    def count(self, outputs: Collection[Output]) -> None:
        sizes = [len(output.value or b"") for output in outputs if output.topic == self._topic]
        self._messages += len(sizes)
        self._bytes += sum(sizes)

    async def is_shut(self) -> bool:
        if self._bytes < self._room // 32:
            return False
        if time.monotonic() > self._shut_until:
            try:
                # They tell lag in messages only, so take those to be of the size of the latest.
                if await asyncio.to_thread(self._lag) * self._bytes / self._messages < self._room / 2:
                    self._bytes = self._messages = 0
                    return False
                log.warning("waiting for the next role to catch up", topic=self._topic, group=self._reader)
            except VobertError as error:
                log.warning("waiting to learn how far the next role has got", reason=str(error))
            self._shut_until = time.monotonic() + 1
        return True

    def _lag(self) -> int:
        ends = self._cluster.ends([self._topic])
        done = self._cluster.committed(self._reader, ends)
        return max((end - (done[p].offset if p in done else 0) for p, end in ends.items()), default=0)
