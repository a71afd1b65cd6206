"""Where verdicts and mutes are kept."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from vobert_model.alerting.feedback import Entry, decode_entry
from vobert_model.errors import VobertError
from vobert_workers.pipeline.files import read_records


class Store(ABC):
    @abstractmethod
    def latest(self) -> dict[str, Entry]:
        """The last word under each id, be it an undoing, oldest first."""

    @abstractmethod
    def add(self, entries: Sequence[Entry]) -> None: ...

    def entries(self) -> list[Entry]:
        return standing(self.latest())

    def inherit(self, earlier: "Store") -> int:
        """Take up another store's entries, unless this one has a later word on them. Says how many stand."""
        own, theirs = self.latest(), earlier.latest()
        if new := [
            entry for name, entry in theirs.items() if name not in own or _overrules(entry, own[name])
        ]:
            self.add(new)
        return sum(entry.kind != "undone" for entry in new)


def standing(*stores: Mapping[str, Entry]) -> list[Entry]:
    """The entries that have not been undone. Where stores disagree and neither is newer, the later wins."""
    latest: dict[str, Entry] = {}
    for store in stores:
        latest |= {
            name: e for name, e in store.items() if name not in latest or not _overrules(latest[name], e)
        }
    return [entry for entry in latest.values() if entry.kind != "undone"]


def _overrules(entry: Entry, other: Entry) -> bool:
    """A mute's `since` is when it begins, which says nothing of when it was given."""
    return "mute" not in (entry.kind, other.kind) and entry.since > other.since


class FolderStore(Store):
    """A file in a model directory, which training leaves alone. It only grows, so writers need no lock."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "feedback.jsonl"

    def latest(self) -> dict[str, Entry]:
        latest: dict[str, Entry] = {}
        for records in read_records([self.path] if self.path.exists() else []):
            for number, record in zip(records.offsets, records.values, strict=True):
                if record and not record.isspace():
                    try:
                        entry = decode_entry(record)
                    except (ValueError, RecursionError) as error:
                        fault = f"{self.path}:{number} is not a verdict or a mute ({error})"
                        raise VobertError(f"{fault}; mend or remove that line") from None
                    latest.pop(entry.id, None)
                    latest[entry.id] = entry
        return latest

    def add(self, entries: Sequence[Entry]) -> None:
        with self.path.open("a+b", buffering=0) as file:
            file.seek(max(0, file.tell() - 1))
            gap = b"" if file.read(1) in (b"", b"\n") else b"\n"  # an editor may have left the last line open
            file.write(gap + msgspec.json.Encoder().encode_lines(entries))
