"""All roles through Apache Kafka: python benchmarks/kafka_path.py PACKS [--scores DIR]

Times are the CPU time of the workers, without the broker's, and less that of a run on a hundred lines.
"""

import argparse
import asyncio
import json
import os
import random
import re
import string
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime
from multiprocessing import get_context
from pathlib import Path

import common
import numpy as np
from confluent_kafka import Producer

from tests import samples
from tests.brokers import unique, until
from tests.kafka.rig import Rig
from vobert_workers.kafka.runtime.envelopes import load_windows, unpack

INTERNAL = ("lines", "windows", "findings", "window-state", "alert-state", "sample")
COPIES = 10  # of the HDFS pack, which is too small to time
PARTS = ("openstack", "hdfs", "workers", "latency")


def drain(broker, model, records, **kafka):
    """The CPU seconds of a worker that drains `records`, unkeyed over six partitions, and its rig."""
    with Rig(broker, model, broker.directory, **kafka) as rig:
        rig.produce(records)
        worker = rig.start("all", "--drain", env=os.environ)
        _, status, usage = os.wait4(worker.process.pid, 0)
        assert status == 0, worker.log
    return usage.ru_utime + usage.ru_stime, rig


def check(broker, model, records, out):
    """Every line must be scored once."""
    _, rig = drain(broker, model, records)
    scores = broker.read(rig.scores)
    assert len({score["event"]["id"] for score in scores}) == len(scores)
    assert sum(score["vobert"]["line_count"] for score in scores) == len(records)
    samples.write(out, scores)
    print(f"{len(records):,} lines scored once each, in {len(scores):,} windows: {out}", flush=True)


def cost(broker, model, records):
    """CPU seconds a line, and the bytes written to internal topics for each byte of input."""
    start_up, _ = drain(broker, model, records[:100], scores_topic="")
    seconds, rig = drain(broker, model, records, scores_topic="")
    written = sum(len(m.value() or b"") for name in INTERNAL for m in broker.messages(f"{rig.prefix}.{name}"))
    return (seconds - start_up) / (len(records) - 100), written / sum(map(len, records))


def live_seconds(broker, model, records, count):
    """The CPU seconds that this many running workers take in all, on two partitions."""
    with Rig(broker, model, broker.directory, 2, scores_topic="") as rig:
        rig.configure("kafka", partitions=2)
        rig.configure("window", idle="2s")
        workers = [rig.start(env=os.environ).ready() for _ in range(count)]

        def spent_on(lines):
            rig.produce(lines)
            until(
                lambda: (
                    time.sleep(1) or sum(w.metric("lines_scored_total") for w in workers) >= len(rig.records)
                )
            )
            return sum(worker.metric("process_cpu_seconds_total") for worker in workers)

        warm = spent_on(records[::20])
        return spent_on(records) - warm


def stock_faust(address, topics, count, folder):
    """CPU seconds a line for three agents that take a record at a time, with no model, state or templates."""
    import faust

    async def run():
        app = faust.App(unique("stock"), broker=f"kafka://{address}", web_enabled=False, datadir=folder)
        raw, parsed, keyed = app.topic(topics[0], value_serializer="raw"), *map(app.topic, topics[1:])
        done, block = asyncio.Future(), re.compile(r"blk_-?\d+")

        @app.agent(raw)
        async def parse(stream):
            async for line in stream:
                await parsed.send(key=block.search(text := line.decode())[0], value={"text": text})

        @app.agent(parsed)
        async def window(stream):
            async for key, line in stream.items():
                await keyed.send(key=key, value=line)

        @app.agent(keyed)
        async def score(stream):
            async for number, _ in stream.enumerate(1):
                if number == count:
                    done.set_result(time.process_time())

        idle = []
        app.on_rebalance_complete.connect(lambda *_, **__: asyncio.sleep(0, idle.append(time.process_time())))
        await app.start()
        seconds = await asyncio.wait_for(done, 600) - idle[0]
        await app.stop()
        return seconds / count

    return asyncio.run(run())


def stock_seconds(broker, records):
    topics = [unique("stock") for _ in range(3)]
    for topic in topics:
        broker.create_topic(topic, 8)
    broker.produce(topics[0], records)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(stock_faust, broker.address, topics, len(records), str(broker.directory)).result()


def latencies(broker, model, rate, seconds=30, hosts=500):
    """Under a live load, the seconds to each alert: from its window's closing, and from its last line."""
    with Rig(broker, model, broker.directory, scores_topic="") as rig:
        worker, producer = (
            rig.start(env=os.environ).ready(),
            Producer(broker.client(**{"linger.ms": 20, "queue.buffering.max.messages": 0})),
        )
        broker.produce(rig.topic, samples.probe())  # loads the text encoder
        worker.until(lambda: worker.metric("alerts_total"))
        chance, start, total = random.Random(0), time.time(), rate * seconds // (64 * hosts) * 64 * hosts
        odd = set(chance.sample(range(total), 300))
        for number in range(total):
            if not number % 200:
                producer.poll(0)
                time.sleep(max(0, start + number / rate - time.time()))
            turn, host = divmod(number, hosts)
            message = samples.CYCLE[turn % 4].format(turn)
            if number in odd:  # each a cause of its own, which the scorer has to embed
                message = f"{''.join(chance.choices(string.ascii_lowercase, k=6))} {samples.ODD}"
            producer.produce(
                rig.topic, f'{{"time":{time.time():.6f},"host":"h{host}","message":"{message}"}}'
            )
        producer.flush()
        worker.until(lambda: worker.metric("lines_scored_total") >= total).stop()
        closed = {
            window: message.timestamp()[1] / 1000
            for message in broker.messages(f"{rig.prefix}.windows")
            for window in load_windows(unpack(message.value())["windows"]).ids()
        }
        alerts = [
            (json.loads(m.value())["event"], m.timestamp()[1] / 1000) for m in broker.messages(rig.alerts)
        ]
    return np.array(
        [
            (at - closed[event["id"]], at - datetime.fromisoformat(event["end"]).timestamp())
            for event, at in alerts[1:]
            if event["id"] in closed
        ]
    )


def pack(name, packs, workshop):
    """A pack's model, its test file and the records in that."""
    test = packs / name / ("test.log" if name == "hdfs" else "test.jsonl")
    model = workshop.model(name, test.with_stem("train"), common.HDFS if name == "hdfs" else "")
    return model, test, test.read_bytes().splitlines()


def measure(broker, packs, workshop, parts=PARTS):
    """Rows of what was measured, its floor, its goal and the result."""
    full_load = 100_000
    if "openstack" in parts:
        model, test, records = pack("openstack", packs, workshop)
        seconds, share = cost(broker, model, records)
        ratio = common.drain3_seconds(common.messages_of(test)) / seconds
        result = f"{ratio:.1f}x, {1 / seconds:,.0f} lines a CPU-second"
        yield "all roles through Kafka, OpenStack, against drain3", "2x", "4x", result
        yield "bytes written to internal topics, OpenStack", "50%", "15%", f"{share:.0%}"
    if "hdfs" in parts:
        model, _, records = pack("hdfs", packs, workshop)
        _, share = cost(broker, model, records)
        copies = [re.sub(rb"(blk_-?\d+)", rb"\g<1>%d" % n, r) for r in records for n in range(COPIES)]
        seconds, _ = cost(broker, model, copies)
        full_load = round(1 / seconds)
        result = f"{stock_seconds(broker, records[:10_000]) / seconds:.0f}x, {full_load:,} lines a CPU-second"
        yield "all roles through Kafka, HDFS, against three stock Faust agents", "15x", "30x, 70x", result
        yield "bytes written to internal topics, HDFS", "50%", "15%", f"{share:.0%}"
    if "workers" in parts:
        model, _, records = pack("openstack", packs, workshop)
        pairs = [[live_seconds(broker, model, records, count) for count in (1, 2)] for _ in range(3)]
        one, two = np.sum(pairs, axis=0)  # the ratio of a single pair varies by a tenth either way
        yield "CPU of two workers against one's, OpenStack", "1.2x", "", f"{two / one:.2f}x"
    if "latency" in parts:
        model = workshop.model("base", samples.write(workshop.folder / "base.jsonl", samples.base()))
        delays = latencies(broker, model, full_load // 2)
        closing, last_line = np.percentile(delays, 99, axis=0)
        load = f"99th percentile of {len(delays)} at {full_load // 2:,} lines a second"
        yield f"from a window's closing to its alert, {load}", "2 s", "0.5 s", f"{closing:.2f} s"
        yield "from its last line, which waits 3 s for earlier ones", "", "", f"{last_line:.2f} s"


def rows(packs, workshop):
    """All of `measure`, on a broker of its own."""
    with workshop.broker() as broker:
        return list(measure(broker, packs, workshop))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("packs", type=Path, help="the folder of the labelled packs")
    parser.add_argument("--work", help="keep models here, and use those that it has")
    parser.add_argument(
        "--scores", type=Path, help="first check each pack, and write its scores in this folder"
    )
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--port", type=int, help="of a broker on loopback to use, rather than starting one")
    args = parser.parse_args()
    workshop = common.Workshop.at(args.work)
    with workshop.broker(args.port) as broker:
        for name in ("hdfs", "openstack") if args.scores else ():
            model, _, records = pack(name, args.packs, workshop)
            args.scores.mkdir(parents=True, exist_ok=True)
            check(broker, model, records, args.scores / f"{name}.jsonl")
        common.print_table(
            ["work", "floor", "goal", "measured"], measure(broker, args.packs, workshop, args.only)
        )


if __name__ == "__main__":
    main()
