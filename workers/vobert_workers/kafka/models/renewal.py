"""Keeping a running worker's model current: taking up new ones, and retraining when that is due."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import structlog

from vobert_model.alerting.watchers import Knowledge
from vobert_model.directory import Model
from vobert_model.errors import VobertError
from vobert_model.events import SECOND
from vobert_model.settings import duration
from vobert_workers.kafka.models.releases import Attempt, Offer, Release, Releases
from vobert_workers.kafka.models.supply import BusSupply, FolderSupply
from vobert_workers.kafka.models.trainer import Trainer
from vobert_workers.kafka.runtime import metrics
from vobert_workers.kafka.runtime.role import Role
from vobert_workers.pipeline.config import Config

log = structlog.get_logger()

_POLL_SECONDS = 3
_SOONEST = 600  # seconds from a first model to its successor
_RETRY = 86_400


class Renewal:
    def __init__(
        self, supply: FolderSupply | BusSupply, roles: Sequence[Role], in_use: str, config: Config
    ) -> None:
        self._supply, self._roles, self._in_use, self._config = supply, roles, in_use, config
        self._trainer: Trainer | None = None
        log.info("using the model", model=in_use)
        metrics.MODEL.info({"id": in_use})

    @contextmanager
    def running(self, leads: Callable[[], bool]) -> Iterator[None]:
        """`leads` says whether this is at present the one worker that retrains."""
        ended = threading.Event()
        threading.Thread(target=self._run, args=[ended, leads], name="renewal", daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def _run(self, ended: threading.Event, leads: Callable[[], bool]) -> None:
        while not ended.wait(_POLL_SECONDS):
            try:
                if offer := self._supply.offer():
                    self._consider(offer)
                if isinstance(self._supply, BusSupply):
                    self._retrain(self._supply.releases, leads())
            except Exception as error:  # the model in use goes on working, and the next round may succeed
                log.warning("cannot look for a new model", reason=str(error))

    def _consider(self, offer: Offer) -> None:
        try:
            if (model := Model(*offer)).id != self._in_use:
                self._adopt(model.held())
        except Exception as error:  # whatever is wrong with a model, it must not stop detection
            log.error("ignored a new model", keeping=self._in_use, reason=str(error))
            metrics.MODEL_IGNORED.set(1)
        else:
            metrics.MODEL_IGNORED.set(0)

    def _adopt(self, model: Model) -> None:
        config = self._config.under(model)
        if config.window != self._config.window:
            raise VobertError("it has other [window] settings; drain the workers, then start them with it")
        Knowledge.of(model)
        # Now only scoring can refuse it, so that goes first: all roles swap, or none.
        for role in sorted(self._roles, key=lambda role: role.name != "score"):
            role.adopt(model, config)
        log.info("swapped models", model=model.id, before=self._in_use)
        self._in_use = model.id
        metrics.MODEL.info({"id": model.id})

    def _retrain(self, releases: Releases, leads: bool) -> None:
        if self._trainer and self._trainer.has_ended():
            if fault := self._trainer.fault:
                log.warning("retraining gave no new model", reason=fault)
                releases.note_failure(fault)
            self._trainer = None
        elif (
            leads
            and not self._trainer
            and time.time() >= due(releases.all[0], releases.attempt, self._config)
        ):
            log.info("retraining")
            # Noted beforehand, so that a training which takes its worker down is not tried at each restart.
            releases.note_failure("it is still under way, or its worker was stopped")
            self._trainer = Trainer("renew", self._config)


def due(current: Release, attempt: Attempt, config: Config) -> float:
    """When to retrain. What workers learned by themselves is renewed each time that its age doubles."""
    if config.model.retrain_every == "never":
        return float("inf")
    last = max(current.time, attempt.time)
    waits = [duration(config.model.retrain_every, "retrain_every") / SECOND]
    waits += [max(_SOONEST, last - current.born)] if current.born else []
    waits += [_RETRY] if attempt.time > current.time else []
    return last + min(waits)
