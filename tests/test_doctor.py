import json

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)

from tests import samples
from tests.brokers import Kafka, free_port, needs_kafka, unique, until
from tests.formats.shippers import encoded
from vobert_model.directory import Model
from vobert_workers.cli.doctor.checks import Doctor
from vobert_workers.cli.doctor.sample import judge_sample
from vobert_workers.cli.main import main
from vobert_workers.kafka.bus import clients
from vobert_workers.kafka.bus.topics import create_topics
from vobert_workers.kafka.models.releases import Releases
from vobert_workers.pipeline.config import load_config
from vobert_workers.pipeline.opening import open_model


def configured(folder, address, topics, prefix="vobert", more=""):
    path = folder / "vobert.toml"
    path.write_text(
        f'[kafka]\nbrokers = ["{address}"]\ninput_topics = {json.dumps(topics)}\n'
        f'prefix = "{prefix}"\nalerts_topic = "{prefix}.alerts"\n{more}'
    )
    return path


def examined(config, model=None):
    return list(Doctor(load_config(config, model={"path": model and str(model)})).examine())


def told(findings, status):
    return "\n".join(line for f in findings if f.status == status for line in (f.message, *f.details))


@needs_kafka
def test_all_is_well_and_nothing_is_changed(broker, base_model, tmp_path, capfd):
    topic, prefix = unique("logs"), unique("vobert")
    broker.create_topic(topic, 2)
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        broker.produce(topic, samples.base(40, host=codec), **{"compression.type": codec, "linger.ms": 50})
    config = configured(tmp_path, broker.address, [f"^{topic[:-1]}"], prefix)

    assert main(["doctor", "--config", str(config), "--model", str(base_model)]) == 0
    findings = {f["check"]: f for f in map(json.loads, capfd.readouterr().out.splitlines())}
    assert {check: finding["status"] for check, finding in findings.items()} == dict.fromkeys(
        ["model", "sinks", "brokers", "input", "topics", "rights"], "ok"
    )
    assert findings["input"]["message"] == f"{topic}: 160 events read as json (100%)"
    assert [line.split(",")[0].split() for line in findings["input"]["details"][1:3]] == [
        ["host", "in", "100%"],
        ["service", "in", "0%"],
    ]
    admin = AdminClient(broker.client())
    assert not [name for name in admin.list_topics(timeout=60).topics if name.startswith(prefix)]


def test_every_failure_is_told_with_its_remedy(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(clients, "_TIMEOUT_MS", 500)
    sink = f'[[sinks]]\nkind = "splunk"\nurl = "http://127.0.0.1:{free_port()}"\ntoken = "hunter2"'
    config = configured(tmp_path, f"127.0.0.1:{free_port()}", ["logs"], more=sink)

    assert main(["doctor", "--config", str(config), "--model", str(tmp_path / "none")]) == 1
    out, err = capfd.readouterr()
    findings = list(map(json.loads, out.splitlines()))
    assert [(f["check"], f["status"]) for f in findings] == [
        (c, "failed") for c in ("model", "sinks", "brokers")
    ]
    assert all(";" in finding["message"] for finding in findings)
    assert "model, sinks, brokers" in err
    assert "hunter2" not in out + err


@needs_kafka
def test_missing_and_empty_topics(broker, base_model, tmp_path):
    broker.create_topic(empty := unique("logs"))
    findings = examined(configured(tmp_path, broker.address, [empty, "lgos"]), base_model)
    assert "the topic lgos does not exist" in told(findings, "failed")
    assert f"{empty}: no events" in told(findings, "warning")


@needs_kafka
def test_with_no_folder_the_model_is_the_one_on_the_bus(broker, base_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    broker.create_topic(topic := unique("logs"))
    config = configured(tmp_path, broker.address, [topic], unique("vobert"))
    assert "workers will learn one" in told(examined(config), "ok")
    monkeypatch.setenv("VOBERT_MODEL_ENCODER", str(tmp_path))
    assert "cannot read the encoder" in told(examined(config), "failed")

    with clients.Cluster(load_config(config).kafka) as cluster:
        create_topics(cluster)
        Releases(cluster).publish(Model(base_model), "published", None)
    findings = examined(config)
    assert "(release 1) loads" in told(findings, "ok")
    assert not told(findings, "failed")


@needs_kafka
def test_a_user_with_few_rights_is_told_what_to_ask_for(base_model, tmp_path):
    def deny(kind, name, operation):
        def rule(operation, permission):
            return AclBinding(kind, name, ResourcePatternType.LITERAL, "User:*", "*", operation, permission)

        return [rule(AclOperation.ALL, AclPermissionType.ALLOW), rule(operation, AclPermissionType.DENY)]

    authorizer = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer"
    with Kafka(tmp_path / "kafka", authorizer, "allow.everyone.if.no.acl.found=true") as broker:
        broker.create_topic("logs")
        broker.produce("logs", samples.base(4))
        broker.committed("other", "logs")  # the first group makes the brokers ready for groups
        admin = AdminClient(broker.client())
        rules = [
            *deny(ResourceType.TOPIC, "logs", AclOperation.READ),
            *deny(ResourceType.TOPIC, "vobert.alerts", AclOperation.WRITE),
            *deny(ResourceType.TOPIC, "vobert.windows", AclOperation.ALL),
            *deny(ResourceType.GROUP, "vobert.score", AclOperation.ALL),
            *deny(ResourceType.BROKER, "kafka-cluster", AclOperation.CREATE),
        ]
        for created in admin.create_acls(rules).values():
            created.result(60)
        config = configured(tmp_path, broker.address, ["logs"])
        failed = until(
            lambda: "may not create" in (text := told(examined(config, base_model), "failed")) and text,
            30,
        )
    for expected in (
        "Read on the topic logs",
        "\nWrite on the topic vobert.alerts",
        "Read and Write on the topic vobert.windows",
        "Read on the group vobert.score",
        "--create --topic vobert.windows --partitions 4",
        "GiB of disk",
    ):
        assert expected in failed
    assert "group vobert.parse" not in failed


@pytest.mark.parametrize(
    ("records", "warning"),
    [
        ([{"message": record["message"]} for record in samples.base(40)], "100% of events share one entity"),
        ([samples.record(i, samples.ODD, f"web-{i}") for i in range(40)], "the model knows only 0%"),
        ([None, "up"], "1 of 2 records are empty"),
        (["03/04/2026 10:15:02 INFO up"], "time_format"),
    ],
)
def test_what_would_spoil_detection(records, warning, base_model):
    model, config = open_model(base_model)
    findings = list(judge_sample("logs", list(map(encoded, records)), config, model))
    assert warning in told(findings, "warning")
    assert [finding.status for finding in findings].count("warning") == 1


def test_entities_follow_the_key_pattern(tmp_path):
    (tmp_path / "vobert.toml").write_text("[window]\nkey_pattern = 'job\\d+'")
    values = [f"job{i} done".encode() for i in range(40)]
    assert not told(judge_sample("logs", values, load_config(tmp_path / "vobert.toml"), None), "warning")
