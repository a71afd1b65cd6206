"""Where a worker's models come from: a folder if it has one, and otherwise the bus."""

import math
import time
from contextlib import suppress
from pathlib import Path

import structlog

from vobert_model.directory import Model
from vobert_model.errors import VobertError
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.models.releases import Offer, Release, Releases
from vobert_workers.kafka.models.trainer import Job, Trainer
from vobert_workers.kafka.runtime.watchdog import Watchdog
from vobert_workers.pipeline.config import Config

log = structlog.get_logger()


class FolderSupply:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: dict[Path, tuple[int, int, int]] | None = None

    def offer(self) -> Offer | None:
        """The model, if any of its files has changed: a copy may bring the manifest before the rest."""
        seen, self._seen = self._seen, {}
        for pattern in ("model.json", "parts-*", "arrays-*", "encoder-*/*"):
            with suppress(OSError):
                for path in self._folder.glob(pattern):
                    status = path.stat()
                    self._seen[path] = status.st_ino, status.st_size, status.st_mtime_ns
        return None if seen == self._seen else Offer(self._folder, None)


class BusSupply:
    def __init__(self, cluster: Cluster) -> None:
        self.releases = Releases(cluster)
        self._seen: Release | None = None

    def offer(self) -> Offer | None:
        """The current model, if there has been a release."""
        if not (known := self.releases.refresh()) or known[0] == self._seen:
            return None
        offer, self._seen = self.releases.fetch(known[0]), known[0]
        return offer

    def first(self, job: Job | None, config: Config, watchdog: Watchdog) -> Model:
        """The model to start with. With none, each worker that has a `job` trains, and the quickest wins."""
        if not self.releases.refresh():
            self._wait(job and Trainer(job, config), watchdog)
        model = self.releases.required()
        if model.id == self.releases.all[0].model:
            self._seen = self.releases.all[0]
        return model

    def _wait(self, trainer: Trainer | None, watchdog: Watchdog) -> None:
        said, said_at = "", -math.inf
        while True:
            has_ended = trainer and trainer.has_ended()
            if self.releases.refresh():
                break
            if trainer and has_ended:
                raise VobertError(trainer.fault)
            watchdog.waiting = "no model yet: " + (
                trainer.state if trainer else "a score worker will learn one"
            )
            if time.monotonic() - said_at > (60 if watchdog.waiting == said else 5):
                log.info(said := watchdog.waiting)
                said_at = time.monotonic()
            time.sleep(1)
        if trainer:
            trainer.stop()
