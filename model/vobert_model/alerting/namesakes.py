"""New lines that differ only in a name, which masking cannot tell from a word until it has seen several."""

from vobert_model.alerting.findings import digest
from vobert_model.alerting.memory import Memory
from vobert_model.events import HOUR
from vobert_model.scoring.documents import Document
from vobert_model.templates.patterns import tokens_of
from vobert_model.templates.words import tells

_APART = 5  # words in one place of a line within an hour, each of which is a cause of its own
_LENGTHS = range(3, 41)  # in tokens


class Namesakes:
    def __init__(self, state: dict[str, dict[str, int]] | None = None) -> None:
        self.words = Memory[dict[str, int]](state or {})  # the latest in a place of a line, with their times

    def key(self, cause: Document, owner: str, time: int) -> str:
        """The cause's own key or, while many others differ from it in one word alone, their common one."""
        tokens = tokens_of(cause["template"]) if cause["signal"] == "novelty" else ()
        common = []
        for place, word in enumerate(tokens if len(tokens) in _LENGTHS else ()):
            if not tells(word):
                key = digest(owner, tokens[:place], tokens[place + 1 :])
                heard = self.words.get(key, {}).items()
                others = [(other, at) for other, at in heard if other != word and abs(time - at) < HOUR]
                self.words[key] = dict([*others[-_APART:], (word, time)])
                common += [key] * (len(others) >= _APART)
        return min(common, default=cause["key"])
