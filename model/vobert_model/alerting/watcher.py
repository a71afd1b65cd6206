"""What a watcher is: something that learns from counts, and judges them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from vobert_model.alerting.counts import NO_COUNTS, Counts
from vobert_model.alerting.feedback import Entry
from vobert_model.alerting.history import PERIOD
from vobert_model.scoring.documents import Document
from vobert_model.settings import DetectionSettings


@dataclass(frozen=True)
class Stretch:
    """Some periods of the whole stream, within one hour of the clock. None is left out for being empty.

    A live stream comes a period at a time and a backlog by the hour, and a watcher must judge both alike.
    """

    start: int
    end: int
    counts: Counts  # an empty template stands for lines whose template and user were dropped to save memory
    late: Counts = NO_COUNTS  # lines that came in this time, but belong to an earlier one
    whole: bool = True  # if not, the input began or ended within it, so what it lacks means nothing

    def periods(self) -> Iterator["Stretch"]:
        for start in range(self.start, self.end, PERIOD):
            span = start, start + PERIOD
            yield Stretch(*span, self.counts.between(*span), self.late.between(*span), self.whole)


class Watcher(Protocol):
    """It is listed in `watchers.WATCHERS`, under the name of its signal and of its part of the model."""

    learned: type
    """The type that `fit` returns: a dataclass of plain data and arrays."""

    @staticmethod
    def fit(history: Counts, settings: DetectionSettings) -> Any:
        """Learn from the training history, which may be empty. `timeline.replay` gives its stretches."""

    def __init__(self, learned: Any, settings: DetectionSettings) -> None: ...

    def judge(self, stretch: Stretch) -> list[Document]:
        """The findings in a stretch, made by `findings.finding`. Repeats are folded and muted afterwards."""

    def heed(self, entries: Sequence[Entry]) -> None:
        """Go by these verdicts from now on."""

    def save(self) -> Any:
        """What it has learned since, as plain data that msgpack can hold."""

    def restore(self, state: Any) -> None:
        """Take up what `save` gave, which may have been under an earlier model."""
