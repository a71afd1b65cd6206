"""What is read from the bus, and what is sent to it."""

from dataclasses import dataclass
from typing import NamedTuple

MAX_BYTES = 900_000
"""Of a message. Brokers take about a megabyte unless told otherwise."""

NO_EPOCH = -1


class Partition(NamedTuple):
    topic: str
    partition: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.partition}"


class Commit(NamedTuple):
    """How far a consumer group has got in a partition."""

    offset: int
    note: str


@dataclass(frozen=True)
class Batch:
    """The next records of one partition, as columns. It may have none, and only tell how far that has got."""

    source: Partition
    values: list[bytes | None]
    offsets: list[int]
    stamps: list[int]  # Kafka's timestamps, in milliseconds
    end: int  # the offset that follows, which transactions and compaction may put past the last record
    epoch: int  # of the leader that took the records; it rises before any offset is used a second time
    lag: int
    complete_at: float  # if not 0, a wall-clock time by which the partition held nothing further


class Output(NamedTuple):
    """A message to send. Of those for one stated partition, none is sent until the last is acknowledged."""

    topic: str
    value: bytes | None
    key: bytes | None = None
    partition: int | None = None
