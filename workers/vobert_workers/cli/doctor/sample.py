"""What a sample of an input topic shows."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from vobert_model.directory import Model
from vobert_model.events import Events
from vobert_model.templates import Catalog
from vobert_model.windows import ArrivalClock
from vobert_plugins.formats import Reader
from vobert_workers.cli.doctor.finding import Finding
from vobert_workers.cli.events import describe
from vobert_workers.pipeline.config import Config
from vobert_workers.pipeline.parse import Parser, Records

_MOST = 0.8
_ENOUGH_EVENTS = 20  # to speak of "most"


def judge_sample(
    topic: str, values: list[bytes | None], config: Config, model: Model | None
) -> Iterator[Finding]:
    """How a topic's records are read, and what about that would spoil detection."""

    def warning(text: str) -> Finding:
        return Finding("input", "warning", f"{topic}: {text}")

    reader = Reader(config.input, config.window.key)
    events, refusals = reader.read(values)
    for reason, count in Counter(refusal.reason for refusal in refusals).items():
        yield warning(f"{count:,} of {len(values):,} records are {reason}; find what sends them")
    if not len(events):
        yield warning("no events to sample; start the shipper, or loosen [input] keep and drop")
        return
    total = reader.layouts.total()
    layouts = ", ".join(f"{name} ({count / total:.0%})" for name, count in reader.layouts.most_common(5))
    yield Finding("input", "ok", f"{topic}: {len(events):,} events read as {layouts}", _fields_found(events))

    yield from map(warning, reader.doubts())
    if len(events) < _ENOUGH_EVENTS:
        return
    parser = Parser(config, model.catalog if model else Catalog())
    lines, _ = parser.process(Records(topic, values, np.arange(len(values))), ArrivalClock())
    entity, count = Counter(lines.entity.tolist()).most_common(1)[0]
    if count > _MOST * len(events):
        yield warning(
            f"{count / len(events):.0%} of events share one entity ({entity or 'unnamed'}); if they come "
            "from several programs, have the shipper add host and service, or set [window] key"
        )
    if model:
        known = np.mean(lines.template.lookup(set(model.catalog.templates).__contains__, bool))
        if known < _MOST:
            yield warning(f"the model knows only {known:.0%} of these lines; train it on recent ones")


def _fields_found(events: Events) -> list[str]:
    described, lines = list(describe(events)), []
    for name in described[0]:
        values = [event[name] for event in described if event[name]]
        example = f", such as {values[-1][:100]}" if values else ""
        lines.append(f"{name:8} in {len(values) / len(described):.0%}{example}")
    return lines
