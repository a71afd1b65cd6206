"""`vobert doctor`: try everything that the workers depend on, and change nothing."""

import sys
from argparse import Namespace
from dataclasses import asdict

from vobert_model.errors import VobertError
from vobert_workers.cli.config import config_of
from vobert_workers.cli.doctor.checks import Doctor
from vobert_workers.cli.terminal import print_json_lines, printable


def run(args: Namespace) -> None:
    failures = []
    for finding in Doctor(config_of(args)).examine():
        if finding.status == "failed":
            failures.append(finding)
        if not sys.stdout.isatty():
            print_json_lines([asdict(finding)])
            continue
        print(f"{finding.status:8} {finding.check:8} {printable(finding.message)}", flush=True)
        for detail in finding.details:
            print(f"{'':18}{printable(detail)}")
    if failures:
        checks = ", ".join(dict.fromkeys(finding.check for finding in failures))
        raise VobertError(f"failed checks: {checks}. The first: {failures[0].message}")
