"""The entry point: runs a subcommand, and turns what goes wrong into one line and an exit status.

It imports next to nothing until Ctrl-C has been provided for.
"""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from vobert_model.errors import VobertError

_INTERRUPTED = 130
_TIDY = ("demo", "model", "train", "worker")  # they have files, processes or a progress bar to clear away


def main(argv: Sequence[str] | None = None) -> int:
    """Each subcommand is the module of its name, whose `run(args)` returns an exit status or None."""
    # Not in another program's process, nor in a background job, which is meant to ignore Ctrl-C.
    hears = argv is None and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if hears:
        signal.signal(signal.SIGINT, _quit)
    from vobert_workers.cli.arguments import parse

    args = parse(sys.argv[1:] if argv is None else argv)
    from vobert_workers.cli.terminal import configure_logging, say

    configure_logging()
    # Records are short-lived and hold no cycles, so frequent collections would only cost time.
    gc.set_threshold(50_000)
    try:
        command = import_module(f"vobert_workers.cli.{args.command}")
        if hears and args.command in _TIDY:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        status = command.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (VobertError, OSError) as error:
        say(f"vobert: {error}")
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status or 0


def _quit(*_: object) -> None:
    """A KeyboardInterrupt can strike anywhere in a library, which may print it, swallow it or hang."""
    os._exit(_INTERRUPTED)
