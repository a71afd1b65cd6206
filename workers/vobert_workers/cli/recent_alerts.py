"""The causes of the alerts that `scan` last printed, so that `feedback` can be given an id alone.

They hold templates and names but no line's own text, and only their user may read them.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from vobert_model.alerting.feedback import Judged
from vobert_model.scoring.documents import Document

_MAX_BYTES = 8 * 2**20  # in each of two files


def remember(documents: list[Document]) -> list[Document]:
    """Note the alerts among `documents`, if the user has a cache folder, and return all."""
    if alerts := [Judged.of(document) for document in documents if document["event"]["kind"] == "alert"]:
        with suppress(OSError, RuntimeError):  # a read-only home, or none
            older, newer = _files()
            newer.parent.mkdir(0o700, parents=True, exist_ok=True)
            with open(newer, "ab", buffering=0, opener=partial(os.open, mode=0o600)) as file:
                file.write(msgspec.json.Encoder().encode_lines(alerts))
                if file.tell() > _MAX_BYTES:
                    newer.replace(older)
    return documents


def recall() -> Iterator[Judged]:
    with suppress(OSError, RuntimeError):
        for path in filter(Path.exists, _files()):
            for line in path.read_bytes().splitlines():
                with suppress(msgspec.DecodeError):  # a scan was killed as it wrote
                    yield msgspec.json.decode(line, type=Judged)


def _files() -> tuple[Path, Path]:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "vobert").expanduser()
    return folder / "alerts.1.jsonl", folder / "alerts.jsonl"
