"""Kinds of line: what the signals tell apart."""

import re
from typing import NamedTuple

import numpy as np

from vobert_model.columns import Array
from vobert_model.lines import Lines
from vobert_model.templates.masking import PLACEHOLDER

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z][a-z]+|[^\W\d_A-Z]+")
_MAX_WORDS = 40


class Kind(NamedTuple):
    """A template with the fields that change its meaning: a 500 is not the line that a 200 is."""

    template: str
    level: int
    outcome: int


class Utterance(NamedTuple):
    """A kind of line as one service writes it."""

    kind: Kind
    service: str


def utterances(lines: Lines) -> tuple[Array, list[Utterance]]:
    """Each line's index into the distinct utterances of `lines`."""
    key = lines.template.codes.astype(np.int64) << 38 | lines.service.codes.astype(np.int64) << 6
    distinct, codes = np.unique(key | lines.level << 2 | lines.outcome, return_inverse=True)
    templates, services = lines.template.values, lines.service.values
    return codes, [
        Utterance(Kind(templates[key >> 38], key >> 2 & 15, key & 3), services[key >> 6 & 0xFFFFFFFF])
        for key in distinct.tolist()
    ]


def arity(template: str) -> int:
    """How many values a line holds. A release may change every word, but seldom what they are about."""
    return template.count(PLACEHOLDER)


def preamble(template: str) -> str:
    """The words that introduce a reason, as in "request failed: ...", or nothing."""
    before, colon, _ = template.partition(": ")
    return before if colon and len(words(before)) > 1 else ""


def words(template: str) -> list[str]:
    """A template as the words that a language model knows: no placeholders or marks, and names split."""
    return [word.lower() for word in _WORD.findall(template[:1000])[:_MAX_WORDS]]
