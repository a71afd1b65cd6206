"""`vobert worker`: runs roles against the brokers."""

import ctypes
import os
import platform
import signal
import sys
from argparse import Namespace

_M_ARENA_MAX = -8


def run(args: Namespace) -> None:
    # Until the agents run there is nothing to save. As process 1 of a container it would ignore the signal.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(int(args.drain)))
    # A worker takes one core: its roles share the interpreter's lock, and these libraries' idle threads spin.
    for variable in ("OMP_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    if platform.libc_ver()[0] == "glibc":  # each thread would keep a heap of its own
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    import structlog

    from vobert_model.directory import Model
    from vobert_workers.cli.config import config_of

    config, model = config_of(args), None
    if args.role != "forward" and config.model_folder:
        model = Model(config.model_folder)
        config = config.under(model)
        structlog.get_logger().info(
            "following a model folder, so not the bus's models or their retraining", folder=str(model.folder)
        )
    from vobert_workers.kafka.worker import work  # slow to import, so a wrong setting is reported first

    work(args.role, model, config, args.drain)
