"""`vobert tail`."""

import sys
from argparse import Namespace

from vobert_model.errors import VobertError
from vobert_workers.cli.alert_table import print_alerts
from vobert_workers.cli.config import config_of
from vobert_workers.cli.terminal import say
from vobert_workers.kafka.bus.alert_topic import follow_alert_topic, read_alert_topic
from vobert_workers.kafka.runtime.logs import tame_logs


def run(args: Namespace) -> None:
    if args.last < 0:
        raise VobertError(f"--last is {args.last}; give 0 or more")
    tame_logs()
    settings = config_of(args).kafka
    if sys.stdout.isatty() and not args.dump:
        say(f"Following {settings.alerts_topic}; Ctrl-C stops.")
    print_alerts(read_alert_topic(settings) if args.dump else follow_alert_topic(settings, args.last))
