"""The finding that an actor has left its role."""

import math

import numpy as np

from vobert_model.alerting.findings import cause, finding
from vobert_model.alerting.history import PERIOD
from vobert_model.alerting.profiles.acts import name_of, short, weight
from vobert_model.alerting.profiles.evidence import Evidence
from vobert_model.scoring.documents import Document

_MAX_ACTIONS, _MAX_NAMED = 10, 3


def departure(evidence: Evidence, row: int, role: int, threshold: float, chance: float) -> Document:
    """It starts with the period whose actions were the most unusual."""
    habits, actor, memory = evidence.habits, evidence.actors[row], evidence.memory[row]
    trail = evidence.trail[evidence.trail.actor == row]
    blame = weight(trail.count) * np.log(evidence.odds(trail)[:, role].clip(1))
    periods, period = np.unique(trail.period, return_inverse=True)
    actions, action = np.unique(trail.action, return_inverse=True)
    by_action = np.bincount(action, blame)
    worst = np.argsort(-by_action, kind="stable")[: min(_MAX_ACTIONS, np.count_nonzero(by_action))]
    names = [habits.actions[each] for each in actions[worst].tolist()]

    (user, host, service), entity = actor, name_of(actor)
    like = habits.roles[role]
    named = ", ".join(f'"{name}"' for name in list(dict.fromkeys(map(short, names)))[:_MAX_NAMED])
    others = "one other" if like.actors == 1 else f"{like.actors:,} others"
    reason = f"acts unlike itself and its peers, and like {others}: {named}"
    beyond = float(memory["sums"].max()) - threshold
    details = {
        "entity": entity,
        "signals": {"profile": float(f"{max(min(chance, 1) * math.exp(-beyond), 1e-12):.3g}")},
        "causes": [cause("profile", f"{entity} acts like those of {like.name}", reason)],
        "actions": names,
        "profile": {
            "clusters": [{"name": r.name, "actors": r.actors, "x": r.x, "y": r.y} for r in habits.roles],
            "own": int(memory["home"]),
            "like": role,
        },
    }
    span = int(periods[np.bincount(period, blame).argmax()]), int(memory["last"]) + PERIOD
    found = finding((service, host), span, round(50 + 50 * beyond / (beyond + 2 * threshold)), details)
    return found | {"user": {"name": user}} if user else found
