"""What shippers send is read with no settings."""

import json
import struct
from datetime import UTC, datetime, timedelta

import msgpack
import pytest

from tests.formats.shippers import (
    SHIPPERS,
    attributes,
    dumps,
    encoded,
    filebeat,
    fluent_bit,
    journald,
    otlp,
    protobuf,
    read,
    wazuh,
)
from vobert_plugins.formats import InputSettings, Reader

TIME = datetime.now(UTC).replace(microsecond=123_000) - timedelta(days=40)
EVENT = TIME, "web-1", "disk sdb offline"


@pytest.mark.parametrize("name", SHIPPERS)
def test_each_shipper(name):
    record_of, stated = SHIPPERS[name]
    [event] = read(record_of(*EVENT))
    assert event[:5] == (
        TIME if "time" in stated else TIME.replace(microsecond=0) if "second" in stated else None,
        "web-1" if "host" in stated else "",
        "store" if "service" in stated else "",
        "error" if "level" in stated else "",
        "disk sdb offline",
    )


@pytest.mark.parametrize("name", ["journald", "Docker", "CRI", "Wazuh", "Suricata", "rsyslog", "RFC 5424"])
def test_a_payload_inside_a_shipper_reads_as_it_does_alone(name):
    payload = encoded(SHIPPERS[name][0](*EVENT)).decode()
    later = TIME + timedelta(minutes=5)
    assert read({"@timestamp": later.timestamp(), "log": payload}) == read(payload)


@pytest.mark.parametrize("payload", [wazuh, journald])
def test_a_payload_names_the_host_that_it_is_about(payload):
    merged = filebeat(TIME + timedelta(minutes=5), "collector", None) | payload(*EVENT)
    inside = filebeat(TIME + timedelta(minutes=5), "collector", dumps(payload(*EVENT)))
    assert read(merged) == read(inside) == read(payload(*EVENT))


def test_an_application_does_not_rename_its_host():
    [event] = read(filebeat(TIME, "web-1", dumps({"msg": "connecting", "host": "db-7"})))
    assert (event.host, event.message) == ("web-1", "connecting")


def test_an_inner_time_with_no_zone_yields_to_the_shipper():
    [event] = read(filebeat(TIME, "web-1", dumps({"asctime": "2026-03-04 11:15:02,123", "message": "up"})))
    assert event.time == TIME


def test_merged_fields_come_before_the_raw_line():
    [event] = read(fluent_bit(TIME, "node-3", '{"msg":"up"}') | {"msg": "up", "level": 40})
    assert (event.message, event.level) == ("up", "warning")


@pytest.mark.parametrize(
    ("pod", "workload"),
    [
        ("checkout-7d9f8b6c5d-x2kqp", "checkout"),
        ("checkout-api-5b6c7d8f9-abcde", "checkout-api"),
        ("store-12", "store"),
        ("node-exporter-w7zqm", "node-exporter"),
        ("session-cache-w7zqm", "session-cache"),
        ("backup-29012345-8fj2k", "backup"),
        ("session-cache", "main"),
    ],
)
def test_a_pod_is_the_host_of_its_entity_and_its_workload_is_the_service(pod, workload):
    [event] = read(fluent_bit(TIME, "node-3", "up", pod))
    assert (event.host, event.service, event.entity) == ("node-3", workload, f"prod/{pod}/{workload}")


@pytest.mark.parametrize(
    "metadata",
    [
        {
            "kubernetes": {"pod_name": "store-0", "pod_namespace": "prod", "pod_node_name": "node-3"},
            "host": "vector",
        },
        {"kubernetes": {"pod": {"name": "store-0"}, "namespace": "prod", "node": {"name": "node-3"}}},
        {"_kubernetes_pod_name": "store-0", "_kubernetes_namespace_name": "prod", "host": "node-3"},
        {"k8s.pod.name": "store-0", "k8s.namespace.name": "prod", "k8s.node.name": "node-3"},
    ],
)
def test_every_spelling_of_a_pod(metadata):
    [event] = read(metadata | {"message": "up"})
    assert (event.host, event.entity) == ("node-3", "prod/store-0/store")


@pytest.mark.parametrize(
    ("record", "entity"),
    [
        ({"service": "store"}, "store"),
        ({"host": "", "tag": "app.store"}, "app.store"),
        ({"log": {"file": {"path": "/var/log/a.log"}}}, "/var/log/a.log"),
        ({"container_id": "4f2a", "container_name": "/store"}, "4f2a/store"),
        ({}, ""),
    ],
)
def test_a_record_with_no_host_falls_back_on_what_it_has(record, entity):
    [event] = read(record | {"message": "up"})
    assert (event.host, event.entity) == ("", entity)


def test_logstash_prints_a_whole_host_object():
    host = "{os={name=Debian GNU/Linux, kernel={major=6}}, ip=[10.0.0.1, ::1], name=web-1}"
    [event] = read(f"2026-03-04T10:15:02.123456Z {host} error: {{disk}} offline")
    assert (event.host, event.service, event.message) == ("web-1", "", "error: {disk} offline")


@pytest.mark.parametrize("encode", [dumps, protobuf])
def test_an_otlp_record_holds_many_events(encode):
    batch = otlp((TIME, "web-1", "a"), (TIME, "web-1", "b"), (TIME, "web-2", "c"))
    second, third = (resource["scopeLogs"][0]["logRecords"][-1] for resource in batch["resourceLogs"])
    second["observedTimeUnixNano"] = second.pop("timeUnixNano")
    second["body"] = {"bytesValue": "Yg=="}
    third["body"] = {"kvlistValue": {"values": attributes({"msg": "c"})}}
    third["attributes"] = [{"key": "process.pid", "value": {"intValue": "812"}}]
    records = [b"before", encoded(encode(batch)), b"after"]
    assert Reader(InputSettings(), ("host",)).read(records)[0].record.tolist() == [0, 1, 1, 1, 2]
    assert [(e.time, e.host, e.pid, e.message) for e in read(*records)[1:4]] == [
        (TIME, "web-1", "", "a"),
        (TIME, "web-1", "", "b"),
        (TIME, "web-2", "812", "c"),
    ]


def test_an_otlp_batch_that_is_empty_or_goes_wrong_halfway_leaves_its_neighbours_alone():
    broken = otlp((TIME, "web-1", "a"), (TIME, "web-2", "b"))
    broken["resourceLogs"][1]["resource"]["attributes"] = 7
    records = [encoded(batch) for batch in (otlp(EVENT), broken, otlp(), otlp(EVENT))]
    events, refusals = Reader(InputSettings(), ("host",)).read(records)
    assert (events.record.tolist(), refusals) == ([0, 1, 3], [(2, "empty")])
    assert events.message[0] == events.message[2] == EVENT[2]
    assert json.loads(events.message[1]) == broken


@pytest.mark.parametrize("field", ["timeUnixNano", "severityNumber"])
def test_an_otlp_number_of_any_size_loses_no_record(field):
    batch = otlp(EVENT)
    batch["resourceLogs"][0]["scopeLogs"][0]["logRecords"][0][field] = 10**400
    assert len(read(batch, otlp(EVENT))) == 2


def test_an_otlp_trace_can_be_the_key():
    def traced(spelling):
        batch = otlp(EVENT)
        batch["resourceLogs"][0]["scopeLogs"][0]["logRecords"][0]["traceId"] = spelling
        return batch

    events = read(traced("4bf92f"), protobuf(traced("S/kv")), key=("trace_id",))  # ParseDict wants base64
    assert [event.entity for event in events] == ["4bf92f"] * 2


def test_text_after_a_line_break_is_not_protobuf():
    assert [event.message for event in read(b"\n\x02hi", b"\n\ndisk full")] == ["\x02hi", "disk full"]


def test_an_array_in_one_record_is_a_batch():
    assert [event.message for event in read([{"msg": "a"}, {"msg": "b"}], [1, 2])] == ["a", "b", "[1,2]"]


def test_fluentd_sends_bytes_and_its_own_kind_of_time():
    time = msgpack.ExtType(0, struct.pack(">II", int(TIME.timestamp()), 123_000_000))
    binary = msgpack.packb({b"message": b"caf\xe9 open", b"time": time})
    broken = msgpack.packb({"message": b"caf\xe9 open", "time": time}, use_bin_type=False)
    assert [(e.time, e.message) for e in read(binary, broken)] == [(TIME, "caf\ufffd open")] * 2


def test_journald_values_can_be_bytes_or_lists_and_names_can_be_lower_case():
    odd = journald(*EVENT) | {
        "MESSAGE": list(b"disk sdb offline"),
        "_HOSTNAME": ["web-1", "x"],
        "_COMM": None,
    }
    renamed = {name.lower().lstrip("_"): value for name, value in journald(*EVENT).items()}
    assert read(odd) == read(renamed) == read(journald(*EVENT))


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"event_type": "dns", "flow_id": 1, "proto": "UDP", "dns": {"type": "query"}}, "dns UDP query"),
        ({"event": {"provider": "Security-Auditing", "code": 4625}}, "Security-Auditing 4625"),
        ('{"event_type": "login", "user": "ann"}', '{"event_type":"login","user":"ann"}'),
        (msgpack.packb({"state": b"up"}), '{"state":"up"}'),
        ({"log": "\n", "stream": "stdout"}, ""),
    ],
)
def test_a_record_with_no_message(record, message):
    assert [event.message for event in read(record)] == [message]
