"""Delivery at least once, the same for every kind of sink."""

import asyncio
import random
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import structlog

from vobert_model.errors import VobertError
from vobert_model.owners import fits
from vobert_plugins.sinks.base import Alert, Fault, Message, Misconfigured, Refused, Sink, Unavailable

MAX_BATCH_BYTES = 900_000
FIRST_PAUSE, LONGEST_PAUSE, LONGEST_RETRY_AFTER = 0.25, 30.0, 900.0  # seconds
_PATIENCE = 300  # seconds for one batch, whatever timeouts its sink has
_REASON_LENGTH = 500

log = structlog.get_logger()

_Batch = dict[int, Message]  # by the alert's index


class Courier:
    """Takes alerts to one sink, and does not give up."""

    def __init__(self, name: str, sink: Sink) -> None:
        self.name = name
        self.delivered = 0
        self.fault = ""  # why alerts are waiting, if they are
        self._sink = sink
        self._secrets = sorted((s for s in sink.options.secrets() if len(s) > 3), key=len, reverse=True)

    async def deliver(self, alerts: Sequence[Alert]) -> dict[int, str]:
        """Wait until the sink has all the alerts that it wants. Return, by index, why any were refused."""
        messages, refused = self._format(alerts)
        try:
            refused |= await self._send(deque(_batches(messages, self._sink.batch_size)))
        finally:  # when cancelled too: the alerts may be another worker's now
            self.fault = ""
        if refused:
            log.error(
                "alerts were refused for good",
                sink=self.name,
                alerts=len(refused),
                reason=refused[min(refused)],
            )
        return refused

    async def check(self) -> str:
        """Try the sink without sending an alert. Return what that proved, or raise `VobertError`."""
        try:
            with _as_faults():
                async with asyncio.timeout(_PATIENCE):
                    return await self._sink.check()
        except Fault as fault:
            raise VobertError(self._told(fault)) from None
        finally:
            await self.close()

    async def close(self) -> None:
        await self._sink.close()

    def _format(self, alerts: Sequence[Alert]) -> tuple[_Batch, dict[int, str]]:
        messages, refused = {}, {}
        for index, alert in enumerate(alerts):
            try:
                if self._wants(alert):
                    messages[index] = Message(str(alert["event"]["id"]), self._sink.format(alert))
            except Exception as error:  # anyone may write to the alerts topic, and no record may block it
                refused[index] = self._told(Refused(f"cannot format the alert: {error!r}"))
        return messages, refused

    def _wants(self, alert: Alert) -> bool:
        options, service = self._sink.options, alert.get("service", {}).get("name", "")
        if options.min_risk and alert["event"]["risk_score_norm"] < options.min_risk:
            return False
        return not options.services or any(fits(service, pattern) for pattern in options.services)

    async def _send(self, queue: deque[_Batch]) -> dict[int, str]:
        refused: dict[int, str] = {}
        pause = FIRST_PAUSE
        while queue:
            batch = queue.popleft()
            faults = await self._attempt(batch)
            if faults is None:
                items = list(batch.items())
                queue.extendleft([dict(items[len(items) // 2 :]), dict(items[: len(items) // 2])])
                continue
            self.delivered += len(batch) - len(faults)
            refused |= {i: self._told(fault) for i, fault in faults.items() if isinstance(fault, Refused)}
            waiting = {i: fault for i, fault in faults.items() if i not in refused}
            if len(waiting) < len(batch):
                pause = FIRST_PAUSE
            if waiting:
                queue.appendleft({i: batch[i] for i in batch if i in waiting})
                await self._wait(list(waiting.values()), pause)
                pause = min(2 * pause, LONGEST_PAUSE)
            elif self.fault:
                self.fault = ""
                log.info("the sink takes alerts again", sink=self.name)
        return refused

    async def _attempt(self, batch: _Batch) -> Mapping[int, Fault] | None:
        """The faults by the alert's index, or None if the batch was refused with no culprit named."""
        indexes = list(batch)
        try:
            with _as_faults():
                async with asyncio.timeout(_PATIENCE):
                    faults = await self._sink.send(list(batch.values())) or {}
                return {indexes[position]: fault for position, fault in faults.items()}
        except Fault as fault:
            return None if isinstance(fault, Refused) and len(batch) > 1 else dict.fromkeys(indexes, fault)

    async def _wait(self, faults: Sequence[Fault], pause: float) -> None:
        fault = max(faults, key=lambda fault: (isinstance(fault, Misconfigured), fault.retry_after))
        # Jittered, so that workers do not all return to a struggling receiver at once.
        seconds = max(pause * random.uniform(0.75, 1), min(fault.retry_after, LONGEST_RETRY_AFTER))
        self.fault = self._told(fault)
        details = {"sink": self.name, "reason": self.fault, "retry_in": round(seconds, 1)}
        if isinstance(fault, Misconfigured):
            log.error("alerts are held until the sink's settings are corrected", **details)
        else:
            log.warning("alerts are waiting for the sink", **details)
        await asyncio.sleep(seconds)

    def _told(self, fault: Fault) -> str:
        """The fault as one line without secrets, which a receiver may well have echoed."""
        text = str(fault)
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return " ".join(text[:_REASON_LENGTH].split())


@contextmanager
def _as_faults() -> Iterator[None]:
    """Whatever a plugin raises holds its own alerts, and stops nothing else."""
    try:
        yield
    except Fault:
        raise
    except TimeoutError:
        raise Unavailable("the receiver did not answer in time; check that it is healthy") from None
    except Exception as error:
        raise Unavailable(f"the sink failed with {type(error).__name__}: {error}") from None


def _batches(messages: _Batch, size: int) -> Iterator[_Batch]:
    batch: _Batch = {}
    weight = 0
    for index, message in messages.items():
        if batch and (len(batch) == size or weight + len(message.body) > MAX_BATCH_BYTES):
            yield batch
            batch, weight = {}, 0
        batch[index] = message
        weight += len(message.body)
    if batch:
        yield batch
