"""The command line's grammar. It imports nothing heavy, so `--help` answers at once."""

import argparse
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

ROLES = ("parse", "window", "score", "alert", "forward")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)  # or any new option could break a script

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"vobert: {message}; see '{self.prog} --help'\n")


def parse(words: Sequence[str]) -> argparse.Namespace:
    """With no words at all, show the commands. For an unknown option, point to its own command's help."""
    parser = build_parser()
    args, unknown = parser.parse_known_args(words or ["--help"])
    if unknown:
        command = " ".join(filter(None, ["vobert", args.command, vars(args).get("action")]))
        _Parser(prog=command).error(f"unrecognized arguments: {' '.join(unknown)}")
    return args


def _add_bus(command: argparse.ArgumentParser, *, topics: bool = False) -> None:
    command.add_argument("--brokers", metavar="B", help="host:port, with commas (default: [kafka] brokers)")
    if topics:
        summary = "the topics of logs, with commas, or a ^pattern (default: [kafka] input_topics)"
        command.add_argument("--topics", metavar="T", help=summary)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="vobert", description="Log anomaly detection for a Kafka log bus, without labels.")
    parser.add_argument("--version", action="version", version=f"vobert {version('vobert')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND", title="commands")

    def command(
        name: str, summary: str, *, files: bool = False, model: bool = False
    ) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        if files:
            added.add_argument("inputs", nargs="+", metavar="INPUT", help="a log file, plain or gzip, or -")
        if model:
            added.add_argument("--model", type=Path, metavar="DIR", help="the model (default: [model] path)")
        if name not in ("demo", "report"):
            added.add_argument("--config", type=Path, metavar="F", help="a TOML configuration file")
        return added

    command("demo", "run the whole pipeline on an embedded broker and a generated log")

    train = command("train", "learn what is normal from unlabelled logs, in files or in topics")
    train.add_argument("inputs", nargs="*", metavar="INPUT", help="a log file, plain or gzip, or -")
    train.add_argument(
        "--out", type=Path, metavar="DIR", help="where to write the model (default: [model] path)"
    )
    _add_bus(train, topics=True)
    train.add_argument("--since", metavar="TIME", help="of topics: an ISO 8601 time, or an age such as 24h")
    train.add_argument("--until", metavar="TIME", help="the same, for where to stop")
    train.add_argument(
        "--auto", action="store_true", help="choose the windows and the model's settings from the logs"
    )
    train.add_argument(
        "--labels", type=Path, metavar="F", help="a CSV file that labels some of the windows: entity,label"
    )
    train.add_argument("--budget", metavar="TIME", help="how long --auto may take (default: 10m)")

    summary = "list, publish, retrain and roll back the models on the bus"
    actions = commands.add_parser(
        "model", help=summary, description=summary.capitalize() + "."
    ).add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        added = actions.add_parser(name, help=summary, description=summary.capitalize() + ".")
        added.add_argument("--config", type=Path, metavar="F", help="a TOML configuration file")
        _add_bus(added)
        return added

    action("list", "show the releases, the current one first")
    publish = action("publish", "make a model directory the current model")
    publish.add_argument("model", nargs="?", type=Path, metavar="DIR", help="default: [model] path")
    rollback = action("rollback", "make an earlier model current again")
    rollback.add_argument(
        "id", nargs="?", metavar="ID", help="a model or a release (default: the one before)"
    )
    retrain = action("retrain", "retrain now, from the sample of the last four weeks")
    retrain.add_argument("--model", type=Path, metavar="DIR", help="the model to renew, if not on the bus")
    retrain.add_argument("--out", type=Path, metavar="DIR", help="write the result there, not on the bus")
    export = action("export", "write the current model in a directory, as for scan")
    export.add_argument("--out", type=Path, metavar="DIR", required=True, help="where to write it")

    scan = command("scan", "print the alerts in log files", files=True, model=True)
    scan.add_argument("--all", action="store_true", help="print one record for every window instead")

    worker = command("worker", "run one role of the pipeline, or all, against the brokers", model=True)
    worker.add_argument("role", choices=[*ROLES, "all"], help="all is a whole deployment in one process")
    _add_bus(worker, topics=True)
    worker.add_argument("--drain", action="store_true", help="work to the end of the input, then exit")

    command("events", "show each event as it is read", files=True)

    templates = command("templates", "list the templates in log files", files=True)
    templates.add_argument("--per-line", action="store_true", help="print each event's key instead")

    evaluate = command(
        "evaluate", "measure accuracy against labels, beside baselines", files=True, model=True
    )
    evaluate.add_argument("--labels", type=Path, metavar="F", required=True, help="a CSV file: entity,label")
    evaluate.add_argument(
        "--bad-lines", type=Path, metavar="F", help="the numbers of the bad lines, one a line"
    )
    evaluate.add_argument("--prevalence", type=float, help="reweight to this share of anomalous entities")

    feedback = command("feedback", "say that alerts are benign or real", model=True)
    feedback.add_argument(
        "alerts", nargs="?", metavar="ALERTS", help="a file of alerts, -, or the id of an alert or incident"
    )
    mute = command("mute", "hold back some alerts for a time", model=True)
    mute.add_argument("--service", metavar="NAME", help="* and ? are wildcards")
    mute.add_argument("--entity", metavar="NAME", help="an entity or a host; * and ? are wildcards")
    mute.add_argument("--template", metavar="T", help="a template's key, or its text")
    mute.add_argument(
        "--from", dest="since", metavar="TIME", help="when it begins, in ISO 8601 (default: now)"
    )
    verdict = feedback.add_mutually_exclusive_group(required=True)
    verdict.add_argument("--benign", action="store_true", help="stop the alerts' causes")
    verdict.add_argument("--confirmed", action="store_true", help="keep the alerts' windows out of training")
    feedback.add_argument("--everywhere", action="store_true", help="for all services, not only the alert's")
    for added, choice in ((feedback, verdict), (mute, mute.add_mutually_exclusive_group())):
        choice.add_argument("--list", action="store_true", help="show those on record")
        choice.add_argument("--undo", metavar="ID", help="withdraw one")
        added.add_argument(
            "--for", dest="span", metavar="DURATION", help="how long it lasts, such as 30m or 7d"
        )
        added.add_argument("--why", default="", metavar="TEXT", help="a note to keep with it")
        added.add_argument("--who", metavar="NAME", help="whose decision it is (default: your login)")
        _add_bus(added)

    report = command("report", "write alerts as one self-contained web page")
    report.add_argument("alerts", nargs="+", metavar="ALERTS", help="a file that scan or tail wrote, or -")
    report.add_argument("--out", type=Path, metavar="F", required=True, help="the HTML file to write")

    tail = command("tail", "show the alerts topic live")
    _add_bus(tail)
    extent = tail.add_mutually_exclusive_group()
    extent.add_argument(
        "--last", type=int, default=10, metavar="N", help="start with this many (default: 10)"
    )
    extent.add_argument("--dump", action="store_true", help="print all that the topic holds, then exit")

    doctor = command("doctor", "check brokers, topics, rights, sample records, model and sinks", model=True)
    _add_bus(doctor, topics=True)
    return parser
