"""Finding the identifier, and the windows that go with it."""

import json
import random

import msgpack
import pytest

from tests import samples
from tests.selection.logs import STEPS, a_uuid, shop
from vobert_model.settings import WindowSettings, duration
from vobert_model.templates import Catalog
from vobert_workers.pipeline.config import load_config
from vobert_workers.pipeline.parse import Parser
from vobert_workers.pipeline.scan import windows_of
from vobert_workers.pipeline.training.identify import identify


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def found(log, records=None, **window):
    if records is not None:
        samples.write(log, records)
    return identify([log], load_config(window=window))


def sessions(log, config):
    """Each window's entity and length."""
    batches = windows_of([log], Parser(config, Catalog()), config)
    return [row for w in batches for row in zip(w.lines.entity[w.starts].tolist(), w.lengths, strict=True)]


def assert_whole(log, config, ids):
    assert config.window.kind == "session"
    assert sorted(row for row in sessions(log, config) if row[0] in ids) == [
        (id, len(STEPS)) for id in sorted(ids)
    ]


NAMES = {
    "uuid": a_uuid,
    "signed": lambda _, rng: f"blk_{rng.randrange(-(10**18), 10**18)}",
    "serial": lambda number, _: f"ORD-{number + 900}",
    "prefixed uuid": lambda number, rng: f"req-{a_uuid(number, rng)}",
    "trace": lambda _, rng: rng.randbytes(16).hex(),
    "queue": lambda _, rng: rng.randbytes(5).hex().upper(),
    "number": lambda number, _: str(99_900 + number),
}


@pytest.mark.parametrize("text", [" {}", " [{}]", " job_id={}", ' {{"job": "{}"}}'])
@pytest.mark.parametrize("name", NAMES)
def test_an_identifier_in_the_text_becomes_the_entity(log, name, text):
    records, ids = shop(NAMES[name], text, requests=150)
    assert_whole(log, found(log, records)[0], ids)


@pytest.mark.parametrize(
    "write",
    [
        lambda record: json.dumps(record).encode() + b"\n",
        lambda record: json.dumps({"stream": "stdout", "log": json.dumps(record)}).encode() + b"\n",
        msgpack.packb,
    ],
)
def test_an_identifier_in_a_field_becomes_the_key(log, write):
    records, ids = shop(field="job")
    log.write_bytes(b"".join(map(write, records)))
    config, reasons = found(log)
    assert config.window.key == ("context.job",)
    assert "context.job" in reasons[0]
    assert_whole(log, config, ids)


@pytest.mark.parametrize("place", [{"text": " {}"}, {"field": "job"}])
def test_lines_without_the_identifier_do_not_hide_it(log, place):
    records, ids = shop(chatter=0.4, **place)
    assert_whole(log, found(log, records)[0], ids)


def test_a_process_for_each_connection_is_a_session(log):
    records, ids = shop(NAMES["number"], field="job")
    records = [{**record, "pid": record.pop("context")["job"]} for record in records]
    config, _ = found(log, [{k: v for k, v in record.items() if k != "context"} for record in records])
    assert {entity.split("/")[1] for entity, _ in sessions(log, config)} == ids


@pytest.mark.parametrize("pause", [0.01, 100, 5000])
def test_idle_outlasts_the_pauses_but_not_by_far(log, pause):
    records, ids = shop(field="job", pause=pause)
    config, _ = found(log, records)
    assert_whole(log, config, ids)
    assert duration(config.window.idle, "idle") / 1e6 <= max(60, 10 * pause)


def test_an_identifier_that_comes_round_again_does_not_stretch_idle(log):
    records, _ = shop(lambda number, _: str(number - 100 * (150 <= number < 200)), field="job", pause=10)
    assert found(log, records)[0].window.idle == "60s"


def cycle_with_clock():
    rng = random.Random(0)
    return [{**record, "tick": int(i / 7 + rng.random() / 7)} for i, record in enumerate(samples.base(2000))]


@pytest.mark.parametrize(
    "records",
    [lambda: shop()[0], lambda: samples.base(2000), cycle_with_clock, lambda: samples.base(1), list],
)
def test_without_an_identifier_the_default_stays(log, records):
    assert found(log, records())[0].window == WindowSettings()


@pytest.mark.parametrize(
    ("stated", "chosen"),
    [
        ({"size": 20}, {}),
        ({"kind": "time"}, {}),
        ({"kind": "count"}, {}),
        ({"key": ("user",)}, {}),
        ({"key": ("host",), "kind": "session", "idle": "2s"}, {}),
        ({"idle": "9m"}, {"kind": "session", "key": ("context.job",)}),
        ({"key": ("context.job",)}, {"kind": "session", "idle": "5m"}),
    ],
)
def test_what_is_configured_is_kept(log, stated, chosen):
    config, _ = found(log, shop(field="job", pause=90)[0], **stated)
    assert config.window == WindowSettings(**stated, **chosen)
