"""Templates as vectors, as those who need them see the text encoder."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from vobert_model.columns import Array

Embed = Callable[[Sequence[str]], Array]
"""Gives a unit vector for each text. It costs about a millisecond a text."""


def remembering(embed: Embed, limit: int) -> Embed:
    """The same, but it keeps the last `limit` texts that it has embedded."""
    known: dict[str, Array] = {}

    def remembered(texts: Sequence[str]) -> Array:
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, embed(new), strict=True))
        embeddings = np.array([known[text] for text in texts]) if texts else embed(texts)
        forget_oldest(known, limit)
        return embeddings

    return remembered


def forget_oldest(readings: dict[Any, Any], limit: int) -> None:
    for key in list(islice(readings, max(0, len(readings) - limit))):
        del readings[key]
