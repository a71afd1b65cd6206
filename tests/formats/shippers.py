"""One event as each shipper sends it with its default settings. The benchmark uses these too."""

import json
from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple

import msgpack
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

from vobert_model.events import NO_TIME, Level
from vobert_plugins.formats import InputSettings, Reader

CET = timezone(timedelta(hours=1))


class Read(NamedTuple):
    time: datetime | None
    host: str
    service: str
    level: str
    message: str
    entity: str
    user: str
    pid: str = ""


def read(*records, key=("host", "service"), **settings):
    """The events in some records, which may be bytes, text or JSON data."""
    values, settings = list(map(encoded, records)), InputSettings(**settings)
    events, by_pid = (Reader(settings, each).read(values)[0] for each in (key, ("pid",)))
    return [row._replace(pid=pid) for row, pid in zip(rows(events), by_pid.entity.tolist(), strict=True)]


def rows(events):
    epoch = datetime.fromtimestamp(0, UTC)
    return [
        Read(
            epoch + timedelta(microseconds=int(time)) if time != NO_TIME else None,
            events.host.item(row),
            events.service.item(row),
            Level(events.level[row]).name.lower() if events.level[row] else "",
            events.message[row],
            events.entity.item(row),
            events.user.item(row),
        )
        for row, time in enumerate(events.time)
    ]


def encoded(record):
    if record is None or isinstance(record, bytes):
        return record
    return (record if isinstance(record, str) else dumps(record)).encode()


def dumps(document):
    return json.dumps(document, separators=(",", ":"))


def iso(time):
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def micros(time):
    return round(time.timestamp() * 1e6)


def fluent_bit(time, host, message, pod="store-0"):
    metadata = {"pod_name": pod, "namespace_name": "prod", "container_name": "main", "host": host}
    return {"@timestamp": time.timestamp(), "log": message, "kubernetes": metadata}


def filebeat(time, host, message):
    return {
        "@timestamp": iso(time),
        "@metadata": {"beat": "filebeat", "type": "_doc", "version": "8.17.0"},
        "log": {"offset": 4096, "file": {"path": "/var/log/store.log"}},
        "message": message,
        "input": {"type": "filestream"},
        "ecs": {"version": "8.0.0"},
        "host": {"name": host},
        "agent": {"type": "filebeat", "name": "shipper", "version": "8.17.0"},
    }


def journald(time, host, message):
    return {
        "MESSAGE": message,
        "PRIORITY": "3",
        "_PID": "812",
        "_HOSTNAME": host,
        "_SYSTEMD_UNIT": "store.service",
        "__REALTIME_TIMESTAMP": str(micros(time)),
    }


def wazuh(time, host, message):
    return {
        "timestamp": time.astimezone(CET).isoformat(timespec="milliseconds").replace("+01:00", "+0100"),
        "rule": {"id": "100210", "level": 10, "description": message},
        "agent": {"name": host},
        "predecoder": {"program_name": "store"},
        "full_log": "the line that set the rule off",
    }


def otlp(*events):
    """A batch of (time, host, message)."""
    hosts = {}
    for time, host, message in events:
        record = {
            "timeUnixNano": f"{micros(time)}000",
            "severityNumber": 17,
            "body": {"stringValue": message},
        }
        hosts.setdefault(host, []).append(record)
    return {
        "resourceLogs": [
            {
                "resource": {"attributes": attributes({"service.name": "store", "host.name": host})},
                "scopeLogs": [{"logRecords": records}],
            }
            for host, records in hosts.items()
        ]
    }


def attributes(pairs):
    return [{"key": key, "value": {"stringValue": value}} for key, value in pairs.items()]


def protobuf(batch):
    return ParseDict(batch, LogsData()).SerializeToString()


# Each gives the record for (time, host, message), and states the fields named beside it. "second" is a
# time with no fraction; the service is always "store" and the level "error".
SHIPPERS = {
    "flat JSON": (lambda t, h, m: {"@timestamp": iso(t), "host": h, "message": m}, "time host"),
    "Fluentd": (lambda t, h, m: {"message": m}, ""),
    "Fluentd, injected": (
        lambda t, h, m: {"message": m, "time": t.timestamp(), "tag": "app.store", "host": h},
        "time host",
    ),
    "Fluentd, syslog parser, msgpack": (
        lambda t, h, m: msgpack.packb({"host": h, "ident": "store", "pid": "812", "message": m}),
        "host service",
    ),
    "Logstash text": (lambda t, h, m: f"{iso(t)} {{name={h}}} {m}", "time host"),
    "Logstash text, ECS off": (lambda t, h, m: f"{iso(t)} {h} {m}", "time host"),
    "Logstash text, no host": (lambda t, h, m: f"{iso(t)} %{{host}} {m}", "time"),
    "Logstash JSON": (
        lambda t, h, m: {"@timestamp": iso(t), "message": m, "host": {"name": h}, "event": {"original": m}},
        "time host",
    ),
    "Fluent Bit": (fluent_bit, "time host service"),
    "Fluent Bit, msgpack": (lambda *event: msgpack.packb(fluent_bit(*event)), "time host service"),
    "GELF": (
        lambda t, h, m: {
            "version": "1.1",
            "short_message": m,
            "host": h,
            "level": 3,
            "timestamp": t.timestamp(),
        },
        "time host level",
    ),
    "Filebeat": (filebeat, "time host"),
    "Winlogbeat": (
        lambda t, h, m: (
            filebeat(t, h, m) | {"event": {"code": "7", "provider": "store"}, "log": {"level": "error"}}
        ),
        "time host service level",
    ),
    "Vector": (
        lambda t, h, m: {
            "appname": "store",
            "hostname": h,
            "message": m,
            "severity": "err",
            "timestamp": iso(t),
        },
        "time host service level",
    ),
    "OTLP, JSON": (lambda *event: otlp(event), "time host service level"),
    "OTLP, protobuf": (lambda *event: protobuf(otlp(event)), "time host service level"),
    "OTLP, raw": (lambda t, h, m: json.dumps(m), ""),
    "rsyslog": (
        lambda t, h, m: f"{t.astimezone(CET).isoformat(timespec='microseconds')} {h} store[812]: {m}\n",
        "time host service",
    ),
    "syslog-ng": (
        lambda t, h, m: f"{t.astimezone(CET).isoformat(timespec='seconds')} {h} store[812]: {m}",
        "second host service",
    ),
    "RFC 3164": (
        lambda t, h, m: f"<27>{t:%b} {t.day:2} {t:%T} {h} store[812]: {m}",
        "second host service level",
    ),
    "RFC 5424": (lambda t, h, m: f"<27>1 {iso(t)} {h} store 812 - - {m}", "time host service level"),
    "journald": (journald, "time host service level"),
    "Docker": (
        lambda t, h, m: {"log": m + "\n", "stream": "stderr", "time": iso(t)[:-1] + "000000Z"},
        "time",
    ),
    "CRI": (lambda t, h, m: f"{iso(t)[:-1]}000000Z stderr F {m}", "time"),
    "Wazuh": (wazuh, "time host service level"),
    "Suricata": (
        lambda t, h, m: {
            "timestamp": iso(t),
            "host": h,
            "flow_id": 4211,
            "alert": {"signature": m, "severity": 1},
        },
        "time host level",
    ),
    "log4j": (lambda t, h, m: f"{t:%F %T},{iso(t)[20:23]} ERROR [main] org.shop.Store: {m}", "time level"),
    "plain text": (lambda t, h, m: m, ""),
    "log4j in Filebeat": (
        lambda t, h, m: filebeat(t, h, f"{t:%F %T},000 ERROR [main] org.shop.Store: {m}"),
        "time host level",
    ),
    "JSON in Fluent Bit": (
        lambda t, h, m: fluent_bit(t, h, dumps({"level": "error", "msg": m, "trace": "4bf92f35"})),
        "time host service level",
    ),
}
