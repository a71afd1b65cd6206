"""Memory under hostile input, CPU when idle, and the time to stop and to take over.

python benchmarks/limits.py [--only memory idle takeover] [--lines 1000000] [--times 10]
"""

import argparse
import os
import random
import signal
import string
import subprocess
import time
from itertools import islice

import common

from tests import samples
from tests.kafka.rig import Rig

TEMPLATES = 30_000
SERVICES = 200
ROLES = ("parse", "window", "score", "alert", "all")


def words(chance, count):
    return " ".join("".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(count))


def record(number, host, message, service="s0", pace=1e-5):
    """So fast by default that no window closes for silence."""
    time = 1_740_787_200 + number * pace
    return f'{{"time":{time:.6f},"host":"{host}","service":"{service}","message":"{message}"}}'.encode()


def large_model(workshop):
    """Each service cycles through its own share of the templates."""
    chance, log = random.Random(0), workshop.folder / "large.jsonl"
    kinds = [f"{words(chance, 4)} {{}}" for _ in range(TEMPLATES)]
    kinds[: 4 * SERVICES : SERVICES] = samples.CYCLE
    lines = (
        record(n, "web-1", kinds[n % TEMPLATES].format(n), f"s{n % SERVICES}", pace=0.01)
        for n in range(6 * TEMPLATES)
    )
    log.write_bytes(b"\n".join(lines))
    return workshop.model("large", log)


def usual(number):
    return samples.CYCLE[number % 4].format(number)


# Each input's record for a number, and how many ordinary lines one of them stands for.
INPUTS = {
    "an entity for each line": (lambda n, _: record(n, f"job-{n}", usual(n)), 1),
    "one entity that never stops": (lambda n, _: record(n, "web-1", usual(n)), 1),
    "no two messages alike": (lambda n, chance: record(n, f"web-{n % 50}", words(chance, 5)), 1),
    "lines of 8 KB": (lambda n, _: record(n, f"job-{n}", usual(n) + " 1234567" * 1000), 12),
    "lines of 1 MB": (lambda n, _: record(n, f"job-{n}", usual(n) + " 1234567" * 120_000), 4000),
}


def usage(process):
    """Waits for its end."""
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0, process.args
    return f"{used.ru_maxrss / 1024:,.0f} MB, {used.ru_utime + used.ru_stime:.0f} s"


def batches(make, count, size):
    chance = random.Random(1)
    records = (make(number, chance) for number in range(count))
    return iter(lambda: list(islice(records, size)), [])


def memory(broker, workshop, args):
    model = large_model(workshop)

    def row(name, count):
        make, worth = INPUTS[name]
        command = [samples.VOBERT, "scan", "-", "--model", model]
        scan = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        with Rig(broker, model, broker.directory, scores_topic="") as rig, scan.stdin:
            for records in batches(make, count // worth, 100_000 // worth):
                scan.stdin.write(b"\n".join([*records, b""]))
                broker.produce(rig.topic, records, **{"compression.type": "lz4"})
            scan.stdin.close()
            return (
                name,
                f"{count // worth:,}",
                usage(scan),
                usage(rig.start("all", "--drain", env=os.environ).process),
            )

    rows = (row(name, args.lines * times) for name in INPUTS for times in sorted({1, args.times}))
    common.print_table([f"with {TEMPLATES:,} templates", "lines", "`scan`", "`worker all --drain`"], rows)


def base_model(workshop):
    return workshop.model("base", samples.write(workshop.folder / "base.jsonl", samples.base()))


def idle(broker, workshop, _, seconds=60):
    model = base_model(workshop)
    with Rig(broker, model, broker.directory) as apart, Rig(broker, model, broker.directory) as together:
        workers = [(together if role == "all" else apart).start(role, env=os.environ) for role in ROLES]
        for rig in (apart, together):
            rig.produce(samples.base(640))
        for worker in (workers[2], workers[4]):
            worker.until(lambda worker=worker: worker.metric("lines_scored_total") == 640)
        before = [worker.metric("process_cpu_seconds_total") for worker in workers]
        time.sleep(seconds)
        shares = [
            f"{(worker.metric('process_cpu_seconds_total') - spent) / seconds:.1%}"
            for worker, spent in zip(workers, before, strict=True)
        ]
    common.print_table(["idle worker", *ROLES], [["share of a core", *shares]])


def takeover(broker, workshop, args):
    """Of a window worker whose open windows are at their limit of memory."""
    rows = []
    with Rig(broker, base_model(workshop), broker.directory) as rig:
        rig.configure("kafka", session_timeout="10s")
        rig.configure("window", idle="1h")
        for records in batches(INPUTS["an entity for each line"][0], args.lines, 100_000):
            broker.produce(rig.topic, records)
        parser, leaving = rig.start("parse"), rig.start("window")
        parser.until(lambda: parser.metric("lines_received_total") == args.lines)
        for how in (signal.SIGTERM, signal.SIGKILL):
            leaving.until(lambda leaving=leaving: not leaving.ready().metric('lag_records{role="window"}'))
            held, successor = leaving.metric("held_bytes"), rig.start("window").ready()
            leaving.ready()
            start = time.monotonic()
            leaving.process.send_signal(how)
            leaving.wait(0 if how == signal.SIGTERM else -how)
            stopped = time.monotonic() - start
            leaving = successor.said('"assigned"', 2)
            rows.append(
                [how.name, f"{held / 2**20:.0f} MB", f"{stopped:.1f} s", f"{time.monotonic() - start:.1f} s"]
            )
    common.print_table(["with a 10 s timeout", "open windows in all", "stopped", "taken over"], rows)


PARTS = {"memory": memory, "idle": idle, "takeover": takeover}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--lines", type=int, default=1_000_000)
    parser.add_argument(
        "--times", type=int, default=10, help="how much larger each input is on its second run"
    )
    parser.add_argument("--work", help="keep models here, and use those that it has")
    parser.add_argument("--port", type=int, help="of a broker on loopback to use, rather than starting one")
    args = parser.parse_args()
    workshop = common.Workshop.at(args.work)
    with workshop.broker(args.port) as broker:
        for part in args.only:
            PARTS[part](broker, workshop, args)
