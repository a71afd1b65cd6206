"""What `vobert feedback` and `vobert mute` share: where entries go, who signs them, and how they look."""

import getpass
import sys
from argparse import Namespace
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec

from vobert_model.alerting.feedback import FORMAT, Entry
from vobert_model.directory import Model
from vobert_model.errors import VobertError
from vobert_model.owners import owner
from vobert_model.settings import duration
from vobert_workers.cli.config import config_of
from vobert_workers.cli.terminal import print_json_lines, printable, say
from vobert_workers.pipeline.feedback import FolderStore, Store


def is_for_workers(args: Namespace) -> bool:
    """Unless --model is given: whether there is a configuration, or brokers, or no model at hand."""
    config = config_of(args)
    return not args.model and bool(
        args.config or "brokers" in config.stated["kafka"] or not config.model_folder
    )


@contextmanager
def open_store(args: Namespace) -> Iterator[Store]:
    config = config_of(args)
    if is_for_workers(args):
        from vobert_workers.kafka.bus.clients import Cluster  # slow to import
        from vobert_workers.kafka.bus.feedback import TopicStore

        try:
            cluster = Cluster(config.kafka)
        except VobertError:
            if args.config or config.stated["kafka"]:
                raise
            raise VobertError(
                f"there is no model in {config.model.path}, and no broker at {config.kafka.brokers[0]}; "
                "give --model for the alerts of scans, or --config or --brokers for those of workers"
            ) from None
        with cluster:
            yield TopicStore(cluster)
    else:
        yield FolderStore(Model(Path(config.model.path)).folder)


def signed(args: Namespace, since: datetime | None = None) -> dict[str, Any]:
    """The fields that say who, why and when."""
    since, who = since or datetime.now(UTC).replace(microsecond=0), args.who
    with suppress(KeyError, OSError):  # a container's user may have no name
        who = who or getpass.getuser()
    try:
        until = since + timedelta(microseconds=duration(args.span, "--for")) if args.span else None
    except (ValueError, OverflowError) as error:
        raise VobertError(str(error)) from None
    return {"version": FORMAT, "who": who or "unknown", "why": args.why, "since": since, "until": until}


def list_or_undo(args: Namespace, kinds: Collection[str]) -> None:
    with open_store(args) as store:
        entries = [entry for entry in store.entries() if entry.kind in kinds]
        if args.undo:
            named = [
                e
                for e in entries
                if args.undo in (e.id, *((e.alert.id, e.alert.incident) if e.alert else ()))
            ]
            if not named:
                raise VobertError(
                    f"nothing has the id {args.undo}; 'vobert {args.command} --list' shows them"
                )
            store.add(entries := [Entry(id=entry.id, kind="undone", **signed(args)) for entry in named])
    show(entries)


def show(entries: Sequence[Entry]) -> None:
    if not sys.stdout.isatty():
        print_json_lines(msgspec.to_builtins(entries))
    elif not entries:
        say("None on record.")
    else:
        print("\n".join(printable(line) for entry in entries for line in _lines(entry)))


def _lines(entry: Entry) -> Iterator[str]:
    term = f" until {entry.until:%Y-%m-%d %H:%M %Z}" if entry.until else ""
    term += " (over)" if entry.until and entry.until < datetime.now(UTC) else ""
    note = f": {entry.why}" if entry.why else ""
    yield f"{entry.id}  {entry.kind}, {entry.since:%Y-%m-%d %H:%M %Z}{term}, by {entry.who}{note}"
    if alert := entry.alert:
        scope = alert.entity if entry.kind == "confirmed" else owner(alert.service, alert.host)
        where = "everywhere" if entry.everywhere or not scope else scope
        yield from (f"    {where}: {cause.signal} {cause.template}" for cause in alert.causes)
    yield from (
        f"    {name} {value}" for name in ("service", "entity", "template") if (value := getattr(entry, name))
    )
