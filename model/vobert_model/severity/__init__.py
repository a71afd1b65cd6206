"""How grave a line is, judged without ever having seen it.

Two small classifiers read the encoder's embeddings: one each word, the other the whole template, which is
how "finished without errors" differs from "finished with errors". They are fitted to the model-written,
generic examples beside this file, so they work with any encoder.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import cycle
from typing import Self

import numpy as np

from vobert_model.columns import Array
from vobert_model.events import Level
from vobert_model.kinds.embedding import Embed, remembering
from vobert_model.kinds.kind import Kind, words
from vobert_model.lines import Outcome
from vobert_model.regression import regress

_BY_LEVEL = {Level.TRACE: -4, Level.DEBUG: -4, Level.WARNING: 3, Level.ERROR: 7, Level.CRITICAL: 9}
_BY_OUTCOME = {Outcome.REFUSED: 2, Outcome.FAILED: 7}
_CALMEST = -4.0  # log odds
_JARGON = 1000  # words
_REMEMBERED = 100_000  # words
_PLAINLY_GRAVE = 2  # log odds: such a word stays grave, however often a system uses it
_WORST_WORD = 0.6  # its weight, against that of the whole template


def severity(kind: Kind, wording: float) -> float:
    """The log odds that a line reports a failure, given what its `wording` alone suggests."""
    return _by_fields(kind) + (0.0 if declares_failure(kind) else round(max(wording, _CALMEST), 2))


def declares_failure(kind: Kind) -> bool:
    """Whether a line is a failure by its level and outcome, however it is worded."""
    return _by_fields(kind) + _CALMEST > 0


def _by_fields(kind: Kind) -> int:
    return _BY_LEVEL.get(Level(kind.level), 0) + _BY_OUTCOME.get(Outcome(kind.outcome), 0)


@dataclass(frozen=True)
class Wording:
    """The classifiers' weights, each followed by its bias."""

    word: Array
    phrase: Array

    @classmethod
    def fit(cls, embed: Embed, familiar: Sequence[str] = ()) -> Self:
        """`familiar` are a system's everyday templates, whose jargon then counts as harmless."""
        # Both classes speak of the same subjects, so that it is the outcome that parts them.
        subjects = cycle(_read("subjects").splitlines())
        grave, routine = (
            [phrase.format(next(subjects)) for phrase in _read(name).splitlines() * 2]
            for name in ("grave_phrases", "routine_phrases")
        )
        grave_words = _read("grave_words").split()
        routine_words = {*_read("routine_words").split(), *(word for p in routine for word in words(p))}
        examples = embed(grave_words), embed(sorted(routine_words - {*grave_words}))
        general = _classifier(*examples, penalty=0.02)
        terms = dict.fromkeys(term for each in familiar for term in _terms(each) if term not in grave_words)
        jargon = embed(list(terms)[:_JARGON])
        harmless = jargon[_apply(general, jargon) < _PLAINLY_GRAVE]
        once = remembering(embed, 0)  # a phrase with no subject is there twice
        return cls(
            _classifier(examples[0], np.concatenate([examples[1], harmless]), penalty=0.02),
            _classifier(once(grave), once(routine), penalty=0.07),
        )


class Critic:
    """Applies the classifiers, and remembers the words that it has weighed."""

    def __init__(self, wording: Wording, embed: Embed) -> None:
        self._wording, self._embed = wording, embed
        self._odds: dict[str, float] = {}
        self._listed = set(_read("grave_words").split())

    def judge(self, templates: Sequence[str], embeddings: Array) -> Array:
        """The log odds that each template is worded as a failure."""
        if len(self._odds) > _REMEMBERED:
            self._odds.clear()
        worded = [_terms(template) for template in templates]
        new = list(dict.fromkeys(term for each in worded for term in each if term not in self._odds))
        for term, odds in zip(new, _apply(self._wording.word, self._embed(new)).tolist(), strict=True):
            self._odds[term] = min(max(odds, 3) if term in self._listed else odds, 4)
        worst = np.array([max(map(self._odds.__getitem__, each), default=_CALMEST) for each in worded])
        denies = np.array([bool(_denial().search(each)) for each in templates], bool)
        whole = _apply(self._wording.phrase, embeddings).clip(max=np.where(denies, 0, np.inf))
        judged: Array = _WORST_WORD * worst + (1 - _WORST_WORD) * whole
        return judged


def _read(name: str) -> str:
    return (files(__name__) / f"{name}.txt").read_text(encoding="utf-8")


def _terms(template: str) -> list[str]:
    """A template's words, but an idiom such as "no space" as one, and without what it denies."""
    return _term_pattern().findall("-".join(words(_denial().sub("", template))))


@cache
def _term_pattern() -> re.Pattern[str]:
    idioms = [term for term in (_read("grave_words") + _read("routine_words")).split() if "-" in term]
    return re.compile(rf"\b(?:{'|'.join(idioms)}|\w{{3,}})\b")


@cache
def _denial() -> re.Pattern[str]:
    """As in "no corruption", which the encoder hardly tells from "corruption"."""
    return re.compile(rf"(?i)(?<![\w=:.-])(?:no|without) (?:{'|'.join(_read('grave_words').split())})s?\b")


def _apply(weights: Array, embeddings: Array) -> Array:
    odds: Array = embeddings @ weights[:-1] + weights[-1]
    return odds


def _classifier(grave: Array, routine: Array, penalty: float) -> Array:
    features = np.pad(np.concatenate([grave, routine]).astype(float), ((0, 0), (0, 1)), constant_values=1)
    return regress(features, np.arange(len(features)) < len(grave), penalty).astype(np.float32)
