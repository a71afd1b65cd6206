"""From a history to habits, by way of documents: an actor's hour is one, and its actions are the words."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from vobert_model.alerting.profiles.acts import Actor, Acts, pair, short, weight
from vobert_model.alerting.profiles.clusters import cluster, embed, lay_out, visits
from vobert_model.alerting.profiles.habits import ENOUGH, Habits, Role
from vobert_model.columns import Array
from vobert_model.events import HOUR

MAX_ACTORS, MAX_ACTIONS = 20_000, 30_000
_MAX_HOURS, _MAX_PAIRS = 300_000, 500_000
_HOSTS = 4  # the fewest that make a role


@dataclass(frozen=True)
class Hours:
    weights: csr_array  # (hours, actions)
    start: Array
    actor: Array
    cluster: Array
    vectors: Array
    actors: list[Actor]
    actions: list[str]

    @classmethod
    @threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]  # so that sums come out the same each time
    def of(cls, acts: Acts) -> Self:
        """The hours of the busiest actors, or a sample of them, in their commonest actions."""
        weights = weight(acts.count)
        actors = _greatest(np.bincount(acts.actor, weights), MAX_ACTORS)
        actions = _greatest(np.bincount(acts.action.codes, weights), MAX_ACTIONS)
        rows = np.isin(acts.actor, actors) & np.isin(acts.action.codes, actions)
        keys, hour = np.unique(pair(acts.period[rows] // HOUR, acts.actor[rows]), return_inverse=True)
        table = csr_array((weights[rows], (hour, np.searchsorted(actions, acts.action.codes[rows]))))
        table.resize(len(keys), len(actions))
        sample = _greatest(np.random.default_rng(0).random(len(keys)), _MAX_HOURS)
        table, start, actor = table[sample], (keys[sample] >> 32) * HOUR, keys[sample] & 0xFFFFFFFF

        vectors = embed(table)
        points = table @ vectors
        # An hour of few actions says little, so it is drawn towards its actor's usual one.
        points += ENOUGH * normalize(_sums(actor, points, len(acts.actors)))[actor]
        names = [acts.action.values[action] for action in actions.tolist()]
        return cls(table, start, actor, cluster(normalize(points), actor), vectors, acts.actors, names)

    def habits(self, before: float = np.inf) -> Habits | None:
        """Those that the hours before this time show, if there are several roles."""
        totals = np.bincount(self.actor, self.weights.sum(axis=1) * (self.start < before))
        actors = np.flatnonzero(totals >= ENOUGH)
        rows = np.flatnonzero((self.start < before) & np.isin(self.actor, actors))
        actor = np.searchsorted(actors, self.actor[rows])
        spent = visits(actor, self.cluster[rows])
        clusters, home = np.unique(spent.argmax(axis=1), return_inverse=True)
        names = [self.actors[each] for each in actors.tolist()]
        services = _services_with_roles(names, home.tolist())
        if len(clusters) < 2 or not (services or any(user for user, _, _ in names)):
            return None
        by_actor = _sums(actor, self.weights[rows], len(actors))
        by_role = _sums(home, by_actor, len(clusters)).toarray()
        shares = normalize(by_role, "l1")
        own = normalize(by_actor, "l1").tocoo()
        kept = _greatest(own.data - shares[home[own.row], own.col], _MAX_PAIRS)
        pairs, order = np.unique(pair(own.row[kept], own.col[kept]), return_index=True)
        places = lay_out(normalize(shares @ self.vectors)).round(3).tolist()
        roles = [
            Role(self._name(shares, role), int((home == role).sum()), float(by_role[role].sum()), *place)
            for role, place in enumerate(places)
        ]
        return Habits(
            roles=roles,
            actors=names,
            actions=self.actions,
            services=services,
            vectors=self.vectors.astype(np.float16),
            shares=np.pad(shares.T, ((0, 1), (0, 0))).astype(np.float32),
            home=home,
            visited=spent[:, clusters] > 0,
            pairs=pairs,
            own=own.data[kept[order]].astype(np.float32),
        )

    def _name(self, shares: Array, role: int) -> str:
        typical = np.argsort(shares.mean(axis=0) - shares[role], kind="stable")[:2]
        return ", ".join(dict.fromkeys(short(self.actions[each]) for each in typical if shares[role, each]))


def _services_with_roles(actors: list[Actor], homes: list[int]) -> list[str]:
    """Where each host is one of a kind, it has no peers to say which of its rare actions are harmless."""
    hosts = Counter((service, home) for (_, host, service), home in zip(actors, homes, strict=True) if host)
    roles = Counter(service for (service, _), count in hosts.items() if count >= _HOSTS)
    return sorted(service for service, count in roles.items() if count > 1)


def _greatest(values: Array, most: int) -> Array:
    """Where the greatest positive values are, in order of place."""
    places = np.argsort(-values, kind="stable")[:most]
    return np.sort(places[values[places] > 0])


def _sums(group: Array, rows: csr_array | Array, groups: int) -> csr_array:
    """The sum of the rows in each group."""
    members = np.ones(len(group), np.float32), (group, np.arange(len(group)))
    return csr_array(members, (groups, len(group))) @ rows
