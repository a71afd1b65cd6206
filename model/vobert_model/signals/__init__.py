"""The signals that judge a window by its known lines. To add one, write its module and list it here."""

from typing import TypedDict

from vobert_model.signals.counts import CountsSignal
from vobert_model.signals.protocol import Finding, NormalWindows, Progress, Signal
from vobert_model.signals.sequence import SequenceSignal


class Signals(TypedDict, total=False):
    """A model has those that there were when it was trained."""

    sequence: SequenceSignal
    counts: CountsSignal


__all__ = ["Finding", "NormalWindows", "Progress", "Signal", "Signals"]
