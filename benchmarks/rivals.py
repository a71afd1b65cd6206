"""The published baselines on the packs, each at the setting and threshold that suit the test labels best."""

from collections import defaultdict

import baselines
import numpy as np
from packs import PACKS

from vobert_model.columns import Coded
from vobert_model.network.encoder import Encoder
from vobert_workers.pipeline.evaluation.labels import Labels, measure
from vobert_workers.pipeline.parse import Parser
from vobert_workers.pipeline.scan import windows_of

TRAINING_WINDOWS = 5000  # that a baseline learns from
MASKED_IN_TURN = 6_000_000  # tokens that VoBERT as published may read of one pack, which decides its sample


def read_windows(log, model, config):
    """Each window's entity and templates. The baselines get vobert's templates, so only detection differs."""
    entities, windows = [], []
    for batch in windows_of([log], Parser(config, model.catalog), config):
        entities += batch.lines.entity[batch.starts].tolist()
        windows += np.split(
            np.array(batch.lines.template.values, object)[batch.lines.template.codes], batch.starts[1:]
        )
    return entities, windows


def baseline_scores(train, tests, model, samples):
    """For each baseline and test, the candidate scores of its windows; minus infinity outside a sample."""
    train = [train[i] for i in np.random.default_rng(0).permutation(len(train))[:TRAINING_WINDOWS]]
    every = [*train, *(window for test in tests for window in test)]
    keys = Coded.of(np.concatenate(every).tolist())  # in order of appearance, so training's come first
    numbered = iter(
        np.split(keys.codes.astype(int) + baselines.FIRST + 1, np.cumsum([len(w) for w in every]))
    )
    train, *tests = ([next(numbered) for _ in windows] for windows in (train, *tests))
    embeddings = np.pad(Encoder(model.encoder).embed(keys.values), ((baselines.FIRST + 1, 0), (0, 0)))
    for name, method in baselines.METHODS.items():
        fitted, scores = baselines.fit(method, train, embeddings), []
        for test, sample in zip(tests, samples, strict=True):
            chosen = np.flatnonzero(sample) if method is baselines.PublishedVobert else np.arange(len(test))
            found = fitted.scores([test[i] for i in chosen])
            scores.append(np.full((len(test), found.shape[1]), -np.inf))
            scores[-1][chosen] = found
        yield name, scores


def affordable(windows, unit, bad):
    """Which windows are in a sample of whole units, half of them bad, that VoBERT as published can read."""
    order = np.random.default_rng(0).permutation(len(bad))
    turn = np.zeros(len(bad), int)
    for label in (False, True):
        turn[order[bad[order] == label]] = np.arange((bad == label).sum())
    chosen, read, cost = np.zeros(len(windows), bool), set(), 0
    for index in np.lexsort((unit, turn[unit])):
        if cost > MASKED_IN_TURN and not chosen[unit == unit[index]].any():
            break
        chosen[index], key = True, tuple(windows[index])
        cost += 0 if key in read else len(key) * min(len(key), baselines.MAX_LINES)
        read.add(key)
    return chosen


def best(bad, candidates, name, prevalence):
    """The highest value of the measure `name`, over all settings and thresholds."""
    thresholds = [
        np.unique(np.quantile(scores[bad], np.linspace(0, 1, 101), method="lower")) for scores in candidates.T
    ]
    return max(
        measure(bad, scores >= threshold, scores, prevalence)[name]
        for scores, tried in zip(candidates.T, thresholds, strict=True)
        for threshold in tried
    )


def on_packs(folder, workshop):
    """For each baseline, its best figure on each pack."""
    figures = defaultdict(dict)
    for train in dict.fromkeys(pack.train for pack in PACKS):
        packs = [pack for pack in PACKS if pack.train == train]
        model, config = packs[0].open(folder, workshop)
        tests, units, truths = [], [], []
        for pack in packs:
            labels = Labels.read(folder / pack.labels)
            entities, windows = read_windows(folder / pack.test, model, config)
            tests.append(windows)
            units.append(np.array([labels.unit(entity, 0, 0) for entity in entities]))
            truths.append(labels.bad)
        samples = list(map(affordable, tests, units, truths))
        history = read_windows(folder / train, model, config)[1]
        for name, scores in baseline_scores(history, tests, model, samples):
            for pack, of_windows, unit, bad in zip(packs, scores, units, truths, strict=True):
                of_units = np.full((len(bad) + 1, of_windows.shape[1]), -np.inf)
                np.maximum.at(of_units, unit, of_windows)
                read = np.isfinite(of_units[:-1, 0])
                share = pack.prevalence or bad.mean()
                figures[name][pack.name] = best(bad[read], of_units[:-1][read], pack.measure, share)
    return figures
