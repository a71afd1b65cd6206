"""The stages chained in one process, over files."""

import select
import sys
import time
from collections.abc import Iterator

import structlog

from vobert_model.alerting.counts import Tallier
from vobert_model.alerting.early import Scout, conclusive
from vobert_model.alerting.stage import Alerter
from vobert_model.alerting.watchers import Knowledge
from vobert_model.directory import Model
from vobert_model.lines import Lines
from vobert_model.scoring.documents import Document
from vobert_model.windows import ArrivalClock, Windower, Windows
from vobert_workers.pipeline.config import Config
from vobert_workers.pipeline.feedback import FolderStore
from vobert_workers.pipeline.files import Inputs, listed
from vobert_workers.pipeline.parse import Parser, timed
from vobert_workers.pipeline.reading import read_lines
from vobert_workers.pipeline.score import ScoreStage

log = structlog.get_logger()


def scan(inputs: Inputs, model: Model, config: Config, everything: bool = False) -> Iterator[list[Document]]:
    """Batches of alerts or, for `everything`, of a document for each window."""
    parser, scorer = Parser(config, model.catalog, model.id), ScoreStage(model, config)
    if everything:
        return (scorer.process(windows, True) for windows in windows_of(inputs, parser, config))
    return _alerts(listed(inputs), parser, scorer, model, config)


def windows_of(inputs: Inputs, parser: Parser, config: Config) -> Iterator[Windows]:
    """The windows in these files, which are one stream, in batches as they close."""
    windower = Windower(config.window)
    for lines, now in _lines_of(inputs, parser):
        yield from windower.process(lines, now).pieces()
    yield from windower.flush().pieces()


def _alerts(
    inputs: list[str], parser: Parser, scorer: ScoreStage, model: Model, config: Config
) -> Iterator[list[Document]]:
    windower, tallier, scout, store = Windower(config.window), Tallier(), Scout(), FolderStore(model.folder)
    alerter, live, front = Alerter(Knowledge.of(model), config.detection), False, 0
    alerter.heed(store.entries())

    def score(windows: Windows) -> list[Document]:
        return [finding for piece in windows.pieces() for finding in scorer.process(piece, False)]

    for lines, now in _lines_of(inputs, parser):
        findings = score(windower.process(lines, now))
        # A pipe with nothing more to give is a log that is still being written.
        if live := live or (inputs == ["-"] and not select.select([sys.stdin], [], [], 0)[0]):
            alerter.heed(store.entries())
            findings += conclusive(score(scout.pick(lines, now)))
        if tally := tallier.process(lines, now):
            alerter.count(tally.counts, tally.late)
            front = max(front, tally.front)
        # Several files may cover the same hours, so their rates are judged once all are read.
        yield alerter.process(findings, _present(), front if len(inputs) == 1 else 0)
    tally = tallier.finish()
    alerter.count(tally.counts, tally.late)
    yield alerter.process(score(windower.flush()), _present(), max(front, tally.front), end=True)
    yield alerter.flush()
    if withheld := {reason: count for reason, count in alerter.withheld.items() if reason != "repeat"}:
        log.info("some findings were held back", **withheld)


def _lines_of(inputs: Inputs, parser: Parser) -> Iterator[tuple[Lines, int]]:
    """Each batch of lines, with the arrival time that it brings."""
    clock = ArrivalClock()
    for lines in read_lines(inputs, parser):
        yield timed(lines, clock), clock.now


def _present() -> int:
    return time.time_ns() // 1000
