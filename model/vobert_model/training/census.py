"""From the survey's masked lines to the lexicon, and what the history says about new lines."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from vobert_model.columns import Array
from vobert_model.events import Level
from vobert_model.kinds.embedding import Embed
from vobert_model.kinds.kind import Kind, Utterance
from vobert_model.kinds.lexicon import Lexicon, Repertoire
from vobert_model.novelty.signal import combined
from vobert_model.novelty.strangers import meet
from vobert_model.scoring.calibration import Tail
from vobert_model.severity import Critic, Wording, severity
from vobert_model.signals import Progress
from vobert_model.templates import Catalog
from vobert_model.training.survey import Survey

MAX_KINDS = 60_000
"""The commonest that a model knows. Embedding each costs milliseconds."""

_LATE = 2 / 3  # of a group's history: what first appears after this shows how new lines behave
_FORGIVEN = 5
_ALARMING = 0.2  # of a system's kinds: if so many sound like failures, a line's calm wording proves little
_PRIOR = 0.0003  # the share of windows in which a short history is presumed to bring a new failure line
_PRIOR_A_DAY = 2  # but at most so many a day: new lines come with releases, and not with volume


@dataclass(frozen=True)
class Census:
    lexicon: Lexicon
    wording: Wording
    numbers: Array  # for each of the survey's utterances, its kind, or -1
    support: Array  # for each kind, the windows that hold it


def take_census(survey: Survey, catalog: Catalog, embed: Embed, progress: Progress) -> Census:
    said = [
        line.kind._replace(template=catalog.template_of(line.kind.template)) for line in survey.utterances
    ]
    support: dict[Kind, int] = {}
    for kind, windows in zip(said, survey.support.tolist(), strict=True):
        support[kind] = support.get(kind, 0) + windows
    kinds = sorted(support, key=lambda kind: (-support[kind], kind))[:MAX_KINDS]
    index = {kind: number for number, kind in enumerate(kinds)}
    numbers = np.array([index.get(kind, -1) for kind in said])

    wording = Wording.fit(embed, [kind.template for kind in kinds if kind.level < Level.WARNING])
    critic, embeddings, wordings = Critic(wording, embed), [], []
    for start in range(0, len(kinds), 2000):
        progress("Reading templates", start / len(kinds))
        templates = [kind.template for kind in kinds[start : start + 2000]]
        embeddings.append(embed(templates))
        wordings += critic.judge(templates, embeddings[-1]).tolist()

    repertoires, shares = {}, survey.support / survey.windows[survey.group_of]
    services = [line.service for line in survey.utterances]
    known = sorted(np.flatnonzero(numbers >= 0).tolist(), key=services.__getitem__)
    for service, each in groupby(known, services.__getitem__):
        rows = list(each)
        written, place = np.unique(numbers[rows], return_inverse=True)
        repertoires[service] = Repertoire(
            written, np.bincount(place, shares[rows]).clip(max=1).astype(np.float32)
        )
    severities = np.array(list(map(severity, kinds, wordings)), np.float32)
    lexicon = Lexicon(
        kinds,
        np.concatenate(embeddings).astype(np.float16),
        severities,
        np.zeros(len(kinds), bool),
        repertoires,
    )
    return Census(lexicon, wording, numbers, np.array([support[kind] for kind in kinds]))


def novelty_tail(survey: Survey, census: Census, lexicon: Lexicon) -> Tail:
    """How often, and how gravely, the late history's new lines would have alerted a model of the rest.

    Only a line's first window counts, since its repeats are folded into one incident.
    """
    known = np.flatnonzero(census.numbers >= 0)
    age = (survey.first / survey.windows[survey.group_of])[known]
    by_age = known[np.argsort(age, kind="stable")]
    kinds, first = np.unique(census.numbers[by_age], return_index=True)
    early = np.sort(age)[first] < _LATE

    lines, scores = list(survey.utterances), dict[tuple[int, int], list[float]]()
    for number, row in zip(kinds.tolist(), by_age[first].tolist(), strict=True):
        if not early[number] and not lexicon.suspect[number]:
            line = Utterance(lexicon.kinds[number], lines[row].service)
            stranger = meet(lexicon, early, line, lexicon.vectors[number], float(lexicon.severity[number]))
            if stranger.severity > 0 and not stranger.variant:
                scores.setdefault((survey.group_of[row], survey.first[row]), []).append(stranger.severity)
    windows = round(survey.windows.sum() * (1 - _LATE))
    held_out = np.array([combined(each) for each in scores.values()])
    share = min(_PRIOR, 1 / windows, _PRIOR_A_DAY / max(survey.windows_per_day(), 1))
    return Tail.of(held_out, windows, _FORGIVEN, start=0, share=share, scale=1)


def newness(lexicon: Lexicon, survey: Survey) -> float:
    """How many times rarer a stray harmless line makes an unusual window; 1 for not at all.

    A release may add such a line to every window, so mostly it counts for nothing. It does in a feed of
    alerts, while the history is too short for the counts signal to tell an odd window by itself.
    """
    is_feed = survey.settings.kind != "session" and (lexicon.severity > 0).mean() >= _ALARMING
    return float(np.clip(25_000 / survey.windows.sum(), 1, 40)) if is_feed else 1.0
