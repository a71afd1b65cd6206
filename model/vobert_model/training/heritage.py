"""What a retrained model takes over from the one before, because a sample cannot show it."""

from dataclasses import replace

import numpy as np

from vobert_model.columns import Coded
from vobert_model.kinds.kind import Utterance
from vobert_model.scoring.detector import Detector
from vobert_model.training.survey import Survey


class Resurvey(Survey):
    """A survey of a sample, whose own pace says nothing of the stream's."""

    volume = 0.0  # the stream's windows per day

    def windows_per_day(self) -> float:
        return self.volume

    def recall(self, earlier: Detector) -> None:
        """Enter each kind of line that `earlier` takes for normal, as if seen once, at the very start."""
        lexicon = earlier.lexicon
        known = [
            Utterance(lexicon.kinds[number], service)
            for service, repertoire in lexicon.repertoires.items()
            for number in repertoire.kinds[~lexicon.suspect[repertoire.kinds]].tolist()
        ]
        self.miner.add(Coded.of([line.kind.template for line in known]))
        absent = [line for line in known if line not in self.utterances]
        self.utterances |= {line: number for number, line in enumerate(absent, len(self.utterances))}
        largest = int(self.windows.argmax())
        groups = np.array([self.groups.get(line.service, largest) for line in absent], np.int64)
        self.group_of = np.append(self.group_of, groups)
        self.support = np.append(self.support, np.ones_like(groups))
        self.first = np.append(self.first, np.zeros_like(groups))


def inherit(detector: Detector, earlier: Detector) -> Detector:
    """A line that was normal stays so, however rare in the sample.

    The bar for new lines stays too: the sample was cleared of the very windows that would set it.
    """
    normal = set(earlier.lexicon.kinds) - {earlier.lexicon.kinds[n] for n in earlier.lexicon.suspects}
    suspect = detector.lexicon.suspect & [kind not in normal for kind in detector.lexicon.kinds]
    return replace(detector, lexicon=replace(detector.lexicon, suspect=suspect), novelty=earlier.novelty)
