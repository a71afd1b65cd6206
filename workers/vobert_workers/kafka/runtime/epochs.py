"""Leader epochs, by which a reader finds that a partition has been truncated under it.

A new leader may lack records that were read already, and then gives their offsets to new ones. Each record
bears the epoch of the leader that took it, and a leader can say where an earlier epoch ends in its own log.
aiokafka heeds neither: it reads on from its offset, whatever is there now.
"""

import struct
from collections.abc import Awaitable, Callable

from vobert_workers.kafka.bus.records import NO_EPOCH, Partition

_HEADER = struct.Struct(">8xiib")  # of a record batch: its length, its epoch and its format
_UNCOUNTED = 12  # bytes that come before those which the length counts


class Epochs:
    """Lets each partition be read in one epoch at a time. `end_of` asks a leader, and gives -1 for none."""

    def __init__(self, end_of: Callable[[Partition, int], Awaitable[int]]) -> None:
        self.current: dict[Partition, int] = {}
        self._end_of = end_of
        self._starts: dict[Partition, int] = {}
        self._met: dict[Partition, tuple[int, int]] = {}  # an offset, and the other epoch that begins there

    def start(self, partition: Partition, offset: int, epoch: int) -> None:
        self._starts[partition], self.current[partition] = offset, epoch
        self._met.pop(partition, None)

    def screen(self, partition: Partition, offset: int, batches: bytes) -> bytes | None:
        """Of a fetch from `offset`, the batches before the epoch changes. None if it does so at once."""
        at = 0
        while at + _HEADER.size <= len(batches):
            length, epoch, version = _HEADER.unpack_from(batches, at)
            epoch = epoch if version > 1 else NO_EPOCH
            if epoch != self.current.get(partition):
                if at:
                    return batches[:at]
                if (self._starts.get(partition), self.current.get(partition)) != (offset, NO_EPOCH):
                    self._met[partition] = offset, epoch
                    return None
                self.current[partition] = epoch
            at += _UNCOUNTED + max(0, length)
        return batches

    async def agreed(self, partition: Partition, offset: int, epoch: int) -> int:
        """How far the leader's log is still the one that was read, in `epoch`, up to `offset`."""
        if epoch == NO_EPOCH or await self._end_of(partition, epoch + 1) < 0:  # no later leader
            return offset
        end = await self._end_of(partition, epoch)
        return end if 0 <= end < offset else offset

    async def way_on(self, partition: Partition, offset: int) -> tuple[int | None, int]:
        """The offset and epoch to go on from when `offset` has been refused. None is the oldest record."""
        epoch, (met_at, met) = self.current[partition], self._met.get(partition, (None, NO_EPOCH))
        if (agreed := await self.agreed(partition, offset, epoch)) < offset:
            return agreed, epoch
        return (offset, met) if met_at == offset else (None, NO_EPOCH)
