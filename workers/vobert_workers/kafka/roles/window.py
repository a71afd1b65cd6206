"""The window role: gathers each entity's lines into windows, and counts lines for the alert role."""

import time
from typing import Any

import structlog

from vobert_model.events import SECOND
from vobert_model.windows import Windows
from vobert_workers.kafka.bus.records import Batch, Output, Partition
from vobert_workers.kafka.roles.merger import Merger
from vobert_workers.kafka.roles.tallies import seal_tally
from vobert_workers.kafka.runtime import metrics
from vobert_workers.kafka.runtime.envelopes import dump_windows, opened, seal
from vobert_workers.kafka.runtime.role import Role
from vobert_workers.pipeline.config import Config

log = structlog.get_logger()


class Window(Role):
    round_bytes = 2**20

    def __init__(self, config: Config) -> None:
        super().__init__("window", config.kafka, config.kafka.named("lines"))
        self.state_topic = config.kafka.named("window-state")
        self._windows_topic, self._findings_topic = map(config.kafka.named, ("windows", "findings"))
        self._config = config
        self._mergers: dict[Partition, Merger] = {}

    def restore(self, states: dict[Partition, Any]) -> None:
        self._mergers = {partition: Merger(self._config, state) for partition, state in states.items()}
        self._measure()

    def save(self, partition: Partition) -> Any:
        return self._mergers[partition].save()

    async def process(self, batches: list[Batch]) -> list[Output]:
        batches = [batch for batch in batches if batch.values]
        return await self.offload(self._process, batches) if batches else []

    def _process(self, batches: list[Batch]) -> list[Output]:
        outputs: list[Output] = []
        for batch in batches:
            merger, number = self._mergers[batch.source], batch.source.partition
            for envelope in opened(self, batch, outputs):
                windows, tally = merger.take(envelope)
                if windows:
                    metrics.WINDOWS_CLOSED.inc(len(windows))
                    outputs += self._send(windows, number)
                if tally:
                    outputs += [Output(self._findings_topic, m, None, 0) for m in seal_tally(tally, number)]
            if not batch.lag and (early := merger.early()):
                outputs += self._send(early, number, early=True)
        self._measure()
        return outputs

    def _send(self, windows: Windows, number: int, **marks: bool) -> list[Output]:
        messages = seal(windows, lambda piece, _: {"windows": dump_windows(piece), **marks})
        return [Output(self._windows_topic, message, None, number) for message in messages]

    def _measure(self) -> None:
        windowers = [merger.windower for merger in self._mergers.values()]
        for windower in windowers:
            metrics.LINES_LATE.inc(windower.counts.pop("late", 0))
            if early := windower.counts.pop("early", 0):
                metrics.WINDOWS_EARLY.inc(early)
                log.warning(
                    "closed windows early; raise [kafka] partition_memory_mb or partitions", windows=early
                )
        metrics.HELD_BYTES.set(sum(windower.held_bytes for windower in windowers))
        metrics.OPEN_WINDOWS.set(sum(windower.open_entities for windower in windowers))
        slowest = min((merger.now for merger in self._mergers.values() if merger.now), default=0)
        metrics.CLOCK_DELAY.set_function(lambda: slowest and time.time() - slowest / SECOND)
