"""New lines that differ only in a name, which masking cannot tell from a word until it has seen several."""

from vobert_model.alerting.findings import digest
from vobert_model.alerting.memory import Memory
from vobert_model.scoring.documents import Document
from vobert_model.templates.patterns import tokens_of
from vobert_model.templates.words import tells

_APART = 5  # words in one place of a line, each of which is a cause of its own
_LENGTHS = range(3, 41)  # in tokens


class Namesakes:
    def __init__(self, state: dict[str, list[str]] | None = None) -> None:
        self.words = Memory[list[str]](state or {})  # for a place in a line of an owner's: the first there

    def key(self, cause: Document, owner: str) -> str:
        """The cause's own key or, once others have differed from it in one word alone, their common one."""
        tokens = tokens_of(cause["template"]) if cause["signal"] == "novelty" else ()
        common = []
        for place, word in enumerate(tokens if len(tokens) in _LENGTHS else ()):
            if not tells(word):
                key = digest(owner, tokens[:place], tokens[place + 1 :])
                first = self.words[key] = list(dict.fromkeys([*self.words.get(key, ()), word]))[:_APART]
                common += [key] * (word not in first)
        return min(common, default=cause["key"])
