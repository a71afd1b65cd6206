"""The score role: the only one that needs torch, and the one to give a GPU."""

import time
from typing import Any

import numpy as np
import structlog

from vobert_model.alerting.early import conclusive
from vobert_model.directory import Model
from vobert_model.scoring.detector import false_alert_rate
from vobert_model.scoring.documents import Document
from vobert_model.training import Summary
from vobert_model.windows import Windows, weight
from vobert_workers.kafka.bus.records import Batch, Output, Partition
from vobert_workers.kafka.runtime import metrics
from vobert_workers.kafka.runtime.envelopes import as_json, dump_windows, load_windows, opened, seal
from vobert_workers.kafka.runtime.role import Role
from vobert_workers.pipeline.config import Config
from vobert_workers.pipeline.score import ScoreStage
from vobert_workers.pipeline.training.drift import Drift
from vobert_workers.pipeline.training.sample import Sampler

log = structlog.get_logger()

_REMINDER_SECONDS = 3600
_BATCH_BYTES = 16 * 2**20


class Score(Role):
    """Beside scoring, it measures drift and keeps the sample for retraining."""

    def __init__(self, config: Config, model: Model) -> None:
        super().__init__("score", config.kafka, config.kafka.named("windows"))
        self._sampler, self._cut = Sampler(), config.window
        self.adopt(model, config)

    def adopt(self, model: Model, config: Config) -> None:
        rate = false_alert_rate(config.detection, model.part("summary", Summary).windows_per_day)
        self._stage, self._drift, self._advise_at = ScoreStage(model, config), Drift(model, rate), 0.0
        metrics.DRIFT.set(0)
        metrics.RETRAIN_ADVISED.set(0)

    def restore(self, states: dict[Partition, Any]) -> None:
        self._sampler.share = len(states) / self.settings.partitions

    async def process(self, batches: list[Batch]) -> list[Output]:
        batches = [batch for batch in batches if batch.values]
        return await self.offload(self._process, batches) if batches else []

    def _process(self, batches: list[Batch]) -> list[Output]:
        outputs: list[Output] = []
        findings: list[Document] = []
        closed, size = list[Windows](), 0
        for envelope in (envelope for batch in batches for envelope in opened(self, batch, outputs)):
            windows = load_windows(envelope["windows"])
            if envelope.get("early"):
                findings += conclusive(self._stage.process(windows, False))
                continue
            closed.append(windows)
            if (size := size + weight(windows.lines)) >= _BATCH_BYTES:  # a small round may inflate a lot
                findings += self._score(Windows.concat(closed), outputs)
                closed, size = [], 0
        if closed:
            findings += self._score(Windows.concat(closed), outputs)
        if findings:
            messages = seal(list(map(as_json, findings)), lambda piece, _: {"findings": piece})
            outputs += [Output(self.settings.named("findings"), message, None, 0) for message in messages]
        for batch in batches:
            for stamp in batch.stamps:
                metrics.LATENCY.observe(max(0, time.time() - stamp / 1000))
        return outputs

    def _score(self, windows: Windows, outputs: list[Output]) -> list[Document]:
        """The documents of the anomalous windows. `outputs` gains the scores and the sample."""
        stage, topic = self._stage, self.settings.scores_topic
        new_before = stage.new_lines
        documents = stage.process(windows, bool(topic))
        if topic:
            outputs += [Output(topic, as_json(doc), doc["event"]["id"].encode()) for doc in documents]
        findings = [doc for doc in documents if doc["vobert"]["anomalous"]]
        metrics.LINES_SCORED.inc(len(windows.lines))
        metrics.LINES_NEW.inc(stage.new_lines - new_before)
        metrics.WINDOWS_SCORED.inc(len(windows))
        metrics.WINDOWS_ANOMALOUS.inc(len(findings))
        self._measure_drift(windows, len(findings))
        outputs += self._sample(windows)
        return findings

    def _measure_drift(self, windows: Windows, anomalous: int) -> None:
        drift = self._drift
        drift.add(windows, anomalous)
        metrics.DRIFT.set(drift.ratio)
        metrics.RETRAIN_ADVISED.set(bool(advice := drift.advice()))
        if advice and time.time() > self._advise_at:
            self._advise_at = time.time() + _REMINDER_SECONDS
            log.warning("it is time to retrain: run 'vobert model retrain'", reason=advice)

    def _sample(self, windows: Windows) -> list[Output]:
        """An envelope gives one weight for all its windows, which is enough to tell the stream's volume."""
        taken, weights = self._sampler.take(windows)
        if not len(taken):
            return []
        common = {"cut": self._cut, "weight": float(np.mean(weights))}
        messages = seal(taken, lambda piece, _: {"windows": dump_windows(piece), **common})
        return [Output(self.settings.named("sample"), message) for message in messages]
