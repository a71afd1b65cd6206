"""LogFiT, alone and inside vobert: python benchmarks/logfit.py PACKS

Almodovar, Sabrina, Karimi and Azad read a window as a paragraph, and fine-tune a language model on normal
ones to predict masked sentences and to stay near a centroid. A window is anomalous if too few of its masked
tokens are among the top k, or if it lies far from the centroid. This is a small version, on vobert's encoder.
"""

import argparse
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import common
import numpy as np
import torch
from packs import PACKS
from rivals import best, read_windows
from torch import nn
from torch.nn import functional
from trainable import Trainable, padded

from vobert_model.network.encoder import fetch
from vobert_workers.cli.terminal import configure_logging
from vobert_workers.pipeline.evaluation.evaluate import Trial
from vobert_workers.pipeline.evaluation.labels import Labels, measure

MAX_TOKENS = 256
STEPS, BATCH, RATE = 100, 4, 2e-4
SENTENCES, TOKENS = 0.5, 0.8  # the share of lines that are masked, and of the tokens in each of those
TOP = torch.tensor([1, 3, 5, 9, 12])
CENTROID = 0.25  # the weight of its loss
SAMPLE = 300  # test windows of each class, and training windows that give the centroid and its threshold


class LogFit(nn.Module):
    """The encoder was published without its language-model head, so it gets one over the logs' own tokens."""

    def __init__(self, folder, history):
        super().__init__()
        self.encoder, self.known = Trainable(folder), {}
        self.history = [self.paragraph(window) for window in history]
        self.vocabulary = torch.cat([tokens for tokens, _ in self.history]).unique()
        table = self.encoder.bert.embeddings.word_embeddings.weight[self.vocabulary]
        self.out = nn.Linear(*table.T.shape)
        self.out.weight.data = table.clone()

    def paragraph(self, window):
        """Its tokens, and the number of each one's line. Too long a window has each line only once."""
        if new := list(set(window) - self.known.keys()):
            self.known.update(zip(new, self.encoder.tokens(new), strict=True))
        if sum(len(self.known[line]) - 1 for line in window) >= MAX_TOKENS:
            window = list(dict.fromkeys(window))
        lines = [self.known[window[0]][:1], *(self.known[line][1:] for line in window)]
        numbers = torch.arange(len(lines)).repeat_interleave(torch.tensor([len(line) for line in lines]))
        return torch.cat(lines)[:MAX_TOKENS], numbers[:MAX_TOKENS]

    def forward(self, paragraphs):
        """The logits for every token, the tokens, which were masked, and each paragraph's embedding."""
        tokens, numbers = map(padded, zip(*paragraphs, strict=True))
        chosen = (torch.rand(len(tokens), MAX_TOKENS) < SENTENCES).gather(1, numbers) & (numbers > 0)
        masked = chosen & (torch.rand(tokens.shape) < TOKENS)
        mask = self.encoder.tokenizer.token_to_id("[MASK]")
        states, embeddings = self.encoder.states(tokens.masked_fill(masked, mask))
        return self.out(states), tokens, masked, embeddings

    def adapt(self, pull):
        """`pull` is the weight of the centroid's loss."""
        centroid = self.read(self.history[:32])[1].mean(0)
        groups = [{"params": self.encoder.parameters()}, {"params": self.out.parameters()}]
        optimiser = torch.optim.AdamW(groups, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [RATE, 20 * RATE], STEPS, pct_start=0.1)
        for rows in torch.randint(len(self.history), (STEPS, BATCH)):
            logits, tokens, masked, embeddings = self([self.history[row] for row in rows])
            targets = torch.searchsorted(self.vocabulary, tokens[masked])
            loss = functional.cross_entropy(logits[masked], targets, reduction="sum") / max(len(targets), 1)
            optimiser.zero_grad()
            (loss + pull * (embeddings - centroid).square().sum(1).mean()).backward()
            optimiser.step()
            schedule.step()
            centroid = centroid.lerp(embeddings.detach().mean(0), 0.1)

    @torch.no_grad()
    def read(self, paragraphs):
        """For each paragraph: the share of its masked tokens outside each top k, and its embedding."""
        keys = [tuple(tokens.tolist()) for tokens, _ in paragraphs]
        distinct, found = dict(zip(keys, paragraphs, strict=True)), {}
        order = sorted(distinct, key=len)
        for start in range(0, len(order), 8):
            batch = [distinct[key] for key in order[start : start + 8]]
            logits, tokens, masked, _ = self(batch)
            own = logits.masked_fill(tokens[..., None] != self.vocabulary, -torch.inf).amax(-1, keepdim=True)
            missed = ((logits > own).sum(-1, keepdim=True) >= TOP) & masked[..., None]
            shares = missed.sum(1) / masked.sum(1, keepdim=True).clamp(min=1)
            embeddings = self.encoder.states(tokens)[1]
            found.update(zip(order[start:], zip(shares, embeddings, strict=True), strict=False))
        return [torch.stack(column) for column in zip(*map(found.get, keys), strict=True)]

    def save(self, source, folder):
        """As a folder that `[model] encoder` can name."""
        self.encoder.bert.save_pretrained(folder)
        shutil.copyfile(source / "tokenizer.json", folder / "tokenizer.json")


def flags(pack, folder, workshop, labels):
    return Trial.run([folder / pack.test], *pack.open(folder, workshop), labels).units["vobert"].flagged


def study(packs, folder, workshop, figures):
    """Add the figures for these `packs`, which share a training file."""
    model, config = packs[0].open(folder, workshop)
    source, random = fetch(config.model.encoder), np.random.default_rng(0)
    history = read_windows(folder / packs[0].train, model, config)[1]
    history = [history[row] for row in random.permutation(len(history))[:2000]]
    tests = []
    for pack in packs:
        labels = Labels.read(folder / pack.labels)
        entities, windows = read_windows(folder / pack.test, model, config)
        units = np.array([labels.unit(entity, 0, 0) for entity in entities])
        order = np.random.default_rng(0).permutation(len(units))
        rows = np.concatenate([order[labels.bad[units[order]] == bad][:SAMPLE] for bad in (False, True)])
        tests.append((pack, labels, units[rows], [windows[row] for row in rows]))

    for name, pull in (("masked sentences", 0), ("and centroid", CENTROID)):
        network = LogFit(source, history)
        network.adapt(pull)
        network.save(source, adapted := workshop.folder / f"{packs[0].name}-{pull}.encoder")
        normal = network.read(network.history[:SAMPLE])[1]
        limit = (normal - normal.mean(0)).norm(dim=1).max().item()
        for pack, labels, units, windows in tests:
            missed, embeddings = network.read(list(map(network.paragraph, windows)))
            distance = (embeddings - normal.mean(0)).norm(dim=1).numpy()
            bad, share = labels.bad[units], pack.prevalence or labels.bad.mean()
            own = common.Workshop.at(adapted.with_suffix(".models"))
            settings = f'{pack.settings}\n[model]\nencoder = "{adapted.absolute()}"'
            usual = flags(pack, folder, workshop, labels)[units]
            for row, flagged in {
                "vobert": usual,
                f"{name}: vobert with that encoder": flags(
                    replace(pack, settings=settings), folder, own, labels
                )[units],
                f"{name}: vobert and the distance": usual | (distance > limit),
            }.items():
                figures[row][pack.name] = measure(bad, flagged, flagged * 1.0, share)[pack.measure]
            for row, scores in {"top k": missed.numpy(), "distance": distance[:, None]}.items():
                figures[f"{name}: {row}, best threshold"][pack.name] = best(bad, scores, pack.measure, share)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packs", type=Path, help="the folder of the labelled packs")
    parser.add_argument("--work", type=Path, help="keep models here, and use those that it has")
    parser.add_argument("--only", nargs="+", metavar="PACK", default=["HDFS", "reworded", "BGL"])
    args = parser.parse_args()
    configure_logging()
    chosen, results = [pack for pack in PACKS if pack.name in args.only], defaultdict(dict)
    place = common.Workshop.at(args.work)
    for train in dict.fromkeys(pack.train for pack in chosen):
        study([pack for pack in chosen if pack.train == train], args.packs, place, results)
    common.print_table(
        ["", *(f"{pack.name}, {pack.measure.upper()}" for pack in chosen)],
        [[row, *(f"{cells[pack.name]:.3f}" for pack in chosen)] for row, cells in results.items()],
    )
