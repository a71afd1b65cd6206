"""Training, from windows to a model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from vobert_model.alerting.counts import Counts
from vobert_model.alerting.feedback import Entry, confirmed_in
from vobert_model.alerting.history import History
from vobert_model.alerting.watchers import fit_watchers
from vobert_model.directory import Model, check_writable, pack_model, write_model
from vobert_model.network.encoder import Encoder, fetch
from vobert_model.recipe import USUAL, Recipe
from vobert_model.signals import Progress
from vobert_model.templates import Catalog
from vobert_model.training import Summary, Survey, fit
from vobert_model.windows import Windows
from vobert_workers.pipeline.config import Config, load_config
from vobert_workers.pipeline.evaluation.labels import Labels
from vobert_workers.pipeline.feedback import FolderStore
from vobert_workers.pipeline.files import Inputs
from vobert_workers.pipeline.parse import Parser
from vobert_workers.pipeline.scan import windows_of
from vobert_workers.pipeline.training.tune import Tutor


def unwatched(step: str, done: float) -> None:
    """The progress of a training that nobody watches."""


def train(
    inputs: Inputs,
    out: str | Path,
    config: Config | None = None,
    progress: Progress = unwatched,
    labels: Labels | None = None,
) -> Summary:
    """Learn what is normal in `inputs`. The same inputs and settings give the same model."""
    config = config or load_config()
    stream = windows_of(inputs, Parser(config, Catalog()), config)
    return train_on(stream, Path(out), config, progress, labels=labels)


def train_on(
    stream: Iterable[Windows],
    out: Path,
    config: Config,
    progress: Progress,
    verdicts: Sequence[Entry] = (),
    recipe: Recipe = USUAL,
    labels: Labels | None = None,
) -> Summary:
    """Write the model of `stream` in `out`. The verdicts that are kept there count as well."""
    check_writable(out)
    model = learn(stream, config, progress, [*verdicts, *FolderStore(out).entries()], recipe, labels)
    write_model(out, model)
    return model.part("summary", Summary)


def learn(
    stream: Iterable[Windows],
    config: Config,
    progress: Progress,
    verdicts: Sequence[Entry],
    recipe: Recipe = USUAL,
    labels: Labels | None = None,
) -> Model:
    """The model of windows whose templates are still masked text, less those confirmed as incidents."""
    encoder = Encoder(fetch(config.model.encoder))
    survey, history, tutor = Survey(config.window, recipe), History(), Tutor(config, verdicts, labels)
    for windows in stream:
        normal = tutor.sift(windows)
        if verdicts and len(normal):
            normal = normal[~confirmed_in(verdicts, normal)]
        history.add(Counts.of(normal.lines))
        survey.add(normal)
        progress(f"Reading: {survey.lines:,} lines", 0)
    tutor.check_labels()
    fitted = fit(survey, config.detection, encoder.embed, progress)
    tuned = replace(fitted, detector=tutor.tune(fitted.detector, fitted.catalog, encoder.embed))
    parts = tuned.parts() | fit_watchers(history, fitted.catalog, config.detection)
    return pack_model(config.stored(), parts, encoder.files())
