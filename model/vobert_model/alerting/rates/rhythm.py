"""Daily and weekly rhythm: what each hour of the week has brought, and so what to expect of it."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from vobert_model.alerting.rates.series import PER_DAY, PER_HOUR, WEEK
from vobert_model.columns import Array
from vobert_model.events import HOUR

_NOISE = 20  # so many lines more in a period may be chance, however rare they have been
_LOW = 1 / 4  # below this share of its least usual count, a series is low
_FADE = 0.5 ** (1 / (2 * WEEK))  # an hour's, of what a series has shown itself capable of
_SATURDAY = 5 * 24
_DECODED = np.append(np.nan, 2 ** (np.arange(255) / 8) - 1).astype(np.float32)  # 0 is an hour never seen


def hour_of_week(time: int) -> int:
    """From Monday, in UTC. The epoch was a Thursday."""
    return (time // HOUR + 72) % WEEK


def learn(memory: Array, hour: int) -> None:
    """Take in the counts of an hour that has ended, unless they were reported."""
    counts = np.sort(memory["hour"], axis=1)  # NaN goes last
    known = (counts >= 0).sum(1)
    memory["unheard"] = (memory["unheard"] + PER_HOUR) * ~(counts > 0).any(1)
    for name, kept in (("strikes", 0.99), ("lately", 0.5)):
        memory[name] = kept * memory[name] + memory["reported"]
    rows = np.flatnonzero((known >= 3) & (memory["reported"] == 0))
    median, most = counts[rows, known[rows] // 2], counts[rows, known[rows] - 1]
    dips = (counts[rows] < _LOW * median[:, None]).sum(1) * (median >= _NOISE / 2)
    memory["usual"][rows, hour] = np.minimum(np.log2(1 + median) * 8 + 1.5, 255)  # to within 5%
    memory["recent"][rows] = median
    memory["age"][rows] += known[rows]
    for name, shown in (("peak", most), ("burst", (most + _NOISE) / (median + _NOISE)), ("lull", dips)):
        memory[name][rows] = np.maximum(memory[name][rows] * _FADE, shown)
    memory["hour"], memory["reported"] = np.nan, 0


def is_routine(memory: Array) -> Array:
    """Which series have had a line a minute in over a quarter of the hours that the stream has seen."""
    codes = memory["usual"]
    routine: Array = 4 * (_DECODED >= 5)[codes].sum(1) > np.count_nonzero(codes[0])
    return routine


@dataclass(frozen=True)
class Outlook:
    """What to expect of each series in a period of one hour of the week.

    Workdays speak for each other, as do the days of the weekend, and each hour for its neighbours. Until a
    day of the same kind has been seen at this hour, the last hour speaks too.
    """

    usual: Array
    most: Array  # that it has shown that it writes
    least: Array
    floor: Array  # below which it is low; zero unless it is steady
    lull: Array  # the periods for which it must be low

    @classmethod
    def of(cls, memory: Array, hour: int) -> Self:
        codes, recent, age = memory["usual"], memory["recent"], memory["age"]
        like, unlike = (_DECODED[codes.T[hours]] for hours in _around(hour))
        days = (like[1] >= 0).sum(0)
        known, lent = days > 0, np.where((unlike[1] >= 0).any(0), unlike, np.nan)
        least, most = (
            np.where(known, pick.reduce(like, (0, 1)), pick(pick.reduce(lent, (0, 1)), recent) * allowance)
            for pick, allowance in ((np.fmin, 1), (np.fmax, 1.5))
        )
        own = _DECODED[codes[:, hour]]
        usual = np.where(own >= 0, own, np.where(known, np.fmax.reduce(like[1]), recent))
        bursting = np.minimum(memory["burst"] * (most + _NOISE), memory["peak"] + _NOISE)

        floor = _LOW * least
        if hour >= _SATURDAY:  # a first weekend may be ten times quieter, and only silence is too little
            first = ~known & codes[:, :_SATURDAY].any(1)
            least = np.where(first, np.fmin(least, np.fmax(np.fmin.reduce(lent, (0, 1)), recent) / 10), least)
            floor = np.where(first, 0.5 * (least > 0), floor)
        always = 50 * (codes == 1).sum(1) <= (codes > 0).sum(1)
        steady = (always | (days >= 3)) & (age >= min(max(0.9 * age.max(), PER_HOUR // 2), PER_DAY))
        lull = 2 * memory["lull"].round() + 1 + (age < PER_DAY - PER_HOUR)
        return cls(usual, np.maximum(bursting, most + _NOISE), least, floor * steady, lull)


@cache
def _around(hour: int) -> tuple[Array, Array]:
    """The hour before this time of day, itself and the one after, on days of its kind and on the others."""
    hours = (np.arange(hour % 24, WEEK, 24) + np.arange(-1, 2)[:, None]) % WEEK
    alike = (hours[1] >= _SATURDAY) == (hour >= _SATURDAY)
    return hours[:, alike], hours[:, ~alike]
