"""The forward role: the alerts topic to a sink. Each sink is a consumer group, so none waits for another."""

from typing import Any

import msgspec

from vobert_plugins.sinks import Courier, open_sinks
from vobert_workers.kafka.bus.records import Batch, Output
from vobert_workers.kafka.runtime import metrics
from vobert_workers.kafka.runtime.role import Role
from vobert_workers.pipeline.config import Config
from vobert_workers.pipeline.worker_settings import KafkaSettings


def forward_roles(config: Config) -> list[Role]:
    return [Forward(courier, config.kafka) for courier in open_sinks(config.sinks)]


class Forward(Role):
    interruptible = True

    def __init__(self, courier: Courier, settings: KafkaSettings) -> None:
        super().__init__(f"forward.{courier.name}", settings, settings.alerts_topic)
        self._courier = courier
        self._delivered = metrics.ALERTS_DELIVERED.labels(courier.name)
        metrics.SINK_HELD.labels(courier.name).set_function(lambda: bool(courier.fault))

    @property
    def fault(self) -> str:  # type: ignore[override]
        return self._courier.fault and "alerts are waiting for the sink"

    @property
    def detail(self) -> str:  # type: ignore[override]
        return self._courier.fault

    async def process(self, batches: list[Batch]) -> list[Output]:
        letters, records, alerts = [], [], []
        for batch in batches:
            for offset, value in zip(batch.offsets, batch.values, strict=True):
                try:
                    alerts.append(msgspec.json.decode(value or b"", type=dict[str, Any]))
                    records.append((batch.source, offset))
                except (ValueError, RecursionError):  # not vobert's, so not masked, and so not copied
                    letters.append(self.dead_letter(batch.source, offset, "not a JSON object"))
        before = self._courier.delivered
        for index, reason in (await self._courier.deliver(alerts)).items():
            letters.append(self.dead_letter(*records[index], reason, msgspec.json.encode(alerts[index])))
        self._delivered.inc(self._courier.delivered - before)
        return letters

    async def close(self) -> None:
        await self._courier.close()
