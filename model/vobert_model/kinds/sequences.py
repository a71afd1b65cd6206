"""Windows as the signals read them: runs of kinds, by number."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from vobert_model.columns import Array, Runs, spans
from vobert_model.events import NO_TIME
from vobert_model.settings import WindowSettings
from vobert_model.windows import Windows


@dataclass(frozen=True, eq=False)
class Sequences(Runs):
    """The windows' lines, one window after another. A window may have none."""

    # For each line:
    kinds: Array  # int32
    rows: Array  # int32: its row in the batch that it came from
    places: Array  # int32: rises through a window, except between lines whose order is unknown
    # For each window:
    lengths: Array
    group: Array  # whose baseline it is judged by
    whole: Array  # bool: a complete session, so that what it lacks counts against it

    @classmethod
    def of(
        cls, windows: Windows, kinds: Array, group: Array, settings: WindowSettings, shuffled: Array
    ) -> "Sequences":
        """In the windows that are `shuffled`, lines of one time may have come in any order."""
        time, starts, lengths = windows.lines.time, windows.starts, windows.lengths
        moves_on = (time != np.roll(time, 1)) | (time == NO_TIME) | ~np.repeat(shuffled, lengths)
        moves_on[starts] = True
        rows, places = np.arange(len(time), dtype=np.int32), np.cumsum(moves_on, dtype=np.int32)
        whole = ~windows.partial & (settings.kind == "session")
        sequences = cls(kinds.astype(np.int32), rows, places, lengths, group, whole)
        if settings.kind != "count":
            return sequences
        # A full window was cut wherever its count fell, so it may have traded edge lines with its neighbours.
        edge = (places == np.repeat(places[starts], lengths)) | (
            places == np.repeat(places[starts + lengths - 1], lengths)
        )
        return sequences.keep(~edge | np.repeat(lengths < max(settings.size, 8), lengths))

    @classmethod
    def concat(cls, batches: Sequence[Self]) -> Self:
        return cls(
            *(np.concatenate([getattr(each, field.name) for each in batches]) for field in fields(cls))
        )

    def __getitem__(self, chosen: Array) -> "Sequences":
        lengths = self.lengths[chosen]
        lines = self._take(spans(self.starts[chosen], lengths))
        return replace(lines, lengths=lengths, group=self.group[chosen], whole=self.whole[chosen])

    @cached_property
    def tied(self) -> Array:
        """Which windows have lines whose order is unknown."""
        ties = (np.diff(self.places) == 0) & (np.diff(self.owner) == 0)
        return np.bincount(self.owner[1:], ties, len(self)) > 0

    def keep(self, lines: Array) -> "Sequences":
        """The same windows with only the `lines` that are true."""
        if lines.all():
            return self
        return replace(self._take(lines), lengths=np.bincount(self.owner[lines], minlength=len(self)))

    def settle(self) -> "Sequences":
        """Sort by kind the lines whose order is unknown, so that every way of shuffling them reads alike."""
        if np.diff(self.places).all():
            return self
        return self._take(np.lexsort((self.kinds, self.places, self.owner)))

    def fingerprints(self) -> list[Hashable]:
        """Equal for the windows that no signal can tell apart."""
        data, ends = self.kinds.tobytes(), (np.cumsum(self.lengths) * self.kinds.itemsize).tolist()
        runs = [data[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        return list(zip(runs, self.group.tolist(), self.whole.tolist(), self.tied.tolist(), strict=True))

    def bags(self) -> tuple[Array, Array, Array]:
        """A row for each kind in each window, in that order: the window, the kind and its count."""
        pairs, counts = np.unique(self.owner << 32 | self.kinds, return_counts=True)
        return pairs >> 32, pairs & 0xFFFFFFFF, counts

    def _take(self, lines: Array) -> "Sequences":
        return replace(self, kinds=self.kinds[lines], rows=self.rows[lines], places=self.places[lines])


def scattered(windows: Windows) -> Array:
    """Which windows have lines from several sources, between which the bus keeps no order."""
    source = windows.lines.source.codes
    differs = source != np.repeat(source[windows.starts], windows.lengths)
    return np.logical_or.reduceat(differs, windows.starts)


def group_names(windows: Windows, settings: WindowSettings) -> list[str]:
    """Whose baseline each window is judged by: its service's, if windows keep services apart."""
    if settings.key_pattern or "service" not in settings.key:
        return [""] * len(windows)
    return windows.lines.service[windows.starts].tolist()
