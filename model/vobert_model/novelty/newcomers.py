"""Reading new lines as they come. The text encoder costs milliseconds a line, so it is used sparingly."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import TypeVar

from vobert_model.kinds.embedding import Embed, forget_oldest
from vobert_model.kinds.kind import Utterance
from vobert_model.kinds.lexicon import Lexicon
from vobert_model.novelty.strangers import Stranger, meet, routinely_fails
from vobert_model.severity import Critic, Wording, declares_failure, severity

BURST = 3000
"""New kinds of line that are read at once. Beyond those, one is read for every `LINES_PER_READ` lines."""
LINES_PER_READ = 500

UNREAD = Stranger(severity=6.0)
"""A new line that a flood of others left no time for. The flood is the alert."""

REMEMBERED = 20_000


T = TypeVar("T")


class Allowance:
    """How many more new kinds of line the encoder has time for."""

    def __init__(self) -> None:
        self._left = float(BURST)

    def take(self, wanted: list[T], among: int) -> list[T]:
        """The first of the `wanted` that there is time for. They came `among` this many lines in all."""
        self._left = min(BURST, self._left + among / LINES_PER_READ)
        taken = wanted[: int(self._left)]
        self._left -= len(taken)
        return taken


class Newcomers:
    """Reads each new kind of line once, and remembers it."""

    def __init__(self, lexicon: Lexicon, wording: Wording, embed: Embed) -> None:
        self._lexicon, self._critic, self._embed = lexicon, Critic(wording, embed), embed
        self._routinely_fails = lru_cache(REMEMBERED)(partial(routinely_fails, lexicon))
        self._met: dict[Utterance, Stranger] = {}
        self._allowance = Allowance()

    def meet(self, lines: Sequence[Utterance], among: int) -> list[Stranger]:
        """What each of these new `lines` is. They came `among` this many in all."""
        unmet = []
        for line in lines:
            kind = line.kind
            if declares_failure(kind) and not self._routinely_fails(line.service, kind.level, kind.outcome):
                # No wording could excuse it, and it has nothing to stand in for.
                self._met[line] = Stranger(severity(kind, wording=0))
            elif line not in self._met:
                unmet.append(line)
        # Under a flood, the lines that say that they are errors come first.
        self._read(self._allowance.take(sorted(unmet, key=lambda line: -line.kind.level), among))
        met = [self._met.get(line, UNREAD) for line in lines]
        forget_oldest(self._met, REMEMBERED)
        return met

    def _read(self, lines: Sequence[Utterance]) -> None:
        if lines:
            templates = [line.kind.template for line in lines]
            embeddings = self._embed(templates)
            wordings = self._critic.judge(templates, embeddings).tolist()
            for line, embedding, wording in zip(lines, embeddings, wordings, strict=True):
                graveness = severity(line.kind, wording)
                self._met[line] = meet(self._lexicon, ~self._lexicon.suspect, line, embedding, graveness)
