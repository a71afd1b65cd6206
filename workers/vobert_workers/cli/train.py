"""`vobert train`."""

import time
from argparse import Namespace
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from vobert_model.errors import VobertError
from vobert_model.events import SECOND
from vobert_model.settings import duration
from vobert_workers.cli.config import config_of
from vobert_workers.cli.terminal import say
from vobert_workers.cli.training_progress import account, progress_bar
from vobert_workers.pipeline.config import Config
from vobert_workers.pipeline.evaluation.labels import Labels


def run(args: Namespace) -> None:
    config = config_of(args)
    out = args.out or Path(config.model.path)
    _check(args, config)
    since = _moment(args.since or "1970-01-01", "--since")
    until = _moment(args.until or "9999-01-01", "--until")
    if since >= until:
        raise VobertError("--since is not before --until; an age counts back from now")
    try:
        budget = duration(args.budget or "10m", "--budget") / SECOND
    except ValueError as error:
        raise VobertError(str(error)) from None

    labels = Labels.read(args.labels) if args.labels else None
    choices: list[str] = []
    with progress_bar() as progress:  # what follows is slow to import, so mistakes are reported first
        if args.auto:
            from vobert_workers.pipeline.training.auto import train_auto

            summary, choices = train_auto(args.inputs, out, config, budget, progress, labels)
        elif args.inputs:
            from vobert_workers.pipeline.training.train import train

            summary = train(args.inputs, out, config, progress, labels)
        else:
            from vobert_workers.kafka.models.training_jobs import train_on_topics

            summary = train_on_topics(out, config, progress, since, until, labels)
    say(*choices, *account(summary), f"The model is in {out}.")


def _check(args: Namespace, config: Config) -> None:
    names_the_bus = any((args.brokers, args.topics, args.since, args.until))
    if args.inputs and names_the_bus:
        raise VobertError("--brokers, --topics, --since and --until are for topics; give those or files")
    if not (args.inputs or names_the_bus or "input_topics" in config.stated["kafka"]):
        raise VobertError("there is nothing to learn from; name log files, or topics with --topics")
    if args.auto and not args.inputs:
        raise VobertError("--auto reads files; save a stretch of the topics in one, and name it")
    if args.budget and not args.auto:
        raise VobertError("--budget is the time that --auto may take; give both or neither")


def _moment(text: str, option: str) -> int:
    """In Kafka's milliseconds. A time with no zone is in UTC."""
    with suppress(ValueError):
        return round(time.time() * 1000) - duration(text, option) // 1000
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise VobertError(
            f"{option} is {text!r}; write a time like 2026-03-01T10:00Z, or an age like 24h"
        ) from None
    return max(0, round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000))
