"""The configuration: its defaults, what outranks what, and one line for each mistake."""

import os
from pathlib import Path

import msgspec
import pytest

from tests import samples
from vobert_model.directory import pack_model
from vobert_model.errors import VobertError
from vobert_workers.cli.arguments import build_parser
from vobert_workers.cli.config import config_of
from vobert_workers.cli.main import main
from vobert_workers.pipeline.config import load_config

SECTIONS = ("input", "window", "detection", "model", "kafka", "metrics")


@pytest.fixture(autouse=True)
def _bare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in [name for name in os.environ if name.startswith("VOBERT_")]:
        monkeypatch.delenv(variable)


def written(text):
    Path("vobert.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path("vobert.toml")


def test_the_defaults_are_those_promised():
    config = load_config()
    assert msgspec.to_builtins(config.window) == {
        "kind": "count",
        "key": ("host", "service"),
        "key_pattern": "",
        "size": 64,
        "span": "5m",
        "idle": "60s",
    }
    assert (config.detection.false_alert_rate, config.detection.false_alerts_per_day) == (0.001, 10)
    assert (config.model.path, config.model.encoder) == (
        "vobert-model",
        "sentence-transformers/all-MiniLM-L6-v2",
    )
    kafka = config.kafka
    assert (kafka.brokers, kafka.prefix) == (("localhost:9092",), "vobert")
    assert (kafka.alerts_topic, kafka.scores_topic) == ("vobert.alerts", "")
    assert (config.metrics.host, config.sinks) == ("127.0.0.1", [])


def test_every_setting_can_be_given_by_its_variable(monkeypatch):
    defaults = load_config()
    for section in SECTIONS:
        for name, value in msgspec.to_builtins(getattr(defaults, section)).items():
            text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
            monkeypatch.setenv(f"VOBERT_{section}_{name}".upper(), text)
    config = load_config()
    for section in SECTIONS:
        assert getattr(config, section) == getattr(defaults, section)
        assert config.stated[section].keys() == set(getattr(config, section).__struct_fields__)


def test_options_outrank_the_environment_and_that_the_file(monkeypatch):
    file = written('[kafka]\nbrokers = ["file:1"]\ninput_topics = ["file"]\nprefix = "file"')
    monkeypatch.setenv("VOBERT_KAFKA_BROKERS", "variable:1")
    monkeypatch.setenv("VOBERT_KAFKA_INPUT_TOPICS", "a, b")
    args = build_parser().parse_args(
        f"worker all --config {file} --brokers one:1,two:2 --model there".split()
    )
    config = config_of(args)
    assert (config.kafka.brokers, config.kafka.input_topics) == (("one:1", "two:2"), ("a", "b"))
    assert (config.kafka.prefix, config.model_folder) == ("file", Path("there"))


def test_a_pattern_with_a_comma_is_one_topic(monkeypatch):
    monkeypatch.setenv("VOBERT_KAFKA_INPUT_TOPICS", "^logs-.{1,3}$")
    assert load_config().kafka.input_topics == ("^logs-.{1,3}$",)


def test_a_models_settings_are_defaults_that_may_not_reshape_its_windows():
    model = pack_model({"window": {"size": 10, "idle": "9s"}, "detection": {"false_alert_rate": 0.5}}, {}, {})
    config = load_config(written('[window]\nidle = "60s"')).under(model)
    assert (config.window.size, config.window.idle, config.detection.false_alert_rate) == (10, "60s", 0.5)
    with pytest.raises(VobertError, match=r"size is 64, but .* 10; remove"):
        load_config(written("[window]\nsize = 64")).under(model)


def test_a_model_folder_counts_if_it_is_named_or_exists():
    assert load_config().model_folder is None
    assert load_config(written('[model]\npath = "vobert-model"')).model_folder == Path("vobert-model")
    Path("vobert-model").mkdir()
    assert load_config().model_folder == Path("vobert-model")


def test_variables_are_expanded_except_in_what_a_model_stores(monkeypatch):
    monkeypatch.setenv("SECRET", 'a"b${OTHER}')
    config = load_config(
        written(
            '[window]\nkey = "${SECRET}"\n[kafka]\nusername = "me"\npassword = "${SECRET}"\n'
            '[[sinks]]\ntoken = "${SECRET}"'
        )
    )
    assert config.kafka.password == config.sinks[0]["token"] == 'a"b${OTHER}'
    assert config.window.key == ("${SECRET}",)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_may_come_from_windows(encoding, newline):
    assert (
        load_config(written(f"# é{newline}[window]{newline}size = 9{newline}".encode(encoding))).window.size
        == 9
    )


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("[windw]", "did you mean 'window'?"),
        ("[window]\nsise = 3", "did you mean 'size'?"),
        ('[window]\nkind = "sesion"', "did you mean 'session'?"),
        ("[kafka]\nzzz = 1", "choose from alerts_topic"),
        ('brokers = ["a:1"]', "put it under [kafka]"),
        ('[window]\nbrokers = ["a:1"]', "put it under [kafka]"),
        ("[[window]]\nsize = 9", "single brackets"),
        ('[sinks]\nkind = "splunk"', "double brackets"),
        ("[window]\nsize = 1", "[window] size"),
        ('[window]\nsize = "many"', "[window] size"),
        ("[window]\nidle = 60", "[window] idle"),
        ('[window]\nidle = "soon"', '"90s"'),
        ('[window]\nkey_pattern = "("', "not a regular expression"),
        ("[detection]\nfalse_alert_rate = 5", "false_alert_rate"),
        ("[detection]\nfalse_alert_rate = nan", "false_alert_rate"),
        ('[model]\nretrain_every = "weekly"', "retrain_every"),
        ('[model]\npath = ""', "path is empty"),
        ("[kafka]\nbrokers = []", "[kafka] brokers"),
        ('[kafka]\nbrokers = "kafka://me:hunter2@bus"', '"host:port"'),
        ('[kafka]\nbrokers = "bus:99999"', '"host:port"'),
        ('[kafka]\npassword = "hunter2"', "username"),
        ('[kafka]\ninput_topics = "vobert.alerts"', "different topics"),
        ('[kafka]\nprefix = "${UNSET}"', "'UNSET', which is not set"),
        ('[kafka]\npassword = "hunter2', "not valid TOML"),
        ("[window]\nsize =\xa09", "no-break spaces"),
        ("[window]".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_gets_one_line_with_no_secret(text, told, capsys):
    assert main(["train", "absent.log", "--config", str(written(text))]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert told in line
    assert "hunter2" not in line


@pytest.mark.parametrize(
    ("variable", "value", "told"),
    [
        ("VOBERT_WINDOW_SISE", "9", "VOBERT_WINDOW_SISE; did you mean 'size'?"),
        ("VOBERT_WINDOW_SIZE", "nine", "[window] size"),
        ("VOBERT_KAFKA_BROKERS", "[a, b]", "VOBERT_KAFKA_BROKERS is not a TOML value"),
    ],
)
def test_so_does_one_in_the_environment(monkeypatch, variable, value, told):
    monkeypatch.setenv(variable, value)
    with pytest.raises(VobertError) as raised:
        load_config()
    assert told in str(raised.value)


def test_kubernetes_service_variables_are_not_taken_for_settings(monkeypatch):
    """A Service called vobert-kafka or vobert-metrics puts these in every pod of its namespace."""
    for service in ("VOBERT_KAFKA", "VOBERT_METRICS"):
        monkeypatch.setenv(f"{service}_SERVICE_HOST", "10.0.0.1")
        monkeypatch.setenv(f"{service}_PORT", "tcp://10.0.0.1:9092")
        monkeypatch.setenv(f"{service}_PORT_9092_TCP_PROTO", "tcp")
    assert load_config().metrics.port == 9464


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("train x.log --config absent.toml", "cannot read the configuration absent.toml"),
        ("train", "name log files, or topics"),
        ("train x.log --topics logs", "give those or files"),
        ("train --topics logs --since yesterday", "an age like 24h"),
        ("train --topics logs --since 1h --until 2h", "not before --until"),
    ],
)
def test_so_does_one_on_the_command_line(arguments, told, capsys):
    assert main(arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert told in line


@pytest.mark.parametrize("option", ["--model=vobert-model", "--config=vobert.toml"])
def test_a_worker_does_not_learn_in_place_of_a_model_that_was_named(option):
    written('[model]\npath = "vobert-model"')
    process = samples.vobert("worker", "all", option)
    assert process.returncode == 1
    assert process.stderr.startswith("vobert: no model in vobert-model; make one")
    assert process.stderr.count("\n") == 1
