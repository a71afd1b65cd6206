"""Alerts as people and programs read them."""

import sys
from collections.abc import Iterable

from rich.console import Console, Group
from rich.padding import Padding
from rich.text import Text

from vobert_model.scoring.documents import Document
from vobert_workers.cli.terminal import print_json_lines, printable, say

_LINES_SHOWN = 3
_INDENT = 4


def print_alerts(batches: Iterable[list[Document]]) -> None:
    """Print each batch as it comes: as a table on a terminal, and as JSON Lines in a pipe."""
    if not sys.stdout.isatty():
        for batch in batches:
            print_json_lines(batch)
        return
    console, count = Console(highlight=False), 0
    for batch in batches:
        for document in batch:
            if not count:
                console.print(f"{'TIME (UTC)':19}  RISK  WHERE AND WHY", style="bold")
            console.print(_heading(document), soft_wrap=True)  # whole, so that the id can be copied
            console.print(Padding(Group(*_body(document)), (0, 0, 1, _INDENT), expand=False))
            count += 1
    if not count:
        say("No alerts.")


def _heading(document: Document) -> Text:
    event, details = document["event"], document["vobert"]
    risk, incident = round(event["risk_score_norm"]), details.get("incident", {})
    repeats = incident.get("count", 1)
    return Text.assemble(
        f"{printable(event.get('start', '')[:19]).replace('T', ' '):19}  ",
        (f"{risk:4}  ", "bold red" if risk >= 75 else "yellow" if risk >= 50 else "dim"),
        (printable(details["entity"]), "bold"),
        " and others" if len(incident.get("entities", ())) > 1 else "",
        f" ({repeats:,} times)" if repeats > 1 else "",
        (f"  {printable(event['id'])}", "dim"),
    )


def _body(document: Document) -> Iterable[Text]:
    """The reason in full, and a row for each of the lines most to blame."""
    yield Text(printable(document["event"]["reason"]))
    for line in document["vobert"]["lines"][:_LINES_SHOWN]:
        source = printable(line["source"]).rpartition("/")[2]
        yield Text.assemble(
            (f"{source}  ", "dim"), printable(line["text"]), no_wrap=True, overflow="ellipsis"
        )
