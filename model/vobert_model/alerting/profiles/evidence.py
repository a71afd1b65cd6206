"""The evidence, for each actor and role, that the one has begun to act as the other.

It is Page's cumulative sum: the log of how much likelier each action is in that role than it is for the
actor or its peers, added up, fading with time, and never below zero.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vobert_model.alerting.counts import Counts
from vobert_model.alerting.feedback import Entry
from vobert_model.alerting.findings import digest
from vobert_model.alerting.profiles.acts import Actor, Acts, weight
from vobert_model.alerting.profiles.habits import ENOUGH, Habits
from vobert_model.alerting.profiles.opinions import Opinions
from vobert_model.alerting.watcher import Stretch
from vobert_model.columns import Array, Table
from vobert_model.events import HOUR

MAX_FOLLOWED = 40_000  # actors
HALF_LIFE = 4 * HOUR

_PARTS = np.array([0.9, 0.2], np.float32)  # of what an actor does: it has changed roles, or taken on a second
_MAX_ODDS = 300  # of one action, so that one stray is never enough
_MAX_GAIN = 8  # of one action in one period, so that one burst is never enough
_LEEWAY = 4  # how many times its peers' share an action may have with a new actor
_CROWD = 4  # peers
_BLOCK, _MAX_TRAIL = 20_000, 100_000  # rows


@dataclass(frozen=True, eq=False)
class Trail(Table):
    """Known actions of actors that are followed."""

    period: Array
    actor: Array  # a row of `Evidence.memory`
    action: Array  # a row of `Habits.shares`
    count: Array
    usual: Array  # the action's greatest share, with the actor itself or in one of its roles


class Evidence:
    def __init__(self, habits: Habits) -> None:
        roles, taught = len(habits.roles), len(habits.actors)
        fields = [
            ("sums", "<f4", (len(_PARTS), roles)),
            ("fit", "<f4", roles),  # of a new actor's first actions to each role, as a log-likelihood
            ("visited", "?", roles),
            ("home", "i1"),  # -1 until a new actor's peers are known
            ("weight", "<f4"),
            ("first", "<i8"),
            ("last", "<i8"),
        ]
        self.memory = np.zeros(MAX_FOLLOWED, fields)
        self.memory["visited"][:taught], self.memory["home"][:taught] = habits.visited, habits.home
        self.actors = list(habits.actors)
        self._actions = {action: row for row, action in enumerate(habits.actions)}
        self.trail = Trail(*np.zeros((5, 0), np.int64))  # what lies behind the present sums
        self.habits, self._rows = habits, {actor: row for row, actor in enumerate(self.actors)}
        self._services = set(habits.services)
        self._greatest = habits.shares.max(axis=1)
        # What a role was never seen to do, it may yet do about this often.
        self._unseen = np.array([0.5 / role.weight for role in habits.roles], np.float32)
        self._version = digest(habits.roles, taught, len(habits.actions), int(habits.pairs.sum()))
        self.heed([])

    def heed(self, entries: Iterable[Entry]) -> None:
        self._opinions = Opinions(entries, self.habits.vectors, self._actions)

    def follow(self, stretch: Stretch) -> Iterator[tuple[int, Array]]:
        """Take each period in turn, and give its start and the rows of the actors whose sums have grown."""
        counts = Counts.concat([stretch.counts, stretch.late]) if len(stretch.late) else stretch.counts
        watched = counts.user.lookup(bool, bool) | counts.service.lookup(self._services.__contains__, bool)
        if not watched.any():
            return
        acts = Acts.of(counts[watched])
        action = acts.action.lookup(lambda name: self._actions.get(name, len(self._actions)), np.int64)
        rows = Trail(acts.period, acts.actor, action, acts.count, np.zeros(len(action), np.float32))
        for now in np.unique(acts.period).tolist():
            period = rows[acts.period == now]
            heard, which = np.unique(period.actor, return_inverse=True)
            actor = self._rows_of([acts.actors[each] for each in heard.tolist()], now)[which]
            order = np.argsort(actor, kind="stable")[(actor < 0).sum() :]
            yield now, self._add(replace(period, actor=actor)[order], now)

    def of(self, actors: Array) -> Array:
        """(actors, roles), as of each one's last action."""
        sums: Array = self.memory["sums"][actors].max(axis=1)
        return sums

    def odds(self, rows: Trail) -> Array:
        """(rows, roles): how many times likelier the action is there."""
        odds: Array = np.minimum(self.habits.shares[rows.action] / rows.usual[:, None], _MAX_ODDS)
        return odds

    def is_shared(self, row: int, role: int, least: float) -> bool:
        """Whether those of its peers who lean towards the role too are as many as most of the active ones."""
        memory = self.memory[: len(self.actors)]
        peers = memory["home"] == memory["home"][row]
        active = (peers & (memory["last"] >= memory["last"][row] - HOUR)).sum()
        leaning = (memory["sums"][peers, :, role].max(axis=1) > least).sum()
        return bool(leaning >= max(_CROWD, 2 / 3 * active))

    def save(self) -> Any:
        newcomers = self.actors[len(self.habits.actors) :]
        return [newcomers, self.memory[: len(self.actors)].tobytes(), self.trail.dump(), self._version]

    def restore(self, state: Any) -> None:
        """Evidence about another model's roles means nothing."""
        if state[3] != self._version:
            return
        newcomers = [(user, host, service) for user, host, service in state[0]]
        self._follow(self.habits.actors + newcomers, np.frombuffer(state[1], self.memory.dtype))
        self.trail = Trail.load(state[2])

    def _add(self, rows: Trail, now: int) -> Array:
        """The `rows` are in order of actor."""
        heard, memory = np.unique(rows.actor), self.memory
        memory["sums"][heard] *= (0.5 ** ((now - memory["last"][heard]) / HALF_LIFE))[:, None, None]
        memory["last"][heard], before = now, self.of(heard).max(axis=1)
        for start in range(0, len(rows), _BLOCK):
            self._weigh(rows[start : start + _BLOCK])
        memory["sums"][heard] = memory["sums"][heard].clip(0) * (memory["home"][heard, None, None] >= 0)
        self._settle(heard[memory["home"][heard] < 0], now)

        unusual = rows[self._greatest[rows.action] > rows.usual]
        trail = Trail.concat([self.trail[self.trail.period > now - HALF_LIFE], unusual])
        self.trail = trail[self.of(trail.actor).max(axis=1) > 0][-_MAX_TRAIL:]
        return np.intersect1d(heard[self.of(heard).max(axis=1) > before], self.trail.actor)

    def _weigh(self, rows: Trail) -> None:
        """Add the rows to the sums, and fill in their `usual`."""
        memory, habits, weights = self.memory, self.habits, weight(rows.count)
        shares = habits.shares[rows.action] + self._unseen
        peers = shares.max(axis=1, where=memory["visited"][rows.actor], initial=1e-9)
        is_new = rows.actor >= len(habits.actors)
        rows.usual[:] = np.where(
            is_new, _LEEWAY * peers, peers.clip(habits.own_shares(rows.actor, rows.action))
        )
        gains = np.log1p(_PARTS[:, None] * (self.odds(rows)[:, None] - 1)) * weights[:, None, None]
        gains += gains.clip(0, _MAX_GAIN) * self._regard(rows)[:, None, None] - gains.clip(0)
        actors, starts = np.unique(rows.actor, return_index=True)
        memory["sums"][actors] += np.add.reduceat(gains, starts)
        if is_new.any():
            weights *= rows.action < len(habits.actions)
            fit = np.log(habits.shares[rows.action] + self._unseen.min()) * weights[:, None]
            memory["fit"][actors] += np.add.reduceat(fit, starts)
            memory["weight"][actors] += np.add.reduceat(weights, starts)

    def _regard(self, rows: Trail) -> Array:
        """How much each action counts against its actor, given the verdicts."""
        regard = np.ones(len(rows), np.float32)
        for actor in self._opinions.coefficients.keys() & self._rows.keys():
            start, end = np.searchsorted(rows.actor, self._rows[actor] + np.arange(2))
            regard[start:end] = self._opinions.regard(actor, rows.action[start:end])
        return regard

    def _settle(self, actors: Array, now: int) -> None:
        """After its first hour, a new actor's peers are those of every role that it may be in."""
        memory = self.memory
        actors = actors[(memory["weight"][actors] >= ENOUGH) & (memory["first"][actors] <= now - HOUR)]
        fit = memory["fit"][actors]
        memory["home"][actors] = fit.argmax(axis=1)
        memory["visited"][actors] = fit > fit.max(axis=1, keepdims=True) - 5

    def _rows_of(self, actors: list[Actor], now: int) -> Array:
        """-1 for a new actor that there is no room for."""
        new = [actor for actor in actors if actor not in self._rows]
        if len(self.actors) + len(new) > MAX_FOLLOWED:
            self._forget_idle(now)
        for actor in sorted(new)[: MAX_FOLLOWED - len(self.actors)]:
            self._rows[actor] = len(self.actors)
            self.actors.append(actor)
        rows = np.array([self._rows.get(actor, -1) for actor in actors], np.int64)
        fresh = rows[(rows >= len(self.habits.actors)) & (self.memory["last"][rows] == 0)]
        self.memory["home"][fresh], self.memory["first"][fresh] = -1, now
        return rows

    def _forget_idle(self, now: int) -> None:
        """New actors, that is: after an hour if they have no peers yet, and otherwise after three days."""
        memory = self.memory[: len(self.actors)]
        kept = memory["last"] >= now - np.where(memory["home"] < 0, HOUR, 72 * HOUR)
        kept[: len(self.habits.actors)] = True
        if not kept.all():
            self._follow([self.actors[row] for row in np.flatnonzero(kept).tolist()], memory[kept])
            self.trail = self.trail[kept[self.trail.actor]]
            self.trail.actor[:] = np.cumsum(kept)[self.trail.actor] - 1

    def _follow(self, actors: list[Actor], memory: Array) -> None:
        self.actors, self._rows = actors, {actor: row for row, actor in enumerate(actors)}
        self.memory = np.zeros(MAX_FOLLOWED, memory.dtype)
        self.memory[: len(memory)] = memory
