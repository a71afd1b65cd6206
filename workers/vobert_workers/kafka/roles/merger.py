"""One partition's open windows: a pure function of its envelopes, so that a replay cuts alike."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from vobert_model.alerting.counts import Tallier, Tally
from vobert_model.alerting.early import PATIENCE, Scout
from vobert_model.errors import VobertError
from vobert_model.lines import Lines
from vobert_model.settings import WindowSettings
from vobert_model.windows import Windower, Windows
from vobert_workers.kafka.runtime.envelopes import load_lines
from vobert_workers.pipeline.config import Config

_NO_LINES = Lines.empty()


class Merger:
    """A windower, and how far each input partition that feeds it has got."""

    def __init__(self, config: Config, state: dict[str, Any] | None = None) -> None:
        self.windower = Windower(config.window, config.kafka.partition_memory_mb * 2**20)
        self.now = 0
        self._settings = config.window
        self._tallier, self._scout, self._scouted = Tallier(), Scout(), 0
        self._clocks: dict[str, int] = {}
        self._last: dict[str, list[int]] = {}  # the epoch, offset and part of each source's last line
        if state:
            self._clocks, self._last = state["clocks"], state["last"]
            self._tallier.restore(state["tallier"])
            self.windower.restore(state["windower"])
            if (
                self.windower.held_bytes
                and msgspec.convert(state["settings"], WindowSettings) != self._settings
            ):
                raise VobertError(
                    f"the open windows were cut with other [window] settings, {state['settings']}; "
                    "close them first by running 'vobert worker all --drain' with the earlier model"
                )

    def save(self) -> dict[str, Any]:
        return {
            "settings": self._settings,
            "clocks": self._clocks,
            "last": self._last,
            "tallier": self._tallier.save(),
            "windower": self.windower.save(),
        }

    def take(self, envelope: dict[str, Any]) -> tuple[Windows, Tally | None]:
        """The windows that this envelope closes, and the counts of lines if those are due."""
        topics = envelope["topics"]
        lines = self._unseen(envelope) if envelope["lines"] else _NO_LINES
        for source, clock in envelope["clocks"].items():
            self._clocks[source] = max(clock, self._clocks.get(source, 0))
        sources = (f"{name}:{number}" for name, (_, count) in topics.items() for number in range(count))
        self.now = min((self._clocks.get(source, 0) for source in sources), default=0)
        windows = self.windower.process(lines, self.now)
        if envelope["end"]:
            windows = Windows.concat([windows, self.windower.flush()])
        return windows, self._tallier.process(lines, self.now, envelope["end"])

    def early(self) -> Windows | None:
        """Lines to score ahead of their windows. They depend on when this is asked, and are never counted."""
        if not self._scout.is_due(until := self.now - PATIENCE):
            return None
        recent, self._scouted = self.windower.held_since(self._scouted), until
        return self._scout.pick(recent, until) if len(recent) else None

    def _unseen(self, envelope: dict[str, Any]) -> Lines:
        """Drop what a restarted parser has sent again.

        An offset is used twice only by a topic with a new id, or after a truncation and so in a later epoch.
        """
        lines, topics = load_lines(envelope["lines"]), envelope["topics"]
        unseen = np.ones(len(lines), bool)
        for code, source in enumerate(lines.source.values):
            rows = np.flatnonzero(lines.source.codes == code)
            offset, part = lines.offset[rows], lines.part[rows]
            name = f"{source} {topics.get(source.rpartition(':')[0], [''])[0]}"
            epoch, last = envelope["epochs"][source], self._last.get(name, [-1, -1, 0])
            unseen[rows] = (epoch > last[0]) | (offset > last[1]) | ((offset == last[1]) & (part > last[2]))
            if unseen[rows[-1]]:
                self._last[name] = [epoch, int(offset[-1]), int(part[-1])]
        # A new parser's clock starts afresh, but no line can have arrived before its source's last promise.
        promised = lines.source.lookup(lambda source: self._clocks.get(source, 0), np.int64)
        lines = replace(lines, arrival=np.maximum(lines.arrival, promised))
        return lines if unseen.all() else lines[unseen]
