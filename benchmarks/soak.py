"""Two workers of each role under load and random faults. No line may be lost or counted twice.

python benchmarks/soak.py [--lines 10000000] [--faults 100] [--seed 0]
"""

import argparse
import random
import signal
import sys
import time
from collections import Counter

import common

from tests import samples
from tests.brokers import until
from tests.kafka.rig import Rig, distinct, essence
from vobert_workers.pipeline.opening import open_model
from vobert_workers.pipeline.scan import scan

HOSTS = 200
ROLES = {"parse": 4, "window": 5, "score": 2, "alert": 1}  # how often each is the victim
FAULTS = {"kill": 45, "stop": 25, "freeze": 20, "corrupt an envelope": 6, "restart the broker": 4}
TIMEOUT = 3  # seconds, of the groups


def records(first, count):
    """Hosts that take turns, a millisecond apart, with a failure now and then."""
    lines = []
    for number in range(first, first + count):
        turn, host = divmod(number, HOSTS)
        message = samples.CYCLE[turn % 4].format(turn) if number % 100_003 else samples.ODD
        lines.append(
            f'{{"time":{1_740_787_200_000 + number},"host":"web-{host}","message":"{message}"}}'.encode()
        )
    return lines


class Fleet:
    def __init__(self, rig, chance):
        self.rig, self.chance = rig, chance
        self.running = {role: [rig.start(role), rig.start(role)] for role in ROLES}
        self.frozen, self.exits = [], Counter()

    def supervise(self):
        """Replace those that have given up, as one does that starts while the broker is away."""
        for role, workers in self.running.items():
            for place, worker in enumerate(workers):
                if worker.process.poll() is not None:
                    self.exits[f"status {worker.process.poll()}: {worker.log.splitlines()[-1]}"] += 1
                    workers[place] = self.rig.start(role)

    def inflict(self, fault):
        role = self.chance.choices(list(ROLES), ROLES.values())[0]
        if fault == "restart the broker":
            self.rig.broker.stop()
            self.rig.broker.start()
        elif fault == "corrupt an envelope":
            topic = f"{self.rig.prefix}.{self.chance.choice(['lines', 'windows', 'findings'])}"
            self.rig.broker.produce(topic, [self.chance.randbytes(100)], partition=0)
        else:
            until(lambda: self.supervise() or '"assigned"' in self.running[role][0].log)
            victim = self.running[role].pop(0)
            signals = {"kill": signal.SIGKILL, "stop": signal.SIGTERM, "freeze": signal.SIGSTOP}
            victim.process.send_signal(signals[fault])
            if fault == "freeze":
                self.frozen.append((time.monotonic() + 2 * TIMEOUT, role, victim))
            if len(self.running[role]) < 2:
                self.running[role].append(self.rig.start(role))

    def thaw(self, now):
        for _, role, worker in [entry for entry in self.frozen if entry[0] < now]:
            worker.process.send_signal(signal.SIGCONT)
            self.running[role].append(worker)
        self.frozen = [entry for entry in self.frozen if entry[0] >= now]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--lines", type=int, default=10_000_000)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work", help="a folder in which to keep the model and the workers' logs")
    args = parser.parse_args()
    shop, chance, step = common.Workshop.at(args.work), random.Random(args.seed), args.lines // args.faults
    model = shop.model("base", samples.write(shop.folder / "base.jsonl", samples.base()))
    faults = chance.choices(list(FAULTS), FAULTS.values(), k=args.faults)
    log, started = shop.folder / "soak.jsonl", time.monotonic()

    with (
        shop.broker() as broker,
        Rig(broker, model, shop.folder) as rig,
        log.open("wb") as file,
    ):
        rig.configure("kafka", session_timeout=f"{TIMEOUT}s")
        rig.configure("window", idle="1h")  # the input pauses for faults, which a file cannot show
        fleet = Fleet(rig, chance)
        for number, fault in enumerate(faults):
            lines = records(number * step, step)
            file.write(b"\n".join([*lines, b""]))
            broker.produce(rig.topic, lines, **{"compression.type": "lz4"})
            time.sleep(chance.uniform(0, 1))
            fleet.inflict(fault)
            time.sleep(chance.uniform(1, 2))
            fleet.thaw(time.monotonic())
            fleet.supervise()
            print(f"{number + 1}: {fault}", file=sys.stderr)
        amid_faults = len(distinct(broker.read(rig.scores)))
        for worker in rig.workers:
            worker.kill()
        rig.configure("kafka", session_timeout="10s")
        rig.start("all", "--drain").wait(seconds=3600)
        published = broker.read(rig.scores)

    scores = distinct(published)
    expected = Counter(
        essence(d) for batch in scan([log], *open_model(None, rig.config), True) for d in batch
    )
    found, total = Counter(map(essence, scores)), step * args.faults
    log.unlink()
    scored = sum(score["vobert"]["line_count"] for score in scores)
    common.print_table(["fault", "times"], Counter(faults).most_common())
    common.print_table(["a worker that gave up said", "times"], fleet.exits.most_common())
    print(
        f"{amid_faults / len(scores):.0%} of the windows were scored amid the faults, the rest by a drain.\n"
    )
    common.print_table(
        ["lines", "scored", "windows", "repeated with the same id", "missing", "not in scan", "minutes"],
        [
            [
                *(f"{n:,}" for n in (total, scored, len(scores), len(published) - len(scores))),
                (expected - found).total(),
                (found - expected).total(),
                f"{(time.monotonic() - started) / 60:.1f}",
            ]
        ],
    )
    return found != expected or scored != total


if __name__ == "__main__":
    sys.exit(main())
