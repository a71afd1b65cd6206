"""False alerts a day on a large normal stream: python benchmarks/calibration.py [--hours 24]

The stream has 200 services, 30,000 templates and over 50 million lines a day. Each service runs flows of
six steps, several at once; some flows are common and some rare, some steps optional and some failures.
Lines are made as columns, so reading them is not part of this.
"""

import argparse
import resource
import time
from dataclasses import replace
from importlib.resources import files

import numpy as np

from vobert_model.columns import Coded
from vobert_model.events import SECOND, Level
from vobert_model.lines import Lines
from vobert_model.training import Summary
from vobert_model.windows import Windows
from vobert_workers.pipeline.config import load_config
from vobert_workers.pipeline.score import ScoreStage
from vobert_workers.pipeline.training.train import learn, unwatched

SERVICES, FLOWS, STEPS, SIZE = 200, 25, 6, 64
FLOWS_AN_HOUR, HOUR = 460_000, 3600 * SECOND
WORDS = [
    word
    for word in (files("vobert_model.severity") / "routine_words.txt").read_text().split()[100:400]
    if word.isalpha()
]
random = np.random.default_rng(0)


def zipf(count, power):
    odds = np.arange(1, count + 1) ** -power
    return odds / odds.sum()


class Service:
    def __init__(self, number, share):
        self.name, self.flows = f"service-{number}", share * FLOWS_AN_HOUR
        failing = random.random(FLOWS * STEPS) < 0.05
        self.templates = [
            " ".join(random.choice(WORDS, 5)) + " <*>" + " failed" * int(bad) for bad in failing
        ]
        self.levels = np.where(failing, Level.ERROR, Level.INFO).astype(np.int8)
        self.odds = np.where(failing, 0.05, random.choice([1, 1, 1, 0.3], len(failing)))

    def windows(self, hour):
        flows = random.choice(FLOWS, random.poisson(self.flows), p=zipf(FLOWS, 1.5))
        kinds = flows[:, None] * STEPS + np.arange(STEPS)
        gaps = random.exponential(0.3 * HOUR / self.flows, kinds.shape)
        times = (500_000 + hour + random.random((len(flows), 1))) * HOUR + gaps.cumsum(1)
        written = random.random(kinds.shape) < self.odds[kinds]
        order = np.argsort(times[written])[: written.sum() // SIZE * SIZE]
        kinds, times, rows = kinds[written][order], times[written][order].astype(np.int64), len(order)
        name, blank, zeros = Coded.repeat(self.name, rows), Coded.repeat("", rows), np.zeros(rows, np.int8)
        lines = replace(
            Lines.empty(),
            **dict.fromkeys(["time", "arrival", "offset"], times),
            **dict.fromkeys(["entity", "host", "service", "source"], name),
            **dict.fromkeys(["user", "model"], blank),
            **dict.fromkeys(["outcome", "part"], zeros),
            level=self.levels[kinds],
            template=Coded(kinds.astype(np.int32), self.templates),
            text=np.array(self.templates, object)[kinds],
        )
        return Windows(lines, np.full(rows // SIZE, SIZE), np.zeros(rows // SIZE, bool))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--history", type=int, default=12, help="hours to learn from")
    parser.add_argument("--hours", type=int, default=24, help="hours to score")
    args, config = parser.parse_args(), load_config()
    services = [Service(number, share) for number, share in enumerate(zipf(SERVICES, 0.7))]
    model = learn((s.windows(h) for h in range(args.history) for s in services), config, unwatched, [])
    summary, memory = model.part("summary", Summary), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"Learned {summary.templates:,} templates in {time.process_time():.0f} s and {memory / 1e6:.1f} GB")

    stage, lines, alerts = ScoreStage(model, config), 0, []
    for hour in range(args.history, args.history + args.hours):
        for service in services:
            windows = service.windows(hour)
            lines += len(windows.lines)
            alerts += [each["vobert"]["causes"][0]["signal"] for each in stage.process(windows, False)]
    by_signal, day = {name: alerts.count(name) for name in sorted({*alerts})}, 24 / args.hours
    print(f"{lines * day:,.0f} lines a day, and {len(alerts) * day:.0f} false alerts a day {by_signal}")
    print(f"false_alerts_per_day is {config.detection.false_alerts_per_day:g}")
