"""How fast vobert is, beside what people run today. Takes about ten minutes.

python benchmarks/speed.py PACKS [--only PART ...] [--work FOLDER]

Times are CPU time unless they say otherwise, less what the same command costs on 200 lines. Each run opens
its model again, so its caches start empty. roles.py times the sinks.
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import aminer
import baselines
import common
import formats
import kafka_path
import numpy as np
import torch
from inputs import generated, head, repeated_hdfs, written

from tests.samples import VOBERT
from vobert_model.network.batches import Tokens
from vobert_model.network.predictor import Predictor
from vobert_model.network.vobert import Shape, Vobert
from vobert_workers.cli.main import main
from vobert_workers.pipeline.opening import open_model


def least(measure, *args):
    """The best of three, or of as many as begin within five seconds."""
    results, deadline = [], time.monotonic() + 5
    while len(results) < 3 and time.monotonic() < deadline:
        results.append(measure(*args))
    return min(results)


def command_seconds(*args):
    start = sum(os.times()[2:4]) + time.process_time()
    with Path(os.devnull).open("w") as nowhere, contextlib.redirect_stdout(nowhere):
        if main(list(map(str, args))):
            sys.exit(f"vobert {args[0]} failed")
    return sum(os.times()[2:4]) + time.process_time() - start


def steady_seconds(workshop, command, log, *options):
    small = head(log, workshop.folder)
    command_seconds(command, small, *options)  # imports
    return least(command_seconds, command, log, *options) - least(command_seconds, command, small, *options)


def against_drain3(workshop, command, log, *options):
    messages = common.messages_of(log)
    ours = steady_seconds(workshop, command, log, *options) / len(messages)
    theirs = least(common.drain3_seconds, messages[:250_000])
    return f"{theirs / ours:.1f}x: {ours * 1e6:.1f} µs a line against {theirs * 1e6:.1f}"


def hdfs(packs, workshop):
    return packs / "hdfs/test.log", workshop.model("hdfs", packs / "hdfs/train.log", common.HDFS)


def scan(packs, workshop):
    log, model = hdfs(packs, workshop)
    result = against_drain3(workshop, "scan", log, "--model", model)
    yield "all of `scan`, HDFS, against drain3", "1x", "2x, 3x", result
    log, model = packs / "openstack/test.jsonl", workshop.model("openstack", packs / "openstack/train.jsonl")
    result = against_drain3(workshop, "scan", log, "--model", model)
    yield "all of `scan`, OpenStack, against drain3", "3x", "5x, 8x", result


def untuned(packs, workshop):
    log, model = hdfs(packs, workshop)
    made = workshop.model("generated", written(workshop.folder / "train.jsonl", generated(40_000, seed=1)))
    for name, lines, suffix, trained in [
        ("HDFS ten times over", repeated_hdfs(log, 10), "log", model),
        ("no two windows alike", generated(100_000), "jsonl", made),
        ("that with 20,000 entities", generated(100_000, hosts=20_000), "jsonl", made),
        ("that with lines of 2 KB", generated(4000, padding=2000), "jsonl", made),
        ("that with no two shapes alike, so no cache helps", generated(50_000, names=True), "jsonl", made),
    ]:
        path = written(workshop.folder / f"input.{suffix}", lines)
        result = against_drain3(workshop, "scan", path, "--model", trained)
        yield f"`scan` against drain3, {name}", "", "", result


def network(_packs, _workshop):
    """Both untrained, since weights do not change the cost. Windows have 64 lines."""
    keys = np.random.default_rng(0).integers(baselines.FIRST, 100, (1000, 64))
    shape, features = Shape(features=384), np.random.default_rng(0).normal(size=(100, 384))
    weights = {name: tensor.numpy() for name, tensor in Vobert(shape).state_dict().items()}
    ours = Predictor(shape, weights, features, torch.device("cpu"))
    published = baselines.PublishedVobert(100, np.ones((100, 768), np.float32), width=768, layers=4).eval()

    def seconds(work, *args):
        start = time.process_time()
        with torch.inference_mode():
            work(*args)
        return time.process_time() - start

    tokens = Tokens.of(keys.ravel(), np.full(len(keys), 64), np.zeros(len(keys), bool))
    fast = keys.size / least(seconds, ours.surprise, tokens)
    slow = 64 / least(seconds, published.errors, keys[0])
    result = f"{fast / slow:,.0f}x: {fast:,.0f} lines a CPU-second against {slow:.0f}"
    yield "the network alone, against VoBERT as published", "1,000x", "4,000x", result


def against_aminer(packs, workshop):
    result = "not installed: see benchmarks/aminer.py"
    if shutil.which("aminer"):
        log, model = hdfs(packs, workshop)
        templates = open_model(model)[0].catalog.templates
        theirs = aminer.cpu_seconds(log, templates) - aminer.cpu_seconds(
            head(log, workshop.folder), templates
        )
        ours = steady_seconds(workshop, "scan", log, "--model", model)
        result = f"{theirs / ours:.1f}x: {ours:.2f} s against {theirs:.2f}"
    yield "`scan` against AMiner, HDFS", "2x", "10x", result


def start(packs, workshop):
    log, model = hdfs(packs, workshop)
    command = [VOBERT, "scan", head(log, workshop.folder), "--model", model, "--all"]

    def first_output():
        begun = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            seconds = time.perf_counter() - begun
            process.stdout.read()
        return seconds

    yield "start of `scan` to its first output, by the clock", "4 s", "1.5 s", f"{least(first_output):.1f} s"


def cores(packs, workshop):
    log, model = hdfs(packs, workshop)
    large, results = written(workshop.folder / "input.log", repeated_hdfs(log, 40)), []
    for threads in (1, torch.get_num_threads()):
        before, environment = os.times(), os.environ | {"OMP_NUM_THREADS": str(threads)}
        subprocess.run(
            [VOBERT, "scan", large, "--model", model], capture_output=True, check=True, env=environment
        )
        *_, user, system, clock = np.subtract(os.times(), before)
        results.append(f"{clock:.1f} s on {threads} ({user + system:.1f} s of CPU)")
    yield "`scan` of HDFS forty times over, by the clock and by cores", "", "", ", ".join(results)


def commands(packs, workshop):
    (log, model), config = hdfs(packs, workshop), ("--config", workshop.folder / "hdfs.toml")
    for command in ("events", "templates"):
        yield f"`{command}` against drain3, HDFS", "", "", against_drain3(workshop, command, log, *config)
    for run in [
        ("train", packs / "hdfs/train.log", *config, "--out", workshop.folder / "timed.model"),
        ("evaluate", log, "--model", model, "--labels", packs / "hdfs/labels.csv"),
    ]:
        yield f"`{run[0]}`, HDFS, whole", "", "", f"{command_seconds(*run):.1f} s"


def reading(_packs, _workshop):
    ratio, name = max((own / flat, name) for name, _, own, flat in formats.costs() if "protobuf" not in name)
    yield "the slowest format but protobuf, against flat JSON of its size", "2x", "", f"{ratio:.1f}x: {name}"


PARTS = {part.__name__: part for part in (scan, network, start, untuned, cores, commands, reading)}
PARTS |= {"aminer": against_aminer, "kafka": kafka_path.rows}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("packs", type=Path, help="the folder of the labelled packs")
    parser.add_argument("--work", type=Path, help="keep models here, and use those that it has")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    workshop = common.Workshop.at(args.work)
    rows = (row for part in args.only for row in PARTS[part](args.packs, workshop))
    common.print_table(["work", "floor", "goal", "measured"], rows)
