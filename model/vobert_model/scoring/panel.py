"""The signals, calibrated, judging windows by their known lines."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import cast

import numpy as np

from vobert_model.columns import Array
from vobert_model.kinds.sequences import Sequences
from vobert_model.novelty.signal import Novelty
from vobert_model.scoring.detector import Detector
from vobert_model.signals import Finding, Signal

_REMEMBERED_BYTES = 32 * 2**20  # of windows that have been scored


class Panel:
    def __init__(self, detector: Detector, thresholds: Mapping[str, float]) -> None:
        self._detector = detector
        self._signals = cast(Mapping[str, Signal], detector.signals)
        self._limits = np.array([thresholds[name] for name in self._signals])
        self._need_no_order = [not signal.reads_order for signal in self._signals.values()]
        self._remembered: dict[Hashable, tuple[float, ...]] = {}
        self._remembered_bytes = 0

    def judge(self, sequences: Sequences, news: Mapping[int, Novelty]) -> dict[str, Array]:
        """Each signal's tails. A window with new lines is at fault only if it is however those are read."""
        tails = np.ones((len(sequences), len(self._limits)))
        asked = np.ones(tails.shape, bool)
        asked[_illegible(news)] = self._need_no_order
        read = _read(sequences, np.arange(len(sequences)), news)
        pending = np.flatnonzero((read.group >= 0) & (read.lengths > 0))
        tails[pending] = np.where(asked[pending], self._tails(read[pending]), 1)
        untried = {index: each.other_readings() for index, each in news.items()}
        while others := {
            index: replace(news[index], reading=reading)
            for index in pending[self._margin(tails[pending]) <= 1].tolist()
            if index in news and (reading := next(untried[index], None)) is not None
        }:
            pending = np.array(list(others))
            read = _read(sequences, pending, others)
            tried = np.where(asked[pending], self._tails(read), 1)
            cleared = (self._margin(tried) > 1) & (read.lengths > 0)
            tails[pending[cleared]] = tried[cleared]
        return dict(zip(self._signals, tails.T, strict=True))

    def explain(
        self, sequences: Sequences, news: Mapping[int, Novelty], flagged: Mapping[str, Array]
    ) -> Iterator[tuple[str, int, Array, Finding]]:
        """For each signal and each window that it flags: the rows of the lines judged, and what is wrong."""
        for name, signal in self._signals.items():
            if len(chosen := np.flatnonzero(flagged[name])):
                read = _read(sequences, chosen, news)
                rows = np.split(read.rows, read.starts[1:])
                findings = signal.explain(read, self._detector.lexicon)
                yield from ((name, *each) for each in zip(chosen.tolist(), rows, findings, strict=True))

    def _margin(self, tails: Array) -> Array:
        """How many times commoner each window is than its strictest signal's threshold."""
        margin: Array = (tails / self._limits).min(1)
        return margin

    def _tails(self, sequences: Sequences) -> Array:
        """A row for each window and a column for each signal. Like windows are scored once."""
        if self._remembered_bytes > _REMEMBERED_BYTES:
            self._remembered, self._remembered_bytes = {}, 0
        keys = sequences.fingerprints()
        if unscored := {key: row for row, key in enumerate(keys) if key not in self._remembered}:
            fresh = sequences[np.array(list(unscored.values()))]
            columns = [
                self._detector.calibrations[name](signal.score(fresh), fresh.group).tolist()
                for name, signal in self._signals.items()
            ]
            self._remembered.update(zip(unscored, zip(*columns, strict=True), strict=True))
            self._remembered_bytes += fresh.kinds.nbytes + 300 * len(fresh)
        return np.array([self._remembered[key] for key in keys]).reshape(len(keys), len(self._signals))


def _read(sequences: Sequences, chosen: Array, news: Mapping[int, Novelty]) -> Sequences:
    """The chosen windows in known kinds only: a new line becomes the kind that it stands in for, or goes."""
    read = sequences[chosen]
    new = np.flatnonzero(read.kinds < 0)
    owners, numbers = chosen[read.owner[new]].tolist(), read.kinds[new].tolist()
    read.kinds[new] = [
        news[owner].reading.get(number, -1) for owner, number in zip(owners, numbers, strict=True)
    ]
    read.whole[np.isin(chosen, _illegible(news))] = False
    return read.keep(read.kinds >= 0).settle()


def _illegible(news: Mapping[int, Novelty]) -> list[int]:
    return [index for index, each in news.items() if not each.is_legible]
