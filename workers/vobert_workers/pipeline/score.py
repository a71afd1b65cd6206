"""The score stage: windows in, documents out."""

from dataclasses import replace

import torch

from vobert_model.columns import Coded
from vobert_model.directory import Model
from vobert_model.scoring.documents import Document, describe
from vobert_model.scoring.scorer import Scorer
from vobert_model.windows import Windows
from vobert_workers.pipeline.config import Config


class ScoreStage:
    def __init__(self, model: Model, config: Config) -> None:
        self._model = model
        self._scorer = Scorer.of(model, config.detection)
        self.new_lines = 0  # so far, that the model does not know

    def process(self, windows: Windows, everything: bool) -> list[Document]:
        """A document for each anomalous window, or for `everything`."""
        if not len(windows):
            return []
        windows = self._rekeyed(windows)
        try:
            verdicts = self._scorer.score(windows)
        except torch.OutOfMemoryError:
            if len(windows) == 1:
                raise
            halves = windows[: len(windows) // 2], windows[len(windows) // 2 :]
            return [document for half in halves for document in self.process(half, everything)]
        self.new_lines += verdicts.new_lines
        return describe(windows, verdicts, self._model.id, everything)

    def _rekeyed(self, windows: Windows) -> Windows:
        """The windows with this model's templates, should a parser have had another."""
        lines = windows.lines
        if lines.model.compact().values == [self._model.id]:
            return windows
        template, outcome = self._model.catalog.match(lines.text.tolist())
        model = Coded.repeat(self._model.id, len(lines))
        return replace(windows, lines=replace(lines, template=template, outcome=outcome, model=model))
