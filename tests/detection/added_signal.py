"""A third signal, as a newcomer would write one. Run as a script, it lists itself and trains and scans."""

import json
import sys
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import vobert
from vobert_model.signals import Finding, Signals


@dataclass(frozen=True)
class Stutter:
    """How many of a window's lines repeat the line before, beyond what is usual."""

    usual: float
    resolution: ClassVar[float] = 0.2
    reads_order: ClassVar[bool] = True

    @classmethod
    def fit(cls, normal, lexicon, progress):
        signal = cls(float(np.median(cls(0).score(normal.sequences))))
        return signal, signal.score(normal.sequences)

    def score(self, sequences):
        repeats = (np.diff(sequences.kinds) == 0) & (np.diff(sequences.owner) == 0)
        return np.bincount(sequences.owner[1:], repeats, len(sequences)) - self.usual

    def explain(self, sequences, lexicon):
        return [Finding({"": "lines stutter"}, np.full(length, 0.5)) for length in sequences.lengths]


if __name__ == "__main__":
    Signals.__annotations__["stutter"] = Stutter
    history, log, earlier, folder = sys.argv[1:]
    vobert.train(history, folder)
    for model in (earlier, folder):
        (alert,) = (alert for batch in vobert.scan(log, *vobert.open_model(model)) for alert in batch)
        print(json.dumps(alert))
