"""Lines that are scored ahead of their windows, so that a failure does not wait for a long session to end."""

from collections.abc import Iterable

import numpy as np

from vobert_model.events import MINUTE, SECOND
from vobert_model.kinds.kind import Utterance, utterances
from vobert_model.lines import Lines
from vobert_model.scoring.documents import Document
from vobert_model.windows import Windows
from vobert_model.windows.cutting import GRACE

PATIENCE = GRACE + 2 * SECOND
"""How long, in arrival time, a line waits for its window to close before it is scored alone."""

_EVERY = SECOND
_TERM = 10 * MINUTE  # for which one line speaks for its kind
_MAX_KINDS = 100_000  # in a term


class Scout:
    """Picks one line of each kind from the open windows. It saves nothing: a repeat is folded anyway."""

    def __init__(self) -> None:
        self._picked: set[int] = set()
        self._until = self._term = 0

    def is_due(self, until: int) -> bool:
        return until >= self._until + _EVERY

    def pick(self, held: Lines, until: int) -> Windows:
        """Of the `held` lines that arrived since the last call and by `until`, some as windows of one."""
        if until // _TERM != self._term:
            self._picked, self._term = set(), until // _TERM
        lines = held[(held.arrival >= self._until) & (held.arrival <= until)]
        self._until = until
        codes, said = utterances(lines)
        chosen = np.unique(codes, return_index=True)[1][np.fromiter(map(self._is_first, said), bool)]
        return Windows(lines[np.sort(chosen)], np.ones(len(chosen), np.int64), np.ones(len(chosen), bool))

    def _is_first(self, line: Utterance) -> bool:
        if (mark := hash(line)) in self._picked or len(self._picked) >= _MAX_KINDS:
            return False
        self._picked.add(mark)
        return True


def conclusive(documents: Iterable[Document]) -> list[Document]:
    """Of the documents on a scout's lines, those whose verdict no further line can undo."""
    return [
        document | {"vobert": document["vobert"] | {"causes": failures, "early": True}}
        for document in documents
        if (failures := [cause for cause in document["vobert"]["causes"] if cause["failure"]])
    ]
