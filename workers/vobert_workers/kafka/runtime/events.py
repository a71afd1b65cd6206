"""What an agent's stream holds."""

from dataclasses import dataclass

from vobert_workers.kafka.bus.records import Batch, Partition


@dataclass(frozen=True)
class Assigned:
    """These partitions are the agent's, once it has called `resume`."""

    partitions: list[Partition]


@dataclass(frozen=True)
class Revoked:
    """The agent loses all its partitions when it next reads the stream. Until then it may commit."""


@dataclass(frozen=True)
class Fetched:
    batches: list[Batch]
    heard_at: float  # the wall-clock time since which the brokers have answered for every partition asked


@dataclass(frozen=True)
class Lost:
    """The brokers no longer have what was to be read at `offset`, and reading goes on from `resumed_at`."""

    partition: Partition
    offset: int
    resumed_at: int


Event = Assigned | Revoked | Fetched | Lost
