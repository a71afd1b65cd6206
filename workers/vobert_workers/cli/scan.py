"""`vobert scan`."""

from argparse import Namespace

from vobert_workers.cli.alert_table import print_alerts
from vobert_workers.cli.recent_alerts import remember
from vobert_workers.pipeline.opening import open_model


def run(args: Namespace) -> None:
    model, config = open_model(args.model, args.config)
    from vobert_workers.pipeline.scan import scan  # slow to import, so a wrong setting is reported first

    print_alerts(map(remember, scan(args.inputs, model, config, args.all)))
