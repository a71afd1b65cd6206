"""A worker's training, in a process of its own: it holds up no role, and its memory is given back."""

import multiprocessing
import os
import signal
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Literal

import structlog

from vobert_model.errors import VobertError
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.pipeline.config import Config

Job = Literal["begin", "await_history", "renew"]
"""A function of `training_jobs`, by name because that module imports torch."""


class Trainer:
    """It starts at once, and ends with the worker if not before."""

    def __init__(self, job: Job, config: Config) -> None:
        self.state = "starting"
        self.fault = ""  # why it ended without a model
        processes = multiprocessing.get_context("spawn")
        self._pipe, theirs = processes.Pipe(duplex=False)
        self._process = processes.Process(target=_train, args=[job, config, theirs], daemon=True)
        with theirs:
            self._process.start()

    def has_ended(self, patience: float = 0) -> bool:
        """Wait so many seconds for that, and bring `state` and `fault` up to date."""
        self._process.join(patience)
        status = self._process.exitcode
        with suppress(EOFError):
            while self._pipe.poll():
                self.state, self.fault = self._pipe.recv()
        if status == -signal.SIGKILL:
            self.fault = "training was killed, probably for want of memory; give the worker 1.5 GB more"
        elif status:
            self.fault = self.fault or f"training ended with status {status}; its traceback is in the log"
        return status is not None

    def stop(self) -> None:
        self._process.kill()
        self._process.join()


def _train(job: Job, config: Config, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the worker gets it too, and ends this process
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    with suppress(OSError):  # if Linux runs out of memory, it is to end this process and not the worker
        Path("/proc/self/oom_score_adj").write_text("1000")
    if job == "renew":
        os.nice(10)
    from vobert_workers.kafka.models import training_jobs

    told_at = 0.0

    def progress(step: str, done: float) -> None:
        nonlocal told_at
        if time.monotonic() > told_at + 0.5:  # or the pipe would fill, and hold training up
            told_at = time.monotonic()
            pipe.send((f"{step} {done:.0%}" if done else step, ""))

    with suppress(BrokenPipeError):  # the worker has died
        try:
            with Cluster(config.kafka) as cluster:
                getattr(training_jobs, job)(cluster, config, progress)
        except VobertError as error:
            pipe.send(("training has failed", str(error)))
