"""Models on the bus: one topic says which is current, and another holds their files.

Releases are numbered. Of two that claim one number the first in the topic stands, so writers that race
agree on the winner without a lock.
"""

import hashlib
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import structlog

from vobert_model.alerting.watchers import Knowledge
from vobert_model.directory import Model
from vobert_model.errors import VobertError
from vobert_model.settings import WindowSettings
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.bus.compacted import Compacted
from vobert_workers.kafka.bus.records import MAX_BYTES

log = structlog.get_logger()

KEPT = 5
"""How many models stay on the bus."""

VERSION = 1

Origin = Literal["learned", "published", "retrained", "rolled back"]


class _Record(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION


class Release(_Record, frozen=True, kw_only=True):
    number: int
    model: str
    origin: Origin
    time: float
    born: float  # when workers learned the first of this line of models; 0 if a person made that
    window: WindowSettings
    files: dict[str, list[str]]  # each as the keys of its chunks, which are their digests


class Attempt(_Record, frozen=True):
    """The last retraining that ended in no release."""

    time: float = 0
    fault: str = ""


class Offer(NamedTuple):
    """A model's files, yet to be checked: the arguments of `Model`."""

    folder: Path
    files: dict[str, bytes] | None


class Releases:
    """Its methods block, and raise VobertError."""

    def __init__(self, cluster: Cluster) -> None:
        self.all: list[Release] = []  # as of the last `refresh`, the current one first
        self.attempt = Attempt()
        self._index, self._chunks = Compacted(cluster, "models"), Compacted(cluster, "model-files")
        self._keys: dict[int, str] = {}
        self._version = VERSION  # the latest format in the index

    def refresh(self) -> list[Release]:
        """A later format is refused: to pass over its models would be to replace and then delete them."""
        if self._index.refresh():
            self._read_index()
        if self._version > VERSION:
            raise VobertError(
                f"a later vobert wrote {self._index.topic} in format {self._version}; upgrade this one"
            )
        return self.all

    def _read_index(self) -> None:
        standing: dict[int, tuple[str, Release]] = {}
        self._version = VERSION
        for key, record in self._index.entries.items():
            try:
                if (version := msgspec.json.decode(record, type=_Record).version) > VERSION:
                    self._version = version
                elif key == "attempt":
                    self.attempt = msgspec.json.decode(record, type=Attempt)
                else:
                    release = msgspec.json.decode(record, type=Release)
                    standing.setdefault(release.number, (key, release))
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                log.warning("passed over a record", topic=self._index.topic, key=key, reason=str(error))
        self._keys = {number: key for number, (key, _) in standing.items()}
        self.all = [standing[number][1] for number in sorted(standing, reverse=True)]

    def fetch(self, release: Release) -> Offer:
        """Those of its files that are whole."""
        wanted = {key for keys in release.files.values() for key in keys}
        found = {key: chunk for key, chunk in self._chunks.records() if key in wanted}
        chunks = {key: chunk for key, chunk in found.items() if chunk and _is_whole(key, chunk)}
        files = {
            name: b"".join(map(chunks.__getitem__, keys))
            for name, keys in release.files.items()
            if chunks.keys() >= set(keys)
        }
        return Offer(Path(f"{self._index.topic} (release {release.number})"), files)

    def working(self, check: Callable[[Model], object] = id) -> Model | None:
        """The latest model that opens and passes `check`, or None if there has never been one."""
        for release in self.refresh():
            offer = self.fetch(release)
            try:
                check(model := Model(*offer).held())
                return model
            except VobertError as error:
                log.error("passed over a model that does not open", model=release.model, reason=str(error))
        if self.all:
            raise VobertError(f"no model in {self._index.topic} opens; send one with 'vobert model publish'")
        return None

    def required(self) -> Model:
        if not (model := self.working(Knowledge.of)):
            raise VobertError("there is no model on the bus; start a worker, or use 'vobert model publish'")
        return model

    def publish(self, model: Model, origin: Origin, after: Release | None) -> bool:
        """Make `model` current, unless another release has followed `after` meanwhile."""
        files, chunks = {}, dict[str, bytes]()
        for name, data in model.files().items():
            pieces = [data[at : at + MAX_BYTES] for at in range(0, len(data), MAX_BYTES)]
            files[name] = list(map(_digest, pieces))
            chunks |= dict(zip(files[name], pieces, strict=True))
        present = {key: _is_whole(key, chunk) for key, chunk in self._chunks.records()}
        self._chunks.write({key: chunk for key, chunk in chunks.items() if not present.get(key)})

        now, key = time.time(), uuid.uuid4().hex
        born = now if origin == "learned" else after.born if after and origin == "retrained" else 0
        number = after.number + 1 if after else 1
        release = Release(
            number=number,
            model=model.id,
            origin=origin,
            time=now,
            born=born,
            window=model.window,
            files=files,
        )
        self._index.write({key: msgspec.json.encode(release)})
        if self.refresh()[0].number != number or self._keys[number] != key:
            return False
        self._prune([key for key, is_whole in present.items() if is_whole])
        return True

    def note_failure(self, fault: str) -> None:
        self._index.write({"attempt": msgspec.json.encode(Attempt(time.time(), fault))})

    def _prune(self, chunks: list[str]) -> None:
        """Delete the older releases, and those of `chunks` that no other needs."""
        models = list(dict.fromkeys(release.model for release in self.all))[:KEPT]
        kept = [release for release in self.all if release.model in models]
        keys = {"attempt", *(self._keys[release.number] for release in kept)}
        needed = {key for release in kept for keys in release.files.values() for key in keys}
        self._index.write({key: None for key in self._index.entries if key not in keys})
        self._chunks.write({key: None for key in chunks if key not in needed})


def _digest(chunk: bytes) -> str:
    return hashlib.sha256(chunk).hexdigest()[:32]


def _is_whole(key: str, chunk: bytes | None) -> bool:
    return chunk is not None and _digest(chunk) == key
