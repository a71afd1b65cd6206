"""Who did what: counts as actors and their actions."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vobert_model.alerting.counts import Counts
from vobert_model.alerting.history import PERIOD
from vobert_model.columns import Array, Coded
from vobert_model.owners import is_pod

Actor = tuple[str, str, str]
"""A user, or else a host and a service. Which services a host runs is for a scheduler to change."""

_MAX_ACTION = 300  # characters


@dataclass(frozen=True)
class Acts:
    """A row for each period, actor and action, in that order."""

    period: Array  # its start
    actor: Array  # an index into `actors`
    action: Coded  # a service and a template
    count: Array
    actors: list[Actor]

    @classmethod
    def of(cls, counts: Counts) -> Self:
        """Pods are no actors: they have no history, and one is as good as another."""
        by_user = counts.user.lookup(bool, bool)
        by_host = counts.host.lookup(lambda host: bool(host) and not is_pod(host), bool)
        kept = (by_user | by_host) & counts.template.lookup(bool, bool)
        counts, by_user = counts[kept], by_user[kept]
        user, host, service, template = counts.user, counts.host, counts.service, counts.template

        whose, actor = np.unique(
            np.where(by_user, ~user.codes, pair(host.codes, service.codes)), return_inverse=True
        )
        actors = [
            (user.values[~key], "", "") if key < 0 else ("", *_names(key, host, service))
            for key in whose.tolist()
        ]
        what, codes = np.unique(pair(service.codes, template.codes), return_inverse=True)
        names = (": ".join(filter(None, _names(key, service, template))) for key in what.tolist())
        action = Coded.merging(codes, [name[:_MAX_ACTION] for name in names])

        period = counts.minute // PERIOD
        key = (np.unique(period, return_inverse=True)[1] * len(actors) + actor) * len(what) + action.codes
        _, first, row = np.unique(key, return_index=True, return_inverse=True)
        return cls(
            period[first] * PERIOD, actor[first], action[first], np.bincount(row, counts.count), actors
        )


def weight(count: Array) -> Array:
    """What repeats within a period are worth: they come in bursts, so they are far from independent."""
    damped: Array = 1 + np.log(count, dtype=np.float32)
    return damped


def pair(first: Array, second: Array) -> Array:
    """Two indexes as one number."""
    both: Array = first.astype(np.int64) << 32 | second
    return both


def name_of(actor: Actor) -> str:
    return "/".join(filter(None, actor))


def short(action: str) -> str:
    """For a sentence. Where the template is a whole record, its service says all there is to say."""
    return action.partition(": {")[0][:80]


def _names(key: int, first: Coded, second: Coded) -> tuple[str, str]:
    return first.values[key >> 32], second.values[key & 0xFFFFFFFF]
