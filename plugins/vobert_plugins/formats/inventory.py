"""Which fields some records have, in any of their layers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from vobert_model.columns import objects
from vobert_plugins.formats.base import Format
from vobert_plugins.formats.fields import FIELDS
from vobert_plugins.formats.layers import Layer
from vobert_plugins.formats.settings import InputSettings
from vobert_plugins.formats.sheet import Sheet
from vobert_plugins.formats.unwrapper import Unwrapper

_MAX_DEPTH = 4


def other_fields(values: Sequence[bytes | None], settings: InputSettings) -> list[str]:
    """The paths that a key could name, commonest first, less those of the message, time, host and so on."""
    records = list(filter(None, values))
    inventory = _Inventory(settings)
    inventory.unwrap(
        Sheet(np.arange(len(records)), np.zeros(len(records), np.int64), {"message": objects(records)}), {}
    )
    usual = {source.path for name, sources in FIELDS.items() if name != "user" for source in sources}
    usual |= {*settings.fields.values(), "lead"}
    return [path for path, _ in inventory.paths.most_common() if path not in usual]


class _Inventory(Unwrapper):
    def __init__(self, settings: InputSettings) -> None:
        super().__init__(settings, ())
        self.paths: Counter[str] = Counter()
        for plugin in self._binary + self._outer:
            plugin.format.expect(frozenset())  # no fields in particular, so documents are decoded whole

    def _enter(self, sheet: Sheet, layer: Layer, format: Format, trail: tuple[str, ...]) -> list[Sheet]:
        for name in sorted(layer.names):
            for column in layer.columns(name):
                self.paths.update(path for value in column for path in _leaves(name, value, _MAX_DEPTH))
        return super()._enter(sheet, layer, format, trail)


def _leaves(path: str, value: Any, depth: int) -> Iterator[str]:
    if isinstance(value, dict) and depth:
        for name, inner in value.items():
            yield from _leaves(f"{path}.{name}", inner, depth - 1)
    elif isinstance(value, str | int | bytes):
        yield path
