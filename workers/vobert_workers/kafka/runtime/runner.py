"""Runs a role as a Faust agent: a round of records goes to the role, and its outputs to the brokers."""

import asyncio
import time
from collections.abc import AsyncIterable, Collection, Mapping

import structlog

from vobert_model.errors import VobertError
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.bus.records import Batch, Output, Partition
from vobert_workers.kafka.runtime import metrics
from vobert_workers.kafka.runtime.adapter import App
from vobert_workers.kafka.runtime.checkpoints import Checkpoints
from vobert_workers.kafka.runtime.events import Assigned, Event, Fetched, Lost, Revoked
from vobert_workers.kafka.runtime.member import Member
from vobert_workers.kafka.runtime.pacing import READERS, Throttle
from vobert_workers.kafka.runtime.role import Role

_TOPICS_SECONDS = 5
_PATIENCE_SECONDS = 3  # with an interruptible role, once it is asked to let go


class Runner:
    def __init__(self, role: Role, cluster: Cluster) -> None:
        self.role = role
        self.assigned = False
        self.finished: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.goal: dict[Partition, int] | None = None  # in a drain, the offsets at which to finish
        self._member = Member(role.group, role.settings, rewinds=not role.state_topic)
        self._app = App(role.group, role.settings, self._member, self._pull, self._work)
        self._checkpoints = Checkpoints(role, self._app, self._member)
        self._throttles = [Throttle(cluster, topic) for topic in READERS]
        self._log = structlog.get_logger(role=role.name)
        self._topics: Mapping[str, object] = {}
        self._stopping = False
        self._moved_at = time.time()
        self._next_round = self._next_topics = 0.0
        metrics.READY.labels(role.name).set_function(lambda: self.ready)
        for counter in (metrics.LOST, metrics.REFUSED):
            counter.labels(role.name)

    @property
    def partitions(self) -> Collection[Partition]:
        return self._checkpoints.progress.keys()

    @property
    def stalled_for(self) -> float:
        """Seconds since it last did work, or was told by the brokers that there is none."""
        return 0 if self.finished.done() else time.time() - self._moved_at

    @property
    def ready(self) -> bool:
        return self.assigned and not self.role.fault and self.stalled_for < 15

    async def run(self) -> None:
        """Work until stopped or drained, then leave the group, so that others take over at once."""
        try:
            await self._app.start()
            await self.finished
        finally:
            await self._app.stop()
            await self.role.close()

    def stop(self) -> None:
        """Ask it to checkpoint after the present round, and finish."""
        self._stopping = True

    async def _pull(self) -> Event:
        """Topics are listed after a fetch, which is dropped if one of them may have been made again."""
        await asyncio.sleep(max(0, self._next_round - time.monotonic()))
        while True:
            shut = any([await throttle.is_shut() for throttle in self._throttles])
            wanted = () if shut else await self.role.wanted(self.partitions)
            event = await self._app.ask(self._member.next(list(wanted), self.role.round_bytes))
            if isinstance(event, Fetched) and await self.role.doubts(event.batches):
                self._next_topics = 0
            if time.monotonic() < self._next_topics or not await self._subscribe():
                return event

    async def _work(self, stream: AsyncIterable[Event]) -> None:
        """The agent. Faust would restart it after an exception, past the failed batch; so it keeps that."""
        try:
            await self._subscribe()
            async for event in stream:
                await self._handle(event)
                if self._stopping or await self._has_drained():
                    break
            await self._checkpoints.take(everything=True)
        except Exception as error:
            self.finished.set_exception(error)
        else:
            self.finished.set_result(None)

    async def _handle(self, event: Event) -> None:
        match event:
            case Assigned(partitions):
                await self._checkpoints.resume(partitions)
                self.assigned, self._moved_at = True, time.time()
                self._log.info("assigned", partitions=list(map(str, partitions)))
            case Revoked():
                await self._let_go()
            case Lost(partition, offset, resumed_at):
                self._report_loss(partition, offset, resumed_at)
            case Fetched(batches, heard_at) if self.assigned:
                await self._round(batches)
                self._moved_at = max(self._moved_at, heard_at)
        if isinstance(event, Assigned | Lost):  # either may mean that a topic has been made again
            self._next_topics = 0

    async def _round(self, batches: list[Batch]) -> None:
        busy = any(batch.values for batch in batches)
        if busy and not any(batch.lag for batch in batches):
            self._next_round = time.monotonic() + self.role.linger
        outputs = await (
            self._interruptibly(batches) if self.role.interruptible else self.role.process(batches)
        )
        if outputs is None:
            return
        await self.send(outputs)
        await self._checkpoints.advance(batches)
        metrics.LAG.labels(self.role.name).set(sum(at.lag for at in self._checkpoints.progress.values()))
        if busy:
            self._moved_at = time.time()

    async def _interruptibly(self, batches: list[Batch]) -> list[Output] | None:
        """None if the role had to be cancelled. The next event is then a stop or a rebalance."""
        task, waited = asyncio.ensure_future(self.role.process(batches)), 0.0
        while waited < _PATIENCE_SECONDS and not (await asyncio.wait([task], timeout=0.5))[0]:
            waited += 0.5 * (self._stopping or self._member.is_wanted_back)
            self._moved_at = time.time()
        return None if task.cancel() else task.result()

    async def send(self, outputs: list[Output]) -> None:
        """Step 1 of a checkpoint."""
        await self._app.deliver(outputs)
        dead_letters = self.role.settings.named("dead-letters")
        metrics.REFUSED.labels(self.role.name).inc(sum(output.topic == dead_letters for output in outputs))
        for throttle in self._throttles:
            throttle.count(outputs)

    async def _subscribe(self) -> bool:
        """Start afresh if the role's topics have changed, and say if they have."""
        try:
            topics = await self.role.topics()
        except VobertError as error:
            if not self._topics:
                raise
            self._log.warning("cannot list the topics", error=str(error))
            topics = self._topics
        if changed := topics != self._topics:
            await self._let_go()
            await self._app.ask(self._member.subscribe(topics))
        if not topics:
            self._moved_at = time.time()
        self._topics, self._next_topics = topics, time.monotonic() + _TOPICS_SECONDS
        return changed

    async def _let_go(self) -> None:
        await self._checkpoints.release()
        self.assigned = False
        metrics.LAG.labels(self.role.name).set(0)

    def _report_loss(self, partition: Partition, offset: int, resumed_at: int) -> None:
        if resumed_at > offset:
            metrics.LOST.labels(self.role.name).inc(resumed_at - offset)
            what = "records were lost: retention deleted them before they were read"
            self._log.error(what, partition=str(partition), records=resumed_at - offset)
        elif self.role.state_topic:
            raise VobertError(
                f"{partition} ends before the state that was saved from it, as if it had been made again; "
                f"stop the workers and delete the topics {partition.topic} and {self.role.state_topic}"
            )
        else:
            what = "the partition was truncated: going back for the records that replace those already read"
            self._log.error(what, partition=str(partition), offset=offset, resumed_at=resumed_at)

    async def _has_drained(self) -> bool:
        if self.goal is None or not self.assigned:
            return False
        progress = self._checkpoints.progress
        if self.goal.keys() - progress.keys():
            raise VobertError(f"another worker has joined {self.role.group}; stop it, or run without --drain")
        if any(progress[partition].done < end for partition, end in self.goal.items()):
            return False
        await self.send(await self.role.finish())
        return True
