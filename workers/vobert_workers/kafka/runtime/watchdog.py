"""Whether a worker's roles are well, and the end of a worker whose roles are not."""

import os
import sys
import threading
import time
from collections.abc import Sequence

from vobert_workers.kafka.runtime.runner import Runner

_STOP_SECONDS = 8


class Watchdog:
    """Ends a process that has stalled or cannot stop. It has a thread, as the event loop may be stuck."""

    def __init__(self, limit: float) -> None:
        self.runners: Sequence[Runner] = ()
        self.waiting = "starting"  # why there are no runners yet
        self._limit = limit
        self._deadline = float("inf")
        self._failure: BaseException | None = None
        self._dismissed = threading.Event()
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def stalled(self) -> list[str]:
        return [runner.role.name for runner in self.runners if runner.stalled_for > self._limit]

    def unready(self) -> list[str]:
        waiting = [runner.role for runner in self.runners if not runner.ready]
        reasons = [f"{role.name}: {role.fault or 'waiting for Kafka'}" for role in waiting]
        return reasons if self.runners else [self.waiting]

    def expect_exit(self, failure: BaseException | None = None) -> None:
        self._failure = self._failure or failure
        self._deadline = min(self._deadline, time.monotonic() + _STOP_SECONDS)

    def dismiss(self) -> None:
        self._dismissed.set()

    def _watch(self) -> None:
        watched_since = checked_at = time.monotonic()
        while not self._dismissed.wait(0.5):
            previous, checked_at = checked_at, time.monotonic()
            if checked_at - previous > 5:  # the whole process was frozen, and may yet recover
                watched_since = checked_at
            if checked_at > self._deadline:
                cause = self._failure or "could not stop cleanly in time; a successor will repeat some work"
            elif checked_at - watched_since > self._limit and (names := self.stalled()):
                cause = f"{', '.join(names)} made no progress for {self._limit:g} s; check the brokers"
            else:
                continue
            print(f"vobert: {cause}", file=sys.stderr, flush=True)
            os._exit(1)
