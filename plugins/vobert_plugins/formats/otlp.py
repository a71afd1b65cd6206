"""OpenTelemetry's batches, in protobuf and in JSON. Both decode to the same tree, so one walk serves."""

import json
from collections.abc import Callable, Iterable
from functools import cache
from operator import itemgetter
from typing import Any

import msgspec

from vobert_plugins.formats.base import Format
from vobert_plugins.formats.layers import Document, Documents, Layer


class _Logs(Documents):
    """Log records, with their attributes as documents. What `decode` or `describe` rejects is not OTLP."""

    def __init__(
        self, records: list[Any], decode: Callable[[Any], Any], describe: Callable[[Any], Document]
    ) -> None:
        events: list[tuple[int, str, float, Document, Any]] = []
        empty = {}
        for row, record in enumerate(records):
            before = len(events)
            try:
                for resource in decode(record).resource_logs:
                    shared = describe(resource.resource)
                    for scope in resource.scope_logs:
                        for log in scope.log_records:
                            attributes = _fields(log.attributes) | shared if log.attributes else shared
                            time = (log.time_unix_nano or log.observed_time_unix_nano) / 1000
                            events.append((row, log.body.string_value or _body(log), time, attributes, log))
            except Exception:
                del events[before:]
            else:
                if len(events) == before:
                    empty[row] = "empty"
        rows, self._messages, self._times, documents, self._logs = (
            list(map(itemgetter(n), events)) for n in range(5)
        )
        super().__init__(rows, documents, empty)
        self.names = {"message", "@timestamp", "severityNumber", "trace_id", *self.names}

    def _values(self, name: str) -> list[Any]:
        logs = self._logs
        match name:
            case "message":
                return self._messages
            case "@timestamp":
                return self._times
            case "severityNumber":
                return [log.severity_number or log.severity_text for log in logs]
            case "trace_id":
                pairs = zip(logs, super()._values(name), strict=True)
                return [_hex(log.trace_id) or attribute for log, attribute in pairs]
        return super()._values(name)


class OtlpProtobuf(Format):
    starts = "\n"  # the tag of field 1
    binary = True
    rank = 10

    def read(self, records: list[bytes]) -> Layer:
        from opentelemetry.proto.logs.v1.logs_pb2 import LogsData  # slow to import, and seldom needed

        def decode(record: bytes) -> Any:
            batch = LogsData.FromString(record)
            # Text that starts with a line break can pass for a batch, but not for one with these in it.
            if not any(resource.scope_logs for resource in batch.resource_logs):
                raise ValueError
            return batch

        return _Logs(records, decode, lambda resource: _fields(resource.attributes))


class OtlpJson(Format):
    starts = ('{"resourceLogs"', "{ ", "{\t", "{\r", "{\n")
    rank = 10

    def read(self, records: list[str]) -> Layer:
        @cache  # a sender repeats its resource in every record
        def describe(text: bytes) -> Document:
            return _fields(msgspec.json.decode(text, type=_Resource, strict=False).attributes)

        return _Logs(records, _DECODER.decode, lambda resource: describe(bytes(resource)))


def _hex(trace: str | bytes) -> str:
    return trace if isinstance(trace, str) else trace.hex()


def _fields(attributes: Iterable[Any]) -> Document:
    return {pair.key: pair.value.string_value or _plain(pair.value) for pair in attributes}


def _body(record: Any) -> str:
    """A body that is a map becomes JSON, in which the reader looks for a message."""
    body = _plain(record.body)
    if body is None:
        return str(record.event_name)
    return body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)


def _plain(value: Any) -> Any:
    kind = value.WhichOneof("value")
    content = getattr(value, kind) if kind else None
    if kind == "kvlist_value":
        return _fields(value.kvlist_value.values)
    if kind == "array_value":
        return [_plain(item) for item in value.array_value.values]
    if kind == "bytes_value":
        return value.bytes_value.decode(errors="replace")
    return content


class _Message(msgspec.Struct, rename="camel", frozen=True, gc=False):
    """The messages of OTLP's JSON, under the names that protobuf gives them."""


class _Value(_Message, frozen=True):
    string_value: str | None = None
    int_value: int | None = None
    double_value: float | None = None
    bool_value: bool | None = None
    bytes_value: bytes | None = None
    array_value: "_Values | None" = None
    kvlist_value: "_Pairs | None" = None

    def WhichOneof(self, _: str) -> str | None:  # noqa: N802 (protobuf's name)
        return next((kind for kind in self.__struct_fields__ if getattr(self, kind) is not None), None)


class _Pair(_Message, frozen=True):
    key: str = ""
    value: _Value = _Value()


class _Values(_Message, frozen=True):
    values: tuple[_Value, ...] = ()


class _Pairs(_Message, frozen=True):
    values: tuple[_Pair, ...] = ()


class _Record(_Message, frozen=True):
    time_unix_nano: int = 0
    observed_time_unix_nano: int = 0
    severity_number: int | str = 0
    severity_text: str = ""
    event_name: str = ""
    trace_id: str = ""  # hexadecimal, where protobuf has bytes
    body: _Value = _Value()
    attributes: tuple[_Pair, ...] = ()


class _ScopeLogs(_Message, frozen=True):
    log_records: tuple[_Record, ...] = ()


class _Resource(_Message, frozen=True):
    attributes: tuple[_Pair, ...] = ()


class _ResourceLogs(_Message, frozen=True):
    resource: msgspec.Raw = msgspec.Raw(b"{}")
    scope_logs: tuple[_ScopeLogs, ...] = ()


class _LogsData(_Message, frozen=True):
    resource_logs: tuple[_ResourceLogs, ...]


_DECODER = msgspec.json.Decoder(_LogsData, strict=False)  # 64-bit integers come as strings
