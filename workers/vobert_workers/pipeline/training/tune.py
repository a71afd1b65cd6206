"""The last step of training: fine-tuning on verdicts and on a labels file."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import structlog

from vobert_model.alerting.feedback import Entry
from vobert_model.errors import VobertError
from vobert_model.kinds.embedding import Embed
from vobert_model.scoring.detector import Detector
from vobert_model.scoring.head import Head
from vobert_model.scoring.scorer import Scorer
from vobert_model.templates import Catalog
from vobert_model.tuning.examples import Labelled, of_verdicts
from vobert_model.tuning.fitting import fit_head
from vobert_model.windows import Windows
from vobert_workers.pipeline.config import Config
from vobert_workers.pipeline.evaluation.labels import Labels

log = structlog.get_logger()


class Tutor:
    """All that people have said about the logs. With nothing said, it changes nothing."""

    def __init__(self, config: Config, verdicts: Sequence[Entry], labels: Labels | None = None) -> None:
        self._config, self._verdicts, self._labels = config, verdicts, labels
        self._labelled = Labelled()

    def sift(self, windows: Windows) -> Windows:
        """Note the windows that have labels, and return all but the anomalous."""
        if self._labels is None:
            return windows
        units = self._labels.units(windows, self._config.window)
        bad = np.append(self._labels.bad, False)[units]
        self._labelled.add(windows[~bad & (units >= 0)], windows[bad], units[bad])
        return windows[~bad]

    def check_labels(self) -> None:
        """Once all windows are sifted."""
        normal, anomalous = self._labelled.normal, self._labelled.anomalous
        if self._labels is not None:
            if not normal + anomalous:
                raise VobertError(
                    "no window has a label; give the logs that the labels are about, "
                    "and name the entities as 'vobert scan --all' prints them"
                )
            log.info("found the labelled windows", normal=normal, anomalous=anomalous)

    def tune(
        self, detector: Detector, catalog: Catalog, embed: Embed, earlier: Head | None = None
    ) -> Detector:
        """The labels behind an `earlier` head still count."""
        config, template_of = self._config, catalog.template_of
        labelled = [
            example._replace(lines={template_of(template): odds for template, odds in example.lines.items()})
            for example in (earlier.labelled if earlier else [])
        ]
        if self._labels is not None:
            scorer = Scorer(detector, config.window, config.detection, embed)
            labelled += self._labelled.examples(scorer, detector.lexicon, template_of)
        verdicts = list(of_verdicts(self._verdicts, template_of))
        if not labelled and not verdicts:
            return detector
        head = fit_head(labelled, verdicts, detector.lexicon, embed)
        log.info("tuned the model", verdicts=len(verdicts), templates=len({a.template for a in head.anchors}))
        return replace(detector, head=head)
