"""Runs a role as a Faust agent, and keeps the one order that loses nothing.

1. The outputs of a round are acknowledged.
2. The state that the round left is written, with its offset inside, and acknowledged.
3. The offset is committed.

Whatever fails, and wherever, a successor starts from a state and an offset that belong together, and repeats
outputs that it cannot know were sent.
"""

import asyncio
import time
from collections.abc import AsyncIterable, Collection
from dataclasses import dataclass, field

import structlog

from vobert_model.errors import VobertError
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.bus.records import Batch, Output, Partition
from vobert_workers.kafka.runtime import metrics
from vobert_workers.kafka.runtime.adapter import App, Assigned, Event, Fetched, Lost, Revoked
from vobert_workers.kafka.runtime.pacing import READERS, Throttle
from vobert_workers.kafka.runtime.role import Role
from vobert_workers.kafka.runtime.snapshots import Snapshot, Snapshots

_COMMIT_SECONDS = 1
_TOPICS_SECONDS = 5
_PATIENCE_SECONDS = 3  # with an interruptible role, once it is asked to let go


@dataclass
class _Progress:
    """How far one partition has got."""

    done: int  # everything below has had its outputs acknowledged
    safe: int  # and below this, its state too
    committed: tuple[int, str] | None = None
    lag: int = 0
    unsaved_bytes: int = 0
    snapshot_bytes: int = 0
    saved_at: float = field(default_factory=time.monotonic)

    def snapshot_is_due(self) -> bool:
        """Large states are saved seldom, so that saving stays a small share of the work and the traffic."""
        age = time.monotonic() - self.saved_at
        outweighed = self.unsaved_bytes > 8 * self.snapshot_bytes
        return age > (5 if outweighed else min(300, 5 + self.snapshot_bytes / 10_000))


class Runner:
    def __init__(self, role: Role, cluster: Cluster) -> None:
        self.role = role
        self.progress: dict[Partition, _Progress] = {}
        self.assigned = False
        self.finished: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.goal: dict[Partition, int] | None = None  # in a drain, the offsets at which to finish
        self._app = App(role.group, role.settings, self._pull, self._work)
        self._snapshots = Snapshots(role.state_topic, role.settings) if role.state_topic else None
        self._throttles = [Throttle(cluster, topic) for topic in READERS]
        self._log = structlog.get_logger(role=role.name)
        self._topics: set[str] = set()
        self._stopping = False
        self._moved_at = time.time()
        self._next_round = self._next_commit = self._next_topics = 0.0
        metrics.READY.labels(role.name).set_function(lambda: self.ready)
        for counter in (metrics.LOST, metrics.REFUSED):
            counter.labels(role.name)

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
        await asyncio.sleep(max(0, self._next_round - time.monotonic()))
        if time.monotonic() > self._next_topics:
            await self._subscribe()
        shut = any([await throttle.is_shut() for throttle in self._throttles])
        wanted = () if shut else await self.role.wanted(self.progress.keys())
        return await self._app.ask(self._app.member.next(list(wanted), self.role.round_bytes))

    async def _work(self, stream: AsyncIterable[Event]) -> None:
        """The agent. Faust would restart it after an exception, past the failed batch; so it keeps that."""
        try:
            async for event in stream:
                await self._handle(event)
                if self._stopping or await self._has_drained():
                    break
            await self.checkpoint(everything=True)
        except Exception as error:
            self.finished.set_exception(error)
        else:
            self.finished.set_result(None)

    async def _handle(self, event: Event) -> None:
        match event:
            case Assigned(partitions):
                await self._take_up(partitions)
            case Revoked():
                await self._let_go()
            case Lost(partition, offset, resumed_at):
                self._report_loss(partition, offset, resumed_at)
                self._next_topics = 0  # the topic may have been made again, and so have a new id
            case Fetched(batches, heard_at) if self.assigned:
                await self._round(batches)
                self._moved_at = max(self._moved_at, heard_at)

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
        for batch in batches:
            progress = self.progress[batch.source]
            progress.done, progress.lag = batch.end, batch.lag
            if self._snapshots:
                progress.unsaved_bytes += sum(len(value or b"") for value in batch.values)
        metrics.LAG.labels(self.role.name).set(sum(progress.lag for progress in self.progress.values()))
        if time.monotonic() > self._next_commit:
            await self.checkpoint()
        if busy:
            self._moved_at = time.time()

    async def _interruptibly(self, batches: list[Batch]) -> list[Output] | None:
        """None if the role had to be cancelled. The next event is then a stop or a rebalance."""
        task, waited = asyncio.ensure_future(self.role.process(batches)), 0.0
        while waited < _PATIENCE_SECONDS and not (await asyncio.wait([task], timeout=0.5))[0]:
            waited += 0.5 * (self._stopping or self._app.member.is_wanted_back)
            self._moved_at = time.time()
        return None if task.cancel() else task.result()

    async def send(self, outputs: list[Output]) -> None:
        """Step 1."""
        await self._app.deliver(outputs)
        dead_letters = self.role.settings.named("dead-letters")
        metrics.REFUSED.labels(self.role.name).inc(sum(output.topic == dead_letters for output in outputs))
        for throttle in self._throttles:
            throttle.count(outputs)

    async def checkpoint(self, everything: bool = False) -> None:
        for partition, progress in self.progress.items():
            if not self._snapshots:
                progress.safe = progress.done
            elif progress.unsaved_bytes and (everything or progress.snapshot_is_due()):
                await self.save(self._snapshots, partition, progress)
        await self.commit()
        self._next_commit = time.monotonic() + _COMMIT_SECONDS

    async def save(self, snapshots: Snapshots, partition: Partition, progress: _Progress) -> None:
        """Step 2."""
        chunks, deletions = await self.role.offload(
            lambda: snapshots.write(partition.partition, Snapshot(progress.done, self.role.save(partition)))
        )
        await self._app.deliver(chunks + deletions)
        progress.safe, progress.unsaved_bytes, progress.saved_at = progress.done, 0, time.monotonic()
        progress.snapshot_bytes = sum(len(chunk.value or b"") for chunk in chunks)

    async def commit(self) -> None:
        """Step 3."""
        offsets = {partition: (at.safe, self.role.note(partition)) for partition, at in self.progress.items()}
        news = {
            partition: at for partition, at in offsets.items() if at != self.progress[partition].committed
        }
        if not news:
            return
        if await self._app.ask(self._app.member.commit(news)):
            for partition, at in news.items():
                self.progress[partition].committed = at

    async def _subscribe(self) -> None:
        try:
            topics = set(await self.role.topics())
        except VobertError as error:
            if not self._topics:
                raise
            self._log.warning("cannot list the topics", error=str(error))
        else:
            if topics != self._topics:
                await self._let_go()
                await self._app.ask(self._app.member.subscribe(topics))
                self._topics = topics
            if not topics:
                self._moved_at = time.time()
        self._next_topics = time.monotonic() + _TOPICS_SECONDS

    async def _take_up(self, partitions: list[Partition]) -> None:
        committed = await self._app.ask(self._app.member.committed(partitions))
        snapshots = await self._read_snapshots(partitions)
        offsets = {p: snapshots[p].offset if p in snapshots else committed.get(p) for p in partitions}
        if self._snapshots and (lost := [str(p) for p in partitions if offsets[p] and p not in snapshots]):
            self._log.error(
                "the saved state is gone; going on without it", topic=self.role.state_topic, of=lost
            )
        states = {p: snapshots[p].state if p in snapshots else None for p in partitions}
        await self.role.offload(self.role.restore, states)
        starts = await self._app.ask(self._app.member.seek(offsets))
        self.progress = {partition: _Progress(offset, offset) for partition, offset in starts.items()}
        self.assigned, self._moved_at = True, time.time()
        self._log.info("assigned", partitions=[str(partition) for partition in partitions])

    async def _read_snapshots(self, partitions: Collection[Partition]) -> dict[Partition, Snapshot]:
        if not self._snapshots or not partitions:
            return {}
        found = await self._snapshots.read([partition.partition for partition in partitions])
        return {
            partition: found[partition.partition] for partition in partitions if partition.partition in found
        }

    async def _let_go(self) -> None:
        await self.checkpoint(everything=True)
        self.progress, self.assigned = {}, False
        self.role.restore({})
        metrics.LAG.labels(self.role.name).set(0)

    def _report_loss(self, partition: Partition, offset: int, resumed_at: int) -> None:
        if resumed_at > offset:
            metrics.LOST.labels(self.role.name).inc(resumed_at - offset)
            what = "records were lost: retention deleted them before they were read"
            self._log.error(what, partition=str(partition), records=resumed_at - offset)
        elif self._snapshots:
            raise VobertError(
                f"{partition} ends before the state that was saved from it, as if it had been made again; "
                f"stop the workers and delete the topics {partition.topic} and {self.role.state_topic}"
            )
        else:
            self._log.error(
                "the partition was truncated; reading it from the start", partition=str(partition)
            )

    async def _has_drained(self) -> bool:
        if self.goal is None or not self.assigned:
            return False
        if self.goal.keys() - self.progress.keys():
            raise VobertError(f"another worker has joined {self.role.group}; stop it, or run without --drain")
        if any(self.progress[partition].done < end for partition, end in self.goal.items()):
            return False
        await self.send(await self.role.finish())
        return True
