"""Made-up accounts in roles, and what they do."""

import json
from dataclasses import dataclass, replace

import numpy as np

from vobert_model.alerting.counts import Counts
from vobert_model.columns import Coded
from vobert_model.events import HOUR, MINUTE
from vobert_model.scoring.documents import iso

MONDAY = 1_772_409_600 * 10**6
SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]


def word(number):
    return "".join(SYLLABLES[(number // 70**place + 17 * place * number) % 70] for place in range(3))


@dataclass(frozen=True)
class Office:
    accounts: int = 200
    roles: int = 5
    tools: int = 8  # of each role
    step: int = 8  # from one role's first tool to the next one's; with fewer than `tools`, they overlap
    common: float = 0.3  # the share of actions that all roles have alike
    stray: float = 0.0  # the share that may be anything
    rate: float = 20  # actions an hour
    burst: float = 1  # the mean number of times that an action is repeated
    taste: float = 20  # the less, the more the accounts of a role differ
    office_hours: bool = False
    days: float = 1  # of history
    seed: int = 0

    def habits(self):
        """(roles, accounts, actions): what each would do in each role. Its own is `account % roles`."""
        random, actions = np.random.default_rng(self.seed), 5 + self.roles * self.step + self.tools
        shares = np.zeros((self.roles, self.accounts, actions))
        for role in range(self.roles):
            liking = random.dirichlet(np.full(self.tools, 2.0))
            own = random.dirichlet(self.taste * liking + 0.05, self.accounts)
            shares[role, :, 5 + role * self.step :][:, : self.tools] = own * (1 - self.common)
        shares[..., :5] = self.common / 5
        return shares * (1 - self.stray) + self.stray / actions

    def counts(self, start, end, changes=(), part=1.0):
        """Between two hours. Each of `changes` is an account, and the hour from which it has which role."""
        random, habits = np.random.default_rng([self.seed, round(start * 60)]), self.habits()
        minute = np.arange(round(start * 60), round(end * 60))
        busy = (minute // 60 % 24 >= 8) & (minute // 60 % 24 < 18) & (minute // 1440 % 7 < 5)
        pace = np.where(busy | (not self.office_hours), 1, 0.01) * self.rate / 60
        when, who = np.nonzero(events := random.poisson(pace[:, None], (len(minute), self.accounts)))
        when, who = np.repeat(minute[when], events[when, who]), np.repeat(who, events[when, who])
        role = who % self.roles
        for account, hour, new in changes:
            role[(who == account) & (when >= hour * 60) & (random.random(len(who)) < part)] = new
        # One search serves all accounts, since the shares of each add up to 1.
        drawn = np.searchsorted(habits.cumsum(), role * self.accounts + who + random.random(len(who)))
        return Counts(
            minute=MONDAY + when * MINUTE,
            host=Coded.repeat("", len(who)),
            service=Coded(drawn % habits.shape[2], [word(9000 + n) for n in range(habits.shape[2])]),
            user=Coded(who, [word(n) for n in range(self.accounts)]),
            template=Coded.repeat("process started", len(who)),
            count=random.geometric(1 / self.burst, len(who)),
        )

    def changes(self, start, accounts=10):
        """Some accounts that take another role on the morning of the day that begins at this hour."""
        random = np.random.default_rng([self.seed, 1])
        return [
            (
                account,
                start + 9 + 6 * random.random(),
                (account + random.integers(1, self.roles)) % self.roles,
            )
            for account in random.choice(self.accounts, accounts, replace=False)
        ]


def on_hosts(counts):
    """The same, as rules that fire on hosts."""
    blank = Coded.repeat("", len(counts))
    return replace(counts, host=counts.user, user=blank, template=counts.service, service=blank)


def at(hour):
    return MONDAY + round(hour * HOUR)


def write(path, counts, message=""):
    """As a log of who ran which process. A `message` may name {user} and {process}."""
    counts = counts[np.repeat(np.arange(len(counts)), counts.count)]
    times = np.sort(counts.minute + np.random.default_rng(0).integers(MINUTE, size=len(counts)))
    with path.open("w") as file:
        for time, user, process in zip(
            iso(times), counts.user.tolist(), counts.service.tolist(), strict=True
        ):
            record = {"@timestamp": time, "user": user, "process": process}
            print(json.dumps(record | ({"message": message.format(**record)} if message else {})), file=file)
    return path
