import bz2
import gzip
import json
import lzma
import os
import struct
import subprocess
import tarfile
from datetime import UTC, datetime

import cramjam
import msgpack
import pytest

from tests import samples
from tests.formats.shippers import otlp, protobuf, read
from vobert_model.errors import VobertError
from vobert_plugins.formats import MAX_RECORD_BYTES, InputSettings, Reader
from vobert_workers.pipeline import files
from vobert_workers.pipeline.files import read_records
from vobert_workers.pipeline.reading import read_events

RECORDS = [samples.record(i, f'café "{i}" [open], {{now}}') for i in range(50)]
LINES = "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS).encode()
EVENTS = [(datetime.fromisoformat(record["@timestamp"]), "web-1", record["message"]) for record in RECORDS]


def numbered(path):
    return [pair for batch in read_records([path]) for pair in zip(batch.offsets, batch.values, strict=True)]


@pytest.mark.parametrize("batch_bytes", [97, 2**20])
@pytest.mark.parametrize(
    "content",
    [
        LINES,
        b"\xef\xbb\xbf" + LINES.replace(b"\n", b"\r\n") + b"\r\n",
        gzip.compress(LINES[:999]) + gzip.compress(LINES[999:]),
        json.dumps(RECORDS).encode(),
        gzip.compress(json.dumps(RECORDS, indent=2, ensure_ascii=False).encode()),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
        b"".join(map(msgpack.packb, RECORDS)),
        b"".join(protobuf(otlp(event)) for event in EVENTS),
    ],
    ids=["lines", "windows", "gzip", "array", "gzip array", "indented", "msgpack", "protobuf"],
)
def test_every_way_to_save_records_gives_the_same_events(content, batch_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_BATCH_BYTES", batch_bytes + 100)
    (tmp_path / "log").write_bytes(content)
    numbers, values = zip(*numbered(tmp_path / "log"), strict=True)
    assert numbers == tuple(range(1, 51))
    assert [(event.time, event.host, event.message) for event in read(*values)] == EVENTS


@pytest.mark.parametrize("text", [b'\n\n{"msg":"a"}\n', b"\n\n[2026] a\n", b"\n\n[{a}] b"])
def test_blank_lines_are_counted(text, tmp_path):
    (tmp_path / "log").write_bytes(text)
    assert numbered(tmp_path / "log") == [(1, b""), (2, b""), (3, text.strip())]


def test_an_empty_array_has_no_records(tmp_path):
    (tmp_path / "log").write_bytes(b"[]\n")
    assert numbered(tmp_path / "log") == []


def test_an_endless_line_is_not_kept(tmp_path):
    (tmp_path / "log").write_bytes(gzip.compress(b"x" * 3 * MAX_RECORD_BYTES + b"\nup", 1))
    (_, long), last = numbered(tmp_path / "log")
    assert MAX_RECORD_BYTES < len(long) < 1.5 * MAX_RECORD_BYTES
    assert last == (2, b"up")


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (None, "cannot read .*No such file"),
        (gzip.compress(LINES)[:-40], "damaged gzip"),
        (LINES.decode().encode("utf-16"), "save it as UTF-8"),
        (json.dumps(RECORDS).encode()[:-9], "item 50 is broken"),
        (bz2.compress(LINES), "unpack it"),
        (lzma.compress(LINES), "unpack it"),
        (bytes(cramjam.zstd.compress(LINES)), "unpack it"),
        (gzip.compress(tarfile.TarInfo("log").tobuf() + LINES), "unpack it"),
        (LINES.decode().encode("utf-16-le"), "is not text"),
        (b"".join(struct.pack("<hi32s32sq", 7, n, b"pts/0", b"alice", n) for n in range(9)), "is not text"),
    ],
    ids=["missing", "gzip", "utf-16", "array", "bzip2", "xz", "zstd", "tar", "no mark", "wtmp"],
)
def test_a_file_that_cannot_be_read_says_why(content, told, tmp_path):
    if content:
        (tmp_path / "log").write_bytes(content)
    with pytest.raises(VobertError, match=told):
        numbered(tmp_path / "log")


def test_a_log_that_was_truncated_while_open_is_still_text(tmp_path):
    (tmp_path / "log").write_bytes(bytes(5000) + b"pump on\n" + bytes(300) + b"pump off\n")
    (events,) = read_events(tmp_path / "log", Reader(InputSettings(), ("host",)))
    assert events.message.tolist() == ["pump on", "pump off"]


def test_a_missing_file_is_named_before_any_is_read(tmp_path):
    (tmp_path / "log").write_bytes(LINES)
    with pytest.raises(VobertError, match=r"cannot read .*typo"):
        next(files.read_records([tmp_path / "log", tmp_path / "typo"]))


def test_the_command_shows_valid_text_and_nulls(tmp_path):
    (tmp_path / "log").write_bytes(b"<27>1 2026-03-04T10:15:02.5Z web-1 store - - - up\n\ncaf\xe9\nlast")
    first, second, third = samples.documents(samples.vobert("events", tmp_path / "log"))
    assert list(first.values()) == ["2026-03-04T10:15:02.500000Z", "web-1", "store", "error", "up"]
    assert second == {"time": None, "host": None, "service": None, "level": None, "message": "caf\ufffd"}
    assert third["message"] == "last"


def test_a_slow_pipe_is_not_waited_for():
    command = [samples.VOBERT, "events", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for text in ("one", "two"):
            process.stdin.write(f"{text}\n".encode())
            assert json.loads(process.stdout.readline())["message"] == text


def test_the_unit_of_a_time_and_the_zone_of_the_machine_change_no_alert(base_model, tmp_path):
    def alerts(convert):
        records = [
            r | {"@timestamp": convert(datetime.fromisoformat(r["@timestamp"]))} for r in samples.probe()
        ]
        path = samples.write(tmp_path / "probe.jsonl", records)
        return [alert for batch in scan([path], *open_model(base_model)) for alert in batch]

    from vobert_workers.pipeline.opening import open_model
    from vobert_workers.pipeline.scan import scan

    [expected] = alerts(datetime.isoformat)
    assert alerts(datetime.timestamp) == [expected]
    for unit in (1, 10**3, 10**9):
        assert alerts(lambda time, unit=unit: int(time.timestamp()) * unit) == [expected]
    alerts(lambda time: str(time.astimezone(UTC).replace(tzinfo=None)))
    in_tokyo = os.environ | {"TZ": "Asia/Tokyo"}
    scanned = samples.vobert("scan", tmp_path / "probe.jsonl", "--model", base_model, env=in_tokyo)
    assert samples.documents(scanned) == [expected]
