import asyncio

import pytest

from vobert_workers.kafka.bus.records import Partition
from vobert_workers.kafka.runtime.events import Assigned, Revoked
from vobert_workers.kafka.runtime.member import Member
from vobert_workers.pipeline.worker_settings import KafkaSettings


@pytest.mark.parametrize("is_restoring", [False, True])
def test_a_rebalance_waits_for_an_agent_that_has_yet_to_start_on_its_partitions(is_restoring):
    async def scenario():
        member, partitions = Member("group", KafkaSettings()), [Partition("lines", 0)]
        await member.on_partitions_assigned(partitions)
        events = [await member.next([], 0)] if is_restoring else []
        rebalance = asyncio.create_task(member.on_partitions_revoked(partitions))
        await asyncio.sleep(0)
        while len(events) < 2:
            events.append(await member.next([], 0))
        assert events == [Assigned(partitions), Revoked()]
        assert not rebalance.done(), "the agent may still commit"
        await member.next([], 0)
        await asyncio.wait_for(rebalance, 5)

    asyncio.run(scenario())
