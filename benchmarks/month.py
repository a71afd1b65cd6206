"""A simulated month of a small shop, scanned with a model of the days before: python benchmarks/month.py

It has a daily and a weekly rhythm, nightly jobs, rolling restarts, two releases that reword lines, a new
service and ten incidents. Training ends on a Friday, and sees no weekend, restart or release.
"""

import argparse
import json
import math
import random
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from vobert_workers.cli.terminal import configure_logging
from vobert_workers.pipeline.config import load_config
from vobert_workers.pipeline.opening import open_model
from vobert_workers.pipeline.scan import scan
from vobert_workers.pipeline.training.train import train

DAY = 1440  # minutes, which are counted from the end of training
EPOCH = datetime(2026, 3, 7, tzinfo=UTC).timestamp()  # a Saturday

# For each service: its hosts, its requests a minute at the day's peak, and the lines of a request.
# A line with "?" is in one request of four.
SERVICES = {
    "web": (4, 20, ["accepted request {} from 192.0.2.7", "?cache miss for page {}", "served page in {} ms"]),
    "checkout": (
        3,
        9,
        ["cart {} loaded", "stock reserved for order {}", "card charged {} cents", "order {} placed"],
    ),
    "search": (2, 10, ["query {} parsed", "?expanding query with {} synonyms", "returned {} results"]),
    "db": (2, 12, ["transaction {} begun", "wrote {} rows", "transaction {} committed"]),
    "billing": (1, 8, ["invoice {} opened by clerk", "invoice {} approved"]),
    "mailer": (2, 8, ["message {} queued", "rendered template in {} ms", "message {} handed to relay"]),
}
RELEASES = [
    (
        "web",
        {
            "accepted request {} from 192.0.2.7": "incoming request {} from client 192.0.2.7",
            "served page in {} ms": "page delivered after {} ms",
        },
    ),
    (
        "checkout",
        {
            "cart {} loaded": "loaded shopping cart {}",
            "card charged {} cents": "charged the card for {} cents",
            "order {} placed": "placed order {} successfully",
        },
    ),
]
STOP = ["received SIGTERM, draining connections", "closed {} idle connections", "shutdown complete"]
START = ["starting server version 2.{}", "loaded {} settings", "warming cache", "listening on port 8080"]
INCIDENTS = {  # each with its service and its minutes
    "gateway down": ("checkout", 40),
    "lone disk error": ("db", 1),
    "flood of a line": ("web", 20),
    "service silent": ("search", 60),
    "host silent": ("db", 90),
    "shipper loses lines": ("", 45),
    "heartbeat stops": ("scheduler", 60),
    "steps swapped": ("checkout", 20),
    "new service fails": ("mailer", 5),
    "flood of a service": ("search", 20),
}
FAILURES = {
    "gateway down": "payment gateway refused connection",
    "lone disk error": "checksum mismatch in block {}: data is corrupted",
    "new service fails": "cannot reach relay: connection timed out",
}


@dataclass(frozen=True)
class Incident:
    name: str
    service: str
    start: int
    end: int

    def explains(self, alert):
        start, end = (
            (datetime.fromisoformat(alert["event"][e]).timestamp() - EPOCH) / 60 for e in ("start", "end")
        )
        service = alert.get("service", {}).get("name", "")
        return self.service in ("", service) and end >= self.start and start <= self.end + 5


class Shop:
    def __init__(self, days, volume, seed):
        self.random, self.volume, self.days = random.Random(seed), volume, days
        self.hosts = {
            name: [self.name_host(name, n) for n in range(size)] for name, (size, *_) in SERVICES.items()
        }
        self.wordings = {}  # of each pod's lines
        self.mailer_from = round(0.8 * days * DAY)
        # Each incident has a tenth of the month to itself.
        starts = [round((n + self.random.uniform(0.2, 0.7)) * days * DAY / 10) for n in range(10)]
        starts[8] = self.mailer_from + 200
        self.incidents = [
            Incident(name, service, start, start + minutes)
            for start, (name, (service, minutes)) in zip(starts, INCIDENTS.items(), strict=True)
        ]
        # A restart of a service a day, and the releases. One pod is replaced every two minutes.
        rollouts = [(day * DAY + 610, ("web", "checkout", "search")[day % 3], None) for day in range(days)]
        rollouts += [
            (round(at * days) * DAY + 850, *release) for at, release in zip((0.3, 0.6), RELEASES, strict=True)
        ]
        self.restarts = {
            minute + 2 * n: (service, n, wording)
            for minute, service, wording in rollouts
            for n in range(len(self.hosts[service]))
        }

    def name_host(self, service, number):
        suffix = "".join(self.random.choices("bcdfghjklmnpqrstvwxz2456789", k=14))
        return f"db-{number + 1}" if service == "db" else f"{service}-{suffix[:9]}-{suffix[9:]}"

    def write(self, path, first_day, last_day):
        with path.open("w") as file:
            for minute in range(first_day * DAY, last_day * DAY):
                now = {each.name: each for each in self.incidents if each.start <= minute < each.end}
                for second, service, host, line in sorted(self.lines(minute, now)):
                    message = (
                        self.wordings.get(host, {}).get(line, line).format(self.random.randrange(2, 5000))
                    )
                    time = round(EPOCH + minute * 60 + second, 4)
                    file.write(
                        json.dumps({"time": time, "host": host, "service": service, "message": message})
                        + "\n"
                    )
        return path

    def lines(self, minute, now):
        for service, host, lines in self.bursts(minute, now):
            second = self.random.uniform(0, 59)
            if "shipper loses lines" not in now or self.random.random() < 0.05:
                yield from ((second + n / 500, service, host, line) for n, line in enumerate(lines))

    def bursts(self, minute, now):
        """Lines that one host writes together."""
        for service, (_, peak, steps) in SERVICES.items():
            rate = peak * self.volume * self.load(service, minute, now)
            for _ in range(max(0, round(self.random.gauss(rate, math.sqrt(rate))))):
                host = self.random.choice(self.hosts[service])
                lines = [step.lstrip("?") for step in steps if step[0] != "?" or self.random.random() < 0.25]
                if "steps swapped" in now and service == "checkout":
                    lines[1], lines[3] = lines[3], lines[1]
                if "gateway down" in now and service == "checkout":
                    lines[2:] = [FAILURES["gateway down"]]
                if "host silent" not in now or host != "db-2":
                    yield service, host, lines
        for name in now.keys() & {"lone disk error", "new service fails"}:
            yield now[name].service, self.hosts[now[name].service][0], [FAILURES[name]]
        if "flood of a line" in now:
            yield "web", self.hosts["web"][0], ["cache miss for page {}"] * round(150 * self.volume)
        yield "scheduler", "cron-1", ["polled {} queues"] * 2
        if "heartbeat stops" not in now:
            yield "scheduler", "cron-1", ["lease renewed for {} seconds"] * 2
        if 120 <= minute % DAY < 150:
            yield (
                "backup",
                f"backup-{minute // DAY % 1000}-x7k2p",
                ["read chunk {}", "uploaded chunk {}"] * 20,
            )
        if minute in self.restarts:
            service, number, wording = self.restarts[minute]
            old, new = self.hosts[service][number], self.name_host(service, number)
            self.hosts[service][number], self.wordings[new] = new, wording or self.wordings.get(old, {})
            yield from ((service, old, STOP), (service, new, START))

    def load(self, service, minute, now):
        """A service's traffic, as a share of its peak."""
        hour, weekend = minute % DAY / 60, minute // DAY % 7 < 2
        if (service == "mailer" and minute < self.mailer_from) or (
            service == "search" and "service silent" in now
        ):
            return 0
        if service == "billing":
            return 8 <= hour < 18 and not weekend
        load = (0.65 - 0.35 * math.cos((hour - 3) * math.pi / 12)) * (
            0.3 if weekend and service != "db" else 1
        )
        return load * (30 if service == "search" and "flood of a service" in now else 1)


def simulate(folder, days=30, training_days=3, volume=1.0, seed=0):
    """The incidents that were missed, the alerts that none explains, and all alerts."""
    shop = Shop(days, volume, seed)
    train([shop.write(folder / "before.jsonl", -training_days, 0)], folder / "model", load_config())
    month = shop.write(folder / "month.jsonl", 0, days)
    alerts = [alert for batch in scan([month], *open_model(folder / "model")) for alert in batch]
    missed = [incident.name for incident in shop.incidents if not any(map(incident.explains, alerts))]
    return (
        missed,
        [alert for alert in alerts if not any(each.explains(alert) for each in shop.incidents)],
        alerts,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    configure_logging()
    with tempfile.TemporaryDirectory() as scratch:
        missed, false, alerts = simulate(Path(scratch), args.days, seed=args.seed)
    for alert in false:
        print("false:", alert["@timestamp"], alert["message"])
    opened = sum(not alert["vobert"]["incident"]["update"] for alert in alerts)
    print(f"Found {len(INCIDENTS) - len(missed)} of {len(INCIDENTS)} incidents; missed: {missed}")
    print(f"{len(alerts)} alerts, {opened} of them opening; {len(false) / args.days:.2f} false a day")
