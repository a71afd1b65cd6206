"""The trained network at work, by the same code on a CPU and on a GPU."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vobert_model.columns import Array
from vobert_model.network.batches import CONTEXT, Batch, Tokens, by_length
from vobert_model.network.devices import best_device, one_thread, send
from vobert_model.network.vobert import Shape, Vobert

_FORWARD = 0.3  # the weight of the lines before alone, against that of both sides


class Pace(NamedTuple):
    """What suits a device."""

    precision: torch.dtype
    tokens: int  # in a batch
    multiple: int  # of a batch's width: a GPU likes few distinct shapes, and a CPU whole vectors


PACES = {"cpu": Pace(torch.float32, 2048, 4), "cuda": Pace(torch.float16, 2**19, 16)}


class Predictor:
    """Keeps the network on the device, and with it every kind of line as an input and as a candidate."""

    def __init__(
        self,
        shape: Shape,
        weights: dict[str, Array],
        features: Array,
        device: torch.device | None = None,
        pace: Pace | None = None,
    ) -> None:
        self._device = device or best_device()
        self._pace = pace or PACES[self._device.type]
        network = Vobert(shape).requires_grad_(False)
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        self._inputs, self._candidates = (
            table.to(self._device, self._pace.precision).contiguous()
            for table in network.embed(torch.tensor(features).float())
        )
        self._network = network.to(self._device, self._pace.precision)

    @torch.inference_mode()
    @one_thread()
    def surprise(self, tokens: Tokens) -> Array:
        """For each token, in nats: how much less likely its context makes it than its frequency alone.

        Nothing waits for the device until the last line, so it computes while the next batch is made.
        """
        values = send(tokens.values, self._device)
        surprise = torch.zeros(len(values) + 1, device=self._device)  # the last takes the padding's
        starts, lengths = tokens.pieces()
        for rows in by_length(lengths, self._pace.tokens):
            batch = Batch.of(values, starts[rows], lengths[rows], self._pace.multiple)
            before, both = self._predict(batch)
            found = _rows(self._candidates, batch.tokens[:, 1:])
            surprise[batch.places] = -(both.lerp(before, _FORWARD) * found).sum(-1, dtype=torch.float32)
        return surprise[:-1].cpu().numpy()

    @torch.inference_mode()
    @one_thread()
    def likeliest(self, tokens: Tokens, places: Array, possible: Array, frequency: Array) -> Array:
        """Of the `possible` tokens, up to three that best follow those before each of the `places`."""
        values = send(tokens.values, self._device)
        prior = send(np.log(frequency + 1e-30), self._device).float()
        candidates = _rows(self._candidates, send(possible, self._device))
        first = tokens.starts[np.searchsorted(tokens.starts, places, "right") - 1]
        starts = np.maximum(first, places + 1 - CONTEXT)
        lengths, best = places + 1 - starts, np.zeros((len(places), min(3, len(possible))), np.int64)
        for rows in by_length(lengths, PACES["cpu"].tokens):
            batch = Batch.of(values, starts[rows], lengths[rows], self._pace.multiple)
            last = self._predict(batch)[0][np.arange(len(rows)), batch.lengths - 2]
            best[rows] = (last @ candidates.T + prior).topk(best.shape[1]).indices.cpu().numpy()
        return possible[best]

    def _predict(self, batch: Batch) -> tuple[Tensor, Tensor]:
        predictions: tuple[Tensor, Tensor] = self._network(_rows(self._inputs, batch.tokens), batch.lengths)
        return predictions


def _rows(table: Tensor, tokens: Tensor) -> Tensor:
    return functional.embedding(tokens % len(table), table)
