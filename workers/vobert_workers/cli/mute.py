"""`vobert mute`."""

from argparse import Namespace
from datetime import UTC, datetime
from typing import Any

from vobert_model.alerting.feedback import Entry
from vobert_model.alerting.findings import digest
from vobert_model.errors import VobertError
from vobert_workers.cli.verdicts_and_mutes import list_or_undo, open_store, show, signed


def run(args: Namespace) -> None:
    if args.list or args.undo:
        list_or_undo(args, ("mute",))
        return
    scope = {name: getattr(args, name) or "" for name in ("service", "entity", "template")}
    if not any(scope.values()):
        raise VobertError("say what to mute, with --service, --entity or --template; --service '*' is all")
    if not args.span:
        raise VobertError("say for how long, such as --for 30m; 'vobert feedback --benign' can last for good")
    fields: dict[str, Any] = signed(args, _time(args.since) if args.since else None) | scope
    # The same mute, given again by the next deployment, takes the place of the last.
    entry = Entry(id=digest(scope, args.since, args.span), kind="mute", **fields)
    with open_store(args) as store:
        store.add([entry])
    show([entry])


def _time(text: str) -> datetime:
    try:
        if (time := datetime.fromisoformat(text)).tzinfo:
            return time.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise VobertError(f"--from is {text!r}; write a time with its zone, such as 2026-03-01T22:00Z")
