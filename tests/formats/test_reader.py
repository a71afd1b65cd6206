"""What holds for records of every format."""

import json
import random
from datetime import UTC, datetime, timedelta
from functools import reduce
from unittest import mock

import msgpack
import pytest

from tests.formats.shippers import SHIPPERS, dumps, encoded, filebeat, read, rows
from vobert_model.errors import VobertError
from vobert_model.settings import read_section
from vobert_plugins.formats import (
    MAX_MESSAGE_LENGTH,
    MAX_RECORD_BYTES,
    Format,
    InputSettings,
    Reader,
    documents,
)
from vobert_plugins.formats.fields import DESCRIPTIONS, FIELDS, STAND_IN

TIME = datetime(2026, 3, 4, 10, 15, 2, tzinfo=UTC)
PATTERN = r"^(?P<time>\d{6} \d{6}) (?P<level>\w+) (?P<service>\S+) (?P<job>j\d+): (?P<message>.*)$"


def messages(*records, **settings):
    return [event.message for event in read(*records, **settings)]


def test_what_is_not_a_known_record_is_read_as_text():
    odd = ['{"message":"pump o', "--- restarting ---", "42", '{"message":{"code":7}}']
    assert messages('{"message":"pump on"}', *odd, '{"message":"valve shut"}') == [
        "pump on",
        *odd,
        "valve shut",
    ]


def test_a_record_with_no_message_reads_the_same_however_it_is_written():
    record = {"user": "zoë", "did": {"what": "login", "ok": True}}
    forms = (
        record,
        json.dumps(record, indent=2, sort_keys=True),
        msgpack.packb(record),
        {"log": dumps(record)},
    )
    assert messages(*forms) == ['{"did":{"ok":true,"what":"login"},"user":"zoë"}'] * 4


def test_two_halves_do_not_make_a_record():
    assert messages('{"message":', '"up"}', b"\xc1\xff\x00\xfe{") == [
        '{"message":',
        '"up"}',
        "\ufffd\ufffd\0\ufffd{",
    ]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (b'{"message":"caf\xe9"}', "caf\ufffd"),
        ('{"message":"half \\ud83d"}', "half ?"),
        ('{"message":"a\tb","load":NaN}', "a\tb"),
        ('\ufeff {"message":"up"}\r\n', "up"),
        ('{"log":"\\u001b[1;33mWARN\\u001b[0m pool nearly full\\r\\n"}', "WARN pool nearly full"),
        ("\x1b[2m2026-03-04 10:15:02\x1b[0m \x1b[32mINFO\x1b[0m up", "up"),
        ("Mar  4 10:15:02 web-1 store: #033[32mup#033[0m", "up"),
        ('{"log":"{\\"trace\\":\\"t1\\",\\"msg\\":\\"lease 1 renewed\\"}"}', "lease 1 renewed"),
        ('{"message":42}', "42"),
    ],
)
def test_blemishes_change_nothing(record, message):
    assert messages(record) == [message]


def test_a_plugin_may_find_one_event_several_or_none():
    class Listed(Format):
        def parse(self, record):
            return {"one": {"n": 1}, "two": [{"n": 2}, {"n": 3}], "empty": [], "other": None}[record]

    layer = Listed().read(["one", "other", "two", "raises", "empty"])
    assert (layer.rows.tolist(), layer.refused) == ([0, 2, 2], {4: "empty"})
    assert list(layer.columns("n")) == [[1, 2, 3]]


def test_refusals():
    deep = 100_000
    records = [None, b"", b" \r\n", b"up", b"x" * (MAX_RECORD_BYTES + 1)]
    records += [b'{"a":' * deep, b"[" * deep + b"]" * deep, b"\x81\xa1a" * deep]
    events, refusals = Reader(InputSettings(), ("host",)).read(records)
    assert events.record.tolist() == [3]
    assert dict(refusals) == {
        **dict.fromkeys([0, 1, 2], "empty"),
        4: "too large",
        **dict.fromkeys([5, 6, 7], "nested too deeply"),
    }
    assert read() == read(*records[:3]) == read(*records[5:]) == []


def test_long_values_are_cut_and_marked():
    [whole, cut] = read("x" * MAX_MESSAGE_LENGTH, {"host": "h" * 10**5, "message": "x" * 10**6})
    assert cut.message == whole.message + " [truncated]"
    assert len(cut.entity) < 600


@pytest.mark.parametrize(
    "start",
    ["", "<14>1 - - - - - ", "Mar  4 10:15:02 ", "2026-03-04 10:15:02 ", "2026-03-04 10:15:02 1 INFO ",
     "2026-03-04T10:15:02.123Z {a=", "ts=1 msg=", "password", "password=", "a://b:"],
)  # fmt: skip
def test_no_line_takes_quadratic_time(start):
    """A quadratic match on a million characters would outlast the test's time limit many times over."""
    units = [
        "a",
        "a.",
        " ",
        "[",
        "[] ",
        "{",
        "1",
        "\\",
        '"',
        "- ",
        "a.log",
        "\x1b[",
        "://a:",
        "eyJ",
        "token=",
    ]
    assert len(read(*(start + unit * (10**6 // len(unit)) + "x" for unit in units))) >= len(units) - 1


def test_a_pattern_fits_bare_lines_and_wrapped_ones():
    line = "260304 101502 WARN store j7: disk\nlow"
    wrapped = filebeat(TIME + timedelta(hours=1), "web-1", line) | {"service": "files"}
    events = read(
        line, wrapped, "other", pattern=PATTERN, time_format="%y%m%d %H%M%S", key=("service", "job")
    )
    assert [event[:6] for event in events] == [
        (TIME, "", "store", "warning", "disk\nlow", "store/j7"),
        (TIME, "web-1", "store", "warning", "disk\nlow", "store/j7"),
        (None, "", "", "", "other", ""),
    ]


def test_fields_can_be_named():
    record = {
        "host": "relay",
        "message": "-",
        "m": {"node": "web-1", "at": 1772619302, "sev": "E", "text": "up"},
    }
    fields = {"host": "m.node", "time": "m.at", "level": "m.sev", "message": "m.text"}
    named, usual = read(record, {"host": "web-2", "msg": "on"}, fields=fields)
    assert (named[:5], usual[:5]) == ((TIME, "web-1", "", "error", "up"), (None, "web-2", "", "", "on"))


def test_who_acted_and_with_what():
    records = [
        {"user": "alice", "process": "ssh"},
        {"user": {"name": "alice"}, "process": {"name": "ssh"}, "message": "up"},
        {"rule": {"description": "up"}, "data": {"dstuser": "alice"}, "predecoder": {"program_name": "ssh"}},
        {"service": "ssh", "user": "shipper", "log": '{"username":"alice","msg":"up"}'},
        {"app": "ssh", "log": '192.0.2.1 - alice [04/Mar/2026:10:15:02 +0000] "GET / HTTP/1.1" 200 5'},
    ]
    assert {event.entity for event in read(*records, key=("user", "service"))} == {"alice/ssh"}
    [named, nobody] = read({"by": "bob", "msg": "up"}, {"user": "-", "process": 812}, fields={"user": "by"})
    assert (named.user, nobody.user, nobody.service) == ("bob", "", "")


def test_a_key_is_a_path_in_any_layer():
    records = {"a": {"b.c": 7}, "msg": "x"}, {"a.b": {"c": "7"}, "msg": "x"}, {"log": '{"a.b.c":7,"msg":"x"}'}
    assert [event.entity for event in read(*records, key=("a.b.c",))] == ["7"] * 3


@pytest.mark.parametrize("name", sorted(FIELDS.keys() - {"time", "level", STAND_IN} | {"origin"}))
def test_a_key_finds_the_field_of_its_own_name(name):
    assert read({name: "mine", "tag": "other"}, key=(name,))[0].entity == "mine"


def test_filters():
    records = [
        {"env": env, "level": level, "msg": f"{env} {level}"}
        for env in ("prod", "test", None)
        for level in ("INFO", 7)
    ]
    assert messages(*records, keep={"env": "^prod"}) == ["prod INFO", "prod 7"]
    assert messages(*records, drop={"level": "debug", "message": "^test"}) == ["prod INFO", "None INFO"]
    assert messages(*records, keep={"absent": "."}, drop={"env": "x"}) == []


def test_doubts_name_the_setting_to_mend():
    reader = Reader(InputSettings(pattern=PATTERN), ("host",))
    reader.read([b"03/04/2026 10:15:02 INFO up"])
    pattern, time = reader.doubts()
    assert "[input] pattern" in pattern
    assert "'03/04/2026 10:15:02'" in time
    assert "time_format" in time


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"pattern": "("}, "not a regular expression"),
        ({"pattern": r"(\d+) (.*)"}, "no named group"),
        ({"time_format": "yyyy-MM-dd"}, "strptime"),
        ({"time_format": "%Y %Q"}, "strptime"),
        ({"timezone": "Mars/Olympus"}, "Europe/Amsterdam"),
        ({"timezone": "../etc"}, "Europe/Amsterdam"),
        ({"fields": {"mesage": "a"}}, "did you mean 'message'"),
        ({"drop": {"level": "*"}}, "filter on level"),
        ({"redact": ["["]}, "redact"),
    ],
)
def test_wrong_settings(settings, told):
    with pytest.raises(VobertError, match=told):
        read_section(InputSettings, settings, "input")


@pytest.mark.parametrize("seed", range(3))
def test_a_record_reads_the_same_in_any_batch(seed):
    """Records of every shipper, a third of them damaged, are read together and then one by one."""
    generator, reader = random.Random(seed), Reader(InputSettings(), ("host", "service", "stream"))
    odd = [None, "", 7, 1.5, True, [], [65], {}, {"name": 1}, "x", 10**25, "2026-03-04 10:15:02"]

    def record():
        time = TIME + timedelta(seconds=generator.uniform(0, 9000))
        text = generator.choice(["up", "WARN token=a1", "2026-03-04 10:15:02 INFO up", '{"msg":"é"}', ""])
        made = generator.choice(list(SHIPPERS.values()))[0](time, f"web-{generator.randrange(3)}", text)
        if isinstance(made, dict) and generator.random() < 0.4:
            made[generator.choice([*made, "level", "time", "host", "pid"])] = generator.choice(odd)
        data = bytearray(encoded(made))
        if generator.random() < 0.3:
            place = generator.randrange(len(data) + 1)
            data[place : place + generator.choice([0, 1, 999])] = generator.randbytes(generator.randrange(2))
        return bytes(data)

    records = [record() for _ in range(500)] + [b'{"a":' * 5000, b"[" * 5000, None]
    events, refusals = reader.read(records)
    with mock.patch("vobert_plugins.formats.reader._PIECE_BYTES", 3000):
        in_pieces, refused = reader.read(records)
    assert (rows(in_pieces), in_pieces.record.tolist()) == (rows(events), events.record.tolist())
    assert refused == refusals
    alone = [reader.read([record]) for record in records]
    assert rows(events) == [event for events, _ in alone for event in rows(events)]
    assert refusals == [(row, found[0].reason) for row, (_, found) in enumerate(alone) if found]
    assert {*events.record.tolist(), *dict(refusals)} == set(range(len(records)))
    assert "".join(events.message).encode()


@pytest.mark.parametrize("encode", [encoded, msgpack.packb])
def test_decoding_only_the_wanted_fields_changes_nothing(encode):
    """A reader that has met the same names before takes the quick way, and a new one the plain way."""
    generator, key = random.Random(0), ("host", "service", "a.b.c")
    paths = [source.path for sources in [*FIELDS.values(), DESCRIPTIONS] for source in sources]
    values = [None, "", "web-1", "error", 3, 1772619302.5, True, [104], ["x"], {}, {"name": "n", "z": [{}]}]

    def record(chosen):
        document = {}
        for path in generator.sample(chosen, 4):
            first, *rest = path.split(".", generator.randrange(4))
            value = generator.choice(values)
            document[first] = reduce(lambda inner, name: {name: inner}, rest[::-1], value)
        return encode(document)

    for _ in range(60):
        chosen = [*generator.sample(paths, 8), "a.b.c", "other.name"]
        records, reader = [record(chosen) for _ in range(40)], Reader(InputSettings(), key)
        plain = rows(reader.read(records)[0])
        with mock.patch.object(documents, "Documents", side_effect=AssertionError):
            assert rows(reader.read(records)[0]) == plain
