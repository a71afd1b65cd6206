"""Training that chooses its own windows and recipe."""

import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from vobert_model.directory import check_writable
from vobert_model.errors import VobertError
from vobert_model.network.encoder import Encoder, fetch
from vobert_model.selection.search import search
from vobert_model.selection.trials import Candidate, Trials
from vobert_model.signals import Progress
from vobert_model.templates import Catalog
from vobert_model.training import Summary
from vobert_model.windows import Windows
from vobert_workers.pipeline.config import Config
from vobert_workers.pipeline.evaluation.labels import Labels
from vobert_workers.pipeline.files import Inputs, listed
from vobert_workers.pipeline.parse import Parser
from vobert_workers.pipeline.scan import windows_of
from vobert_workers.pipeline.training.identify import identify
from vobert_workers.pipeline.training.train import train_on, unwatched

SAMPLE_LINES = 150_000
"""From the start of the history. Candidates are tried on these."""

_RESERVE = 2  # times as long as the first training took is kept back, to train the winner


def train_auto(
    inputs: Inputs,
    out: Path,
    config: Config,
    seconds: float = 600,
    progress: Progress = unwatched,
    labels: Labels | None = None,
) -> tuple[Summary, list[str]]:
    """Write the model that suits `inputs` best, and say what was chosen and why.

    The windows are always found, and the default recipe's model written, however few the `seconds`.
    """
    start = time.monotonic()
    check_writable(out)
    with ExitStack() as copies:
        files = [_rereadable(path, copies) for path in listed(inputs)]
        progress("Looking for an identifier", 0)
        config, reasons = identify(files, config)

        def windows(config: Config) -> Iterator[Windows]:
            return windows_of(files, Parser(config, Catalog()), config)

        began, sample = time.monotonic(), list[Windows]()
        summary = train_on(sampling(windows(config), sample), out, config, progress, labels=labels)
        deadline = start + seconds - _RESERVE * (time.monotonic() - began)

        embed = Encoder(fetch(config.model.encoder)).embed
        trials, usual = (
            Trials(Windows.concat(sample), config.window, config.detection, embed),
            Candidate(config.window),
        )
        chosen, more = search(trials, usual, is_resizable(config), deadline, progress)
        if chosen != usual:
            config = replace(config, window=chosen.window)
            summary = train_on(windows(config), out, config, progress, recipe=chosen.recipe, labels=labels)
    return summary, reasons + more


def is_resizable(config: Config) -> bool:
    return config.window.kind == "count" and "size" not in config.stated["window"]


def sampling(stream: Iterable[Windows], sample: list[Windows]) -> Iterator[Windows]:
    """Pass the `stream` on, and add its first windows to `sample`."""
    room = SAMPLE_LINES
    for windows in stream:
        if room > 0:
            sample.append(windows[np.flatnonzero(windows.starts < room)])
            room -= len(windows.lines)
        yield windows


def _rereadable(path: str, copies: ExitStack) -> str:
    """A pipe can be read only once, so it is copied to a private file that goes when `copies` closes."""
    if path != "-" and not Path(path).is_fifo():
        return path
    try:
        copy = Path(copies.enter_context(TemporaryDirectory(prefix="vobert-")), "input")
        source = nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb")  # noqa: SIM115
        with source as pipe, copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
    except OSError as error:
        raise VobertError(
            f"cannot keep a copy of {path}, which --auto reads more than once: {error.strerror}; "
            "name a file, or set TMPDIR to a folder with room"
        ) from None
    return str(copy)
