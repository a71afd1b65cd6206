"""Faults to build into a worker's process before it runs.

ROLE:STEP:N   SIGKILL at the Nth time that the role, with records read, comes to a step of its checkpoint
raise:ROLE    an exception in the role's third round
refuse        the brokers refuse the parse role's fifth envelope for good
oom           the scorer runs out of memory on more than three windows at once
hasty         no fault, but less patience with brokers and topics that are not there
incurious     the topics are listed only when there is cause to
"""

import os
import signal
import sys
from collections import Counter

from aiokafka import AIOKafkaProducer, errors

from vobert_workers.kafka.bus import clients
from vobert_workers.kafka.runtime import checkpoints, runner, snapshots
from vobert_workers.kafka.runtime.checkpoints import Checkpoints
from vobert_workers.kafka.runtime.runner import Runner

STEPS = ("before-outputs", "amid-outputs", "before-state", "amid-state", "before-commit", "after-commit")
seen = Counter()


def take_small_steps():
    """Many rounds, a checkpoint after each, and states of several chunks."""
    create = Runner.__init__

    def small(self, role, cluster):
        role.round_bytes = 20_000 if role.name == "parse" else 1
        create(self, role, cluster)

    Runner.__init__ = small
    checkpoints._COMMIT_SECONDS, snapshots.MAX_BYTES = 0, 200
    checkpoints.Progress.snapshot_is_due = lambda self: True


def kill_at(name, step, times):
    handle, send, save, commit = Runner._round, Runner.send, Checkpoints.save, Checkpoints.commit

    def reach(self, *steps):
        if self.role.name == name and seen["records", name] and step in steps:
            seen[step] += 1
            if seen[step] >= int(times):
                os.kill(os.getpid(), signal.SIGKILL)

    async def counting(self, batches):
        seen["records", self.role.name] += any(batch.values for batch in batches)
        await handle(self, batches)

    async def sending(self, outputs):
        reach(self, "before-outputs")
        await send(self, outputs[: len(outputs) // 2])
        reach(self, "amid-outputs")
        await send(self, outputs[len(outputs) // 2 :])

    async def saving(self, partition, progress):
        reach(self, "before-state")
        if step == "amid-state" and self.role.name == name and seen[step] + 1 >= int(times):
            snapshot = snapshots.Snapshot(progress.done, self.role.save(partition))
            await self._app.deliver(self._snapshots.write(partition.partition, snapshot)[0][:-1])
        reach(self, "amid-state")
        await save(self, partition, progress)

    async def committing(self):
        reach(self, "before-commit")
        await commit(self)
        reach(self, "after-commit")

    Runner._round, Runner.send, Checkpoints.save, Checkpoints.commit = counting, sending, saving, committing


def raise_in(name):
    create = Runner.__init__

    def breaking(self, role, cluster):
        process = role.process

        async def failing(batches):
            outputs = await process(batches)
            seen[role.name] += any(batch.values for batch in batches)
            if seen[name] >= 3 and role.name == name:
                raise ZeroDivisionError
            return outputs

        role.process = failing
        create(self, role, cluster)

    Runner.__init__ = breaking


def refuse():
    send = AIOKafkaProducer.send

    async def refused():
        raise errors.InvalidRequiredAcksError

    async def sending(self, topic, *args, **options):
        seen[topic] += 1
        if topic.endswith(".lines") and seen[topic] == 5:
            return refused()
        return await send(self, topic, *args, **options)

    AIOKafkaProducer.send = sending


def run_out_of_memory():
    import torch

    from vobert_model.scoring.scorer import Scorer

    score = Scorer.score

    def scoring(self, windows):
        if len(windows) > 3:
            print("out of memory", file=sys.stderr)
            raise torch.OutOfMemoryError
        return score(self, windows)

    Scorer.score = scoring


def hurry():
    clients._TIMEOUT_MS, runner._TOPICS_SECONDS = 2000, 0.5


def list_seldom():
    runner._TOPICS_SECONDS = 3600


def build_in(fault):
    kind, *details = fault.split(":")
    if plain := {"oom": run_out_of_memory, "hasty": hurry, "incurious": list_seldom}.get(kind):
        plain()
    else:
        take_small_steps()
        {"raise": raise_in, "refuse": refuse}.get(kind, lambda *at: kill_at(kind, *at))(*details)
