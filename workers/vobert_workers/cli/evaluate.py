"""`vobert evaluate`."""

import sys
from argparse import Namespace
from itertools import groupby
from typing import Any

from rich.console import Console
from rich.table import Table

from vobert_model.errors import VobertError
from vobert_workers.cli.terminal import print_json_lines, say
from vobert_workers.pipeline.evaluation.labels import Labels, read_line_numbers
from vobert_workers.pipeline.opening import open_model

_HEADINGS = {
    "precision": "PRECISION",
    "recall": "RECALL",
    "f1": "F1",
    "mcc": "MCC",
    "false_alert_rate": "FALSE ALERTS",
    "average_precision": "AVG PRECISION",
}


def run(args: Namespace) -> None:
    if args.prevalence is not None and not 0 < args.prevalence < 1:
        raise VobertError(f"--prevalence is {args.prevalence}; give a share between 0 and 1, such as 0.03")
    if args.bad_lines and len(args.inputs) > 1:
        raise VobertError("--bad-lines numbers the lines of one file; give one INPUT")
    model, config = open_model(args.model, args.config)
    labels = Labels.read(args.labels)
    bad_lines = read_line_numbers(args.bad_lines) if args.bad_lines else None
    # Slow to import, so bad labels are reported first.
    from vobert_workers.pipeline.evaluation.evaluate import evaluate

    rows = evaluate(args.inputs, model, config, labels, bad_lines, args.prevalence)
    (_print_tables if sys.stdout.isatty() else print_json_lines)(rows)
    if bad_lines is None:
        say("To measure by line as well, give --bad-lines.")


def _print_tables(rows: list[dict[str, Any]]) -> None:
    for by, group in groupby(rows, lambda row: row["by"]):
        alike = list(group)
        named = "incidents" in alike[0]
        table = Table(
            f"BY {by.upper()}", *_HEADINGS.values(), *["INCIDENTS"] * named, box=None, pad_edge=False
        )
        for row in alike:
            cells = [format(row[name], ".3%" if name == "false_alert_rate" else ".3f") for name in _HEADINGS]
            found = [f"{row['incidents_found']} of {row['incidents']}"] if named else []
            table.add_row(row["detector"], *cells, *found, style="bold" if row is alike[0] else None)
        Console().print(table, "")
