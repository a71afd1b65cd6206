"""Fitting the head. A label is about a window, so which of its lines it is about has to be inferred."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor
from torch.nn import functional

from vobert_model.columns import Array
from vobert_model.kinds.embedding import Embed
from vobert_model.kinds.lexicon import Lexicon
from vobert_model.network.devices import one_thread
from vobert_model.scoring.head import Anchor, Example, Head, accusable

MAX_ANCHORS = 3000
"""Beyond so many judged templates, the oldest examples are left out."""

_PENALTY = 0.03  # on the squared weights: one verdict on one line shifts it by 2.5
_NEGLIGIBLE = 0.05
# The cosine at which a template ceases to speak for another. A wrong pardon hides an incident.
_CONFIRMED_REACH, _BENIGN_REACH = 0.5, 0.8
_UNRELATED = (
    "disk quota exceeded",
    "user signed in",
    "certificate renewed",
    "payment declined",
    "fan slowed",
)
_APART = 0.25  # the most that those cosines presume unrelated lines to have


class Problem:
    """The examples as tensors. A window is normal only if all of its lines are: a noisy OR."""

    def __init__(self, examples: Sequence[Example], lexicon: Lexicon, embed: Embed) -> None:
        examples, self.anchors = _latest(examples)
        self.templates = list(dict.fromkeys(anchor.template for anchor in self.anchors))
        known = {lexicon.kinds[number].template: shift for number, shift in accusable(lexicon).items()}
        rows = {anchor: row for row, anchor in enumerate(self.anchors)}
        lines = [
            (index, rows[Anchor(template, each.bad, each.owner)], min(odds, -known.get(template, 0)))
            for index, each in enumerate(examples)
            for template, odds in each.lines.items()
        ]
        self._example, self._row, self._odds = map(torch.tensor, zip(*lines, strict=True))
        self._bad, self._explained, self._windows = map(
            torch.tensor, zip(*((each.bad, each.explained, each.windows) for each in examples), strict=True)
        )
        templates, bad, owners = (np.array(each, object) for each in zip(*self.anchors, strict=True))
        self.template_of = np.array(list(map({t: i for i, t in enumerate(self.templates)}.get, templates)))
        self.reach = 1 - _spread(embed) * np.array(
            [1 - (_CONFIRMED_REACH if b else _BENIGN_REACH) for b in bad]
        )
        # A line that training showed to be normal answers only to its own template.
        own = self.template_of[:, None] == self.template_of
        is_new = np.array([template not in known for template in templates])
        applies = (owners[:, None] == owners) | np.array([owner is None for owner in owners])
        self._heeds = torch.tensor(applies & (own | is_new[:, None]))

    def likeness(self, embeddings: Tensor) -> Tensor:
        """How much each anchor heeds each other, given the `embeddings` of the templates."""
        anchors, reach = embeddings[self.template_of], torch.tensor(self.reach).float()
        return ((anchors @ anchors.T - reach) / (1 - reach)).clamp(min=0) * self._heeds

    def loss(self, weights: Tensor, likeness: Tensor) -> Tensor:
        harmless = functional.logsigmoid(-self._odds - (likeness @ weights)[self._row])
        normal = (self._explained.to(weights) * np.log(0.5)).index_add(0, self._example, harmless) - 1e-9
        likelihood = torch.where(self._bad, (-normal.expm1()).log(), normal)
        return _PENALTY / 2 * weights.square().sum() - (self._windows * likelihood).sum()

    @one_thread()
    def solve(self, embeddings: Array) -> Array:
        """The anchors' weights, with the encoder left as it is."""
        likeness = self.likeness(torch.tensor(embeddings)).double()

        def loss_and_slope(values: Array) -> tuple[float, Array]:
            weights = torch.tensor(values, requires_grad=True)
            loss = self.loss(weights, likeness)
            return loss.item(), torch.autograd.grad(loss, weights)[0].numpy()

        bounds = [(0, None) if anchor.bad else (None, 0) for anchor in self.anchors]
        start = np.zeros(len(bounds))
        weights: Array = minimize(loss_and_slope, start, jac=True, bounds=bounds, options={"maxiter": 200}).x
        return weights


def fit_head(
    labelled: Sequence[Example], verdicts: Sequence[Example], lexicon: Lexicon, embed: Embed
) -> Head:
    """There must be at least one example, and each must have a line."""
    problem = Problem([*labelled, *verdicts], lexicon, embed)
    embeddings = embed(problem.templates)
    weights = problem.solve(embeddings).round(2)
    kept = np.flatnonzero(np.abs(weights) > _NEGLIGIBLE)
    anchors = [problem.anchors[row] for row in kept]
    return Head(
        anchors, embeddings[problem.template_of[kept]], problem.reach[kept], weights[kept], list(labelled)
    )


def _spread(embed: Embed) -> float:
    """Some encoders put all text close together. This is the share of the usual room that this one uses."""
    probes = embed(_UNRELATED)
    cosine = float((probes @ probes.T)[np.triu_indices(len(probes), 1)].mean())
    return float(np.clip((1 - cosine) / (1 - _APART), 0.01, 1))


def _latest(examples: Sequence[Example]) -> tuple[list[Example], list[Anchor]]:
    kept, anchors = [], dict[Anchor, None]()
    for each in reversed(examples):
        own = dict.fromkeys(Anchor(template, each.bad, each.owner) for template in each.lines)
        if len(anchors) + sum(anchor not in anchors for anchor in own) <= MAX_ANCHORS:
            kept.append(each)
            anchors |= own
    return kept, list(anchors)
