"""`vobert feedback`."""

import re
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import msgspec

from vobert_model.alerting.feedback import Entry, Judged
from vobert_model.alerting.findings import digest
from vobert_model.errors import VobertError
from vobert_model.scoring.documents import Document
from vobert_workers.cli.config import config_of
from vobert_workers.cli.recent_alerts import recall
from vobert_workers.cli.verdicts_and_mutes import is_for_workers, list_or_undo, open_store, show, signed
from vobert_workers.pipeline.alert_files import read_alerts


def run(args: Namespace) -> None:
    if args.list or args.undo:
        list_or_undo(args, ("benign", "confirmed"))
        return
    if not args.alerts:
        raise VobertError("name the alerts: a file that 'vobert scan' or 'vobert tail' wrote, or an id")
    if args.confirmed and (args.span or args.everywhere):
        raise VobertError("--confirmed is about the alerts' own windows; leave out --for and --everywhere")
    common = signed(args)
    common.update(kind="benign" if args.benign else "confirmed", everywhere=args.everywhere)
    with open_store(args) as store:
        alerts = {alert.id: alert for alert in _named(args)}
        store.add(
            entries := [Entry(id=digest(name), alert=alert, **common) for name, alert in alerts.items()]
        )
    show(entries)


def _named(args: Namespace) -> list[Judged]:
    if Path(args.alerts).exists() or not re.fullmatch(r"[\da-f]{6,32}", args.alerts):
        alerts = [_judged(alert) for alert in read_alerts([args.alerts]) if alert["event"]["kind"] == "alert"]
        if not alerts:
            raise VobertError(
                f"{args.alerts} holds no alert; give what 'vobert scan' or 'vobert tail' prints"
            )
        return alerts
    known: Iterator[Judged]
    if is_for_workers(args):
        from vobert_workers.kafka.bus.alert_topic import read_alert_topic  # slow to import

        kafka = config_of(args).kafka
        where = f"in the topic {kafka.alerts_topic}"
        known = (
            _judged(alert)
            for batch in read_alert_topic(kafka)
            for alert in batch
            if args.alerts in str(alert)
        )
    else:
        where, known = "among the alerts of your recent scans", recall()
    if found := [alert for alert in known if args.alerts in (alert.id, alert.incident)]:
        return found
    raise VobertError(f"the id {args.alerts} is not {where}; give it whole, or give a file that holds it")


def _judged(alert: Document) -> Judged:
    try:
        return Judged.of(alert)
    except msgspec.ValidationError as error:
        remedy = "give it whole, as vobert wrote it"
        raise VobertError(f"the alert {alert['event']['id']} has been changed ({error}); {remedy}") from None
