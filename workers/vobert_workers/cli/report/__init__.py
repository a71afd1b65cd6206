"""`vobert report`."""

from argparse import Namespace
from pathlib import Path

from vobert_model.errors import VobertError
from vobert_workers.cli.report.digest import summarise
from vobert_workers.cli.report.page import page
from vobert_workers.cli.terminal import say
from vobert_workers.pipeline.alert_files import read_alerts


def run(args: Namespace) -> None:
    out: Path = args.out
    if out.resolve() in (Path(name).resolve() for name in args.alerts):
        raise VobertError(f"the report would overwrite the alerts in {out}; give --out another name")
    content = summarise(read_alerts(args.alerts))
    try:
        out.write_bytes(page(content))
    except OSError as error:
        raise VobertError(f"cannot write {out}: {error.strerror}; give --out another file") from None
    alerts = sum(len(incident.alerts) for incident in content.incidents)
    say(f"Wrote {out}. Incidents: {len(content.incidents):,}. Alerts: {alerts:,}.")
