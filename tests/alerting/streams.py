"""Made-up counts and findings, and an alert stage to give them to."""

import msgpack
import numpy as np

from vobert_model.alerting.counts import Counts
from vobert_model.alerting.history import History
from vobert_model.alerting.stage import Alerter
from vobert_model.alerting.watchers import Knowledge, fit_watchers
from vobert_model.columns import Coded
from vobert_model.events import HOUR, MINUTE
from vobert_model.scoring.documents import iso
from vobert_model.settings import DetectionSettings
from vobert_model.templates import Catalog, key_of

MONDAY = 1_772_409_600 * 10**6
SETTINGS = DetectionSettings()


def counts(rates, start, end, seed=0):
    """Between two hours, what `rates(hour)` gives: lines a minute by service, host and template."""
    minutes = range(round(start * 60), round(end * 60))
    rows = [(minute, *name, rate) for minute in minutes for name, rate in rates(minute / 60).items()]
    minute, service, host, template, rate = zip(*rows, strict=True) if rows else [()] * 5
    count = np.random.default_rng([seed, minutes.start]).poisson(rate)
    names = map(Coded.of, (host, service, [""] * len(rows), template))
    return Counts(MONDAY + np.array(minute, np.int64) * MINUTE, *names, count)[count > 0]


def learn(*tables):
    history = History()
    for table in tables:
        history.add(table)
    return Knowledge("model", Catalog(), fit_watchers(history, Catalog(), SETTINGS))


def alerter(knowledge=None):
    return Alerter(knowledge or learn(), SETTINGS)


def restarted(stage, knowledge=None):
    """A successor that has only what was saved."""
    successor = alerter(knowledge)
    successor.restore(msgpack.unpackb(msgpack.packb(stage.save()), strict_map_key=False))
    return successor


def watch(stage, rates, start, end):
    """The alerts that open incidents in these hours."""
    stage.count(counts(rates, start, end))
    alerts = stage.process([], 0, MONDAY + round(end * HOUR) + MINUTE)
    return [alert for alert in alerts if not alert["vobert"]["incident"]["update"]]


def finding(minute, *templates, host="web-1", service="web", signal="novelty", failure=None, **details):
    """An anomalous window with a cause and a line for each template. Its lines are ten apart."""
    start, end = iso(MONDAY + np.array([minute * MINUTE, minute * MINUTE + 10**6], np.int64))
    failure = signal == "novelty" if failure is None else failure
    common = [{"key": key_of(template), "template": template} for template in templates]
    causes = [each | {"reason": each["template"], "signal": signal, "failure": failure} for each in common]
    lines = [
        each | {"text": each["template"], "score": 0.9, "source": f"log:{n}", "position": 10 * n}
        for n, each in enumerate(common, 1)
    ]
    event = {"id": key_of(f"{minute}{host}{templates}{details}"), "kind": "alert", "start": start, "end": end}
    return {
        "@timestamp": end,
        "message": templates[0],
        "host": {"name": host},
        "service": {"name": service},
        "event": event | {"risk_score_norm": 70, "reason": templates[0]},
        "vobert": {"entity": f"{host}/{service}", "line_count": 64, "causes": causes, "lines": lines}
        | details,
    }
