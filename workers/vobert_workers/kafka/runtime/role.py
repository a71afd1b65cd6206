"""What a worker needs of a role. Fetching, sending, state and offsets are the runner's business."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import msgspec

from vobert_model.directory import Model
from vobert_workers.kafka.bus.records import Batch, Output, Partition
from vobert_workers.pipeline.config import Config
from vobert_workers.pipeline.worker_settings import KafkaSettings

T = TypeVar("T")


class Role:
    """One consumer group's work. Its methods are called one at a time; the async ones must not block."""

    round_bytes = 2**19
    """About how much `process` is given at once."""

    linger = 0.0
    """How many seconds to let records gather between rounds, when there is no backlog."""

    interruptible = False
    """Whether `process` may wait for ever. A stop or a rebalance then cancels it, and its input is kept."""

    fault = ""
    """What holds the role up, if anything does. The worker is then not ready, and `--drain` gives up."""

    detail = ""
    """More about the fault, which may quote a log line, and so is not served at /readyz."""

    state_topic = ""
    """Where the runner keeps what `save` returns. A role without one has no state."""

    def __init__(self, name: str, settings: KafkaSettings, topic: str = "") -> None:
        self.name = name
        self.group = settings.named(name)
        self.settings = settings
        self._topic = topic
        self._thread = ThreadPoolExecutor(1, name)

    async def offload(self, function: Callable[..., T], *args: Any) -> T:
        """Compute in the role's own thread, so that the other roles of the process carry on."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *args)

    def adopt(self, model: Model, config: Config) -> None:
        """Use this model from the next batch on. It may be called from any thread."""

    async def topics(self) -> Mapping[str, object]:
        """The topics to read, by name. Asked every few seconds; any change starts a rebalance."""
        return {self._topic: None}

    async def doubts(self, batches: list[Batch]) -> bool:
        """Whether these records may be of other topics than the ones that it last listed."""
        return False

    async def wanted(self, partitions: Collection[Partition]) -> Collection[Partition]:
        """Which of its partitions to read next."""
        return partitions

    async def process(self, batches: list[Batch]) -> list[Output]:
        """Work through `batches`. Their offsets are committed once the result is acknowledged.

        It is called about twice a second even if there are none. An exception stops the worker.
        """
        raise NotImplementedError

    async def finish(self) -> list[Output]:
        """What to send when `--drain` has reached the end of the input."""
        return []

    def note(self, partition: Partition) -> str:
        """A few characters to commit beside the offset, which the group's other workers can read."""
        return ""

    def trusts(self, partition: Partition, note: str) -> bool:
        """Whether to go on from an offset that was committed with this note, rather than from the start."""
        return True

    def restore(self, states: dict[Partition, Any]) -> None:
        """Forget all partitions and take up these, each from what `save` gave or else from None."""

    def save(self, partition: Partition) -> Any:
        """A partition's state, as plain data that msgpack can hold."""

    async def close(self) -> None:
        """Release what it holds, as the worker stops."""

    def dead_letter(self, source: Partition, offset: int, reason: str, value: bytes = b"") -> Output:
        """The message for a record that has to be given up. `value` must hold no credentials."""
        letter = {
            "version": 1,
            "stage": self.name,
            "source": f"{source}:{offset}",
            "reason": reason,
            "value": value[: 2**16].decode(errors="backslashreplace"),
        }
        return Output(self.settings.named("dead-letters"), msgspec.json.encode(letter))
