import json
import shutil
import signal

import pytest
from huggingface_hub import constants

from tests import samples
from vobert_workers.cli.main import main
from vobert_workers.pipeline.config import load_config

pytest_plugins = ["tests.brokers"]


def pytest_configure():
    """A background job, as in CI, starts deaf to Ctrl-C, and would pass that on to every command it runs."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """What `scan` remembers stays out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", constants.HF_HOME)  # or the encoder would be fetched again
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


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
