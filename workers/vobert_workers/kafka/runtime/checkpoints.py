"""The one order that loses nothing.

1. The outputs of a round are acknowledged.
2. The state that the round left is written, with its offset inside, and acknowledged.
3. The offset is committed.

Whatever fails, and wherever, a successor starts from a state and an offset that belong together, and repeats
outputs that it cannot know were sent.
"""

import re
import time
from collections.abc import Collection
from dataclasses import dataclass, field

import structlog

from vobert_workers.kafka.bus.records import NO_EPOCH, Batch, Commit, Partition
from vobert_workers.kafka.runtime.adapter import App
from vobert_workers.kafka.runtime.member import Member
from vobert_workers.kafka.runtime.role import Role
from vobert_workers.kafka.runtime.snapshots import Snapshot, Snapshots

log = structlog.get_logger()

_COMMIT_SECONDS = 1
_EPOCH = re.compile(r" epoch=(\d+)$")  # follows the role's note in a commit


@dataclass
class Progress:
    """How far one partition has got."""

    done: int  # everything below has had its outputs acknowledged
    safe: int  # and below this, its state too
    epoch: int  # in which it was last read
    committed: Commit | None = None
    lag: int = 0
    unsaved_bytes: int = 0
    snapshot_bytes: int = 0
    saved_at: float = field(default_factory=time.monotonic)

    def snapshot_is_due(self) -> bool:
        """Large states are saved seldom, so that saving stays a small share of the work and the traffic."""
        age = time.monotonic() - self.saved_at
        outweighed = self.unsaved_bytes > 8 * self.snapshot_bytes
        return age > (5 if outweighed else min(300, 5 + self.snapshot_bytes / 10_000))


class Checkpoints:
    """Steps 2 and 3 for a role's partitions, and the way back from them. Step 1 is `Runner.send`."""

    def __init__(self, role: Role, app: App, member: Member) -> None:
        self.role = role
        self.progress: dict[Partition, Progress] = {}
        self._app, self._member = app, member
        self._snapshots = Snapshots(role.state_topic, role.settings)
        self._due_at = 0.0

    async def resume(self, partitions: Collection[Partition]) -> None:
        """Give the role the state of each partition, and read on from where that was reached."""
        role = self.role
        commits = await self._app.ask(self._member.committed(partitions))
        offsets = {p: at.offset for p, at in commits.items() if role.trusts(p, at.note)}
        epochs = {p: int(noted[1]) for p in offsets if (noted := _EPOCH.search(commits[p].note))}
        states = dict.fromkeys(partitions)
        if role.state_topic and partitions:
            found = await self._snapshots.read([partition.partition for partition in partitions])
            for partition in partitions:
                if snapshot := found.get(partition.partition):
                    offsets[partition], states[partition] = snapshot
                elif offsets.get(partition):
                    log.error("the saved state is gone; going on without it", partition=str(partition))
        await role.offload(role.restore, states)
        starts = await self._app.ask(self._member.resume({p: offsets.get(p) for p in partitions}, epochs))
        self.progress = {p: Progress(offset, offset, epochs.get(p, NO_EPOCH)) for p, offset in starts.items()}

    async def advance(self, batches: Collection[Batch]) -> None:
        """The outputs of these batches have been acknowledged."""
        for batch in batches:
            progress = self.progress[batch.source]
            progress.done, progress.epoch, progress.lag = batch.end, batch.epoch, batch.lag
            if self.role.state_topic:
                progress.unsaved_bytes += sum(len(value or b"") for value in batch.values)
        if time.monotonic() > self._due_at:
            await self.take()

    async def take(self, everything: bool = False) -> None:
        """Take a checkpoint, of the states that are due or of all."""
        for partition, progress in self.progress.items():
            if not self.role.state_topic:
                progress.safe = progress.done
            elif progress.unsaved_bytes and (everything or progress.snapshot_is_due()):
                await self.save(partition, progress)
        await self.commit()
        self._due_at = time.monotonic() + _COMMIT_SECONDS

    async def save(self, partition: Partition, progress: Progress) -> None:
        """Step 2."""
        role, write = self.role, self._snapshots.write
        chunks, deletions = await role.offload(
            lambda: write(partition.partition, Snapshot(progress.done, role.save(partition)))
        )
        await self._app.deliver(chunks + deletions)
        progress.safe, progress.unsaved_bytes, progress.saved_at = progress.done, 0, time.monotonic()
        progress.snapshot_bytes = sum(len(chunk.value or b"") for chunk in chunks)

    async def commit(self) -> None:
        """Step 3."""
        commits = {
            p: Commit(at.safe, f"{self.role.note(p)} epoch={at.epoch}") for p, at in self.progress.items()
        }
        news = {p: commit for p, commit in commits.items() if commit != self.progress[p].committed}
        if not news:
            return
        if await self._app.ask(self._member.commit(news)):
            for partition, commit in news.items():
                self.progress[partition].committed = commit

    async def release(self) -> None:
        """Leave all partitions to whoever gets them next."""
        await self.take(everything=True)
        self.progress = {}
        self.role.restore({})
