import json
import shutil

import pytest

from tests import samples
from vobert_workers.cli.main import main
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


@pytest.fixture
def beside_model(base_model, tmp_path, monkeypatch, capsys):
    """Runs a command beside a copy of the model, and gives what it printed, or else its complaint."""
    shutil.copytree(base_model, tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def run(*arguments):
        status, (out, error) = main(list(arguments)), capsys.readouterr()
        return error if status else [json.loads(line) for line in out.splitlines()]

    return run
