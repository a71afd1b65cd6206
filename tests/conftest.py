import pytest

from tests import samples
from vobert_workers.pipeline.config import load_config

pytest_plugins = ["tests.brokers"]


@pytest.fixture(scope="session")
def base_file(tmp_path_factory):
    return samples.write(tmp_path_factory.mktemp("base") / "base.jsonl", samples.base())


@pytest.fixture(scope="session")
def base_model(base_file):
    from vobert_workers.pipeline.training.train import train

    train([base_file], base_file.with_name("model"), load_config())
    return base_file.with_name("model")
