"""The entry point: runs a subcommand, and turns what goes wrong into one line and an exit status."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from vobert_model.errors import VobertError
from vobert_workers.cli.arguments import parse


def main(argv: Sequence[str] | None = None) -> int:
    """Each subcommand is the module of its name, whose `run(args)` returns an exit status or None."""
    args = parse(sys.argv[1:] if argv is None else argv)
    from vobert_workers.cli.terminal import configure_logging, say

    configure_logging()
    # Records are short-lived and hold no cycles, so frequent collections would only cost time.
    gc.set_threshold(50_000)
    try:
        status = import_module(f"vobert_workers.cli.{args.command}").run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (VobertError, OSError) as error:
        say(f"vobert: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return status or 0
