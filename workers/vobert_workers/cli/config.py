"""The configuration that a command line gives."""

from argparse import Namespace

from vobert_workers.pipeline.config import Config, load_config


def config_of(args: Namespace) -> Config:
    """--config's settings, under --brokers, --topics and --model where the command has them."""
    option = vars(args).get
    return load_config(
        args.config,
        kafka={"brokers": option("brokers"), "input_topics": option("topics")},
        model={"path": option("model") and str(args.model)},
    )
