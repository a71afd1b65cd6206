"""Every `vobert` command in the manual's examples runs, and does what its page says."""

import re
from contextlib import chdir
from pathlib import Path
from unittest import mock

import pytest

from tests import samples
from tests.brokers import needs_kafka, unique, until
from tests.manual.pages import PAGES, ROOT, blocks, commands
from tests.manual.reader import Bus, Reader, failing
from tests.sinks.receivers import Bulk
from vobert_model.directory import Model
from vobert_model.network import learning

START = ROOT / "docs/getting-started.md"


def needs_bus(page):
    return any(re.search("--brokers|--config", line) for line in commands(page))


def follow(page, reader):
    if reader.bus:
        Path("vobert.toml").write_text(reader.bus.own(blocks(START, "toml")[0]))
    for line in commands(page):
        for result in reader.type(line):
            CHECKS[result.args.command](reader, result)
    for worker in reader.workers:
        worker.stop()


@pytest.fixture(scope="module", autouse=True)
def _brief_training(base_model):
    """The pages train ten times, and no check needs a good network. It comes after the shared model."""
    with mock.patch.object(learning, "_STEPS", 20):
        yield


@pytest.fixture(scope="module")
def bus(broker, base_model, tmp_path_factory):
    """The deployment that the getting-started page leaves, and that the other pages take for granted."""
    prefix = unique("vobert")
    names = {"VOBERT_KAFKA_PREFIX": prefix, "VOBERT_KAFKA_ALERTS_TOPIC": f"{prefix}.alerts"}
    with Bulk() as sink, mock.patch.dict("os.environ", names):
        bus = Bus(broker, unique("logs"), prefix, sink)
        broker.create_topic(bus.topic)
        broker.produce(bus.topic, samples.base())
        with chdir(tmp_path_factory.mktemp("start")), Reader(base_model, bus) as reader:
            follow(START, reader)
        yield bus


@needs_kafka
def test_getting_started_ends_with_one_alert_in_the_sink(bus):
    (alert,) = bus.sink.stored
    assert alert["event"]["reason"].endswith(samples.ODD)
    assert bus.alerts() == [alert]


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[needs_kafka] * needs_bus(page))
        for page in PAGES
        if commands(page) and page != START
    ],
)
def test_the_other_pages(page, base_model, tmp_path, request):
    bus = request.getfixturevalue("bus") if needs_bus(page) else None
    with chdir(tmp_path), Reader(base_model, bus) as reader:
        follow(page, reader)


def shows_the_failure(_, result):
    assert samples.ODD in [line["text"] for alert in result.rows for line in alert["vobert"]["lines"]]


def events(_, result):
    assert [row["message"] for row in result.rows] == [record["message"] for record in samples.base()]


def templates(_, result):
    if result.args.per_line:
        assert len(result.printed.split()) == len(Path(result.args.inputs[0]).read_text().splitlines())
    else:
        assert result.rows[-1]["template"] == samples.ODD


def train(_, result):
    assert "wrote <*> bytes to spool" in Model(result.args.out).catalog.templates
    assert ("Model: " in result.said) == result.args.auto


def evaluate(_, result):
    assert (result.rows[0]["detector"], result.rows[0]["f1"]) == ("vobert", 1)


def report(_, result):
    assert samples.ODD in result.args.out.read_text()


def doctor(_, result):
    assert {row["check"] for row in result.rows} == {"model", "sinks", "brokers", "input", "topics", "rights"}


def entries(reader, result):
    """What `feedback` or `mute` printed is then on record, or no longer is."""
    args = result.args
    place = [f"--{name}={value}" for name in ("model", "config", "brokers") if (value := getattr(args, name))]
    reader.listed = reader.run(args.command, "--list", *place).rows
    assert result.rows
    for entry in result.rows:
        assert (entry["id"] in [each["id"] for each in reader.listed]) == (not args.undo)


def releases(reader):
    return reader.run("model", "list", "--config", "vobert.toml").rows


def uses(worker, model):
    return f'vobert_model_info{{id="{model}"' in worker.get("/metrics")[1]


def model(reader, result):
    current = (result.rows or releases(reader))[0]
    origins = {"publish": "published", "retrain": "retrained", "rollback": "rolled back"}
    assert current["current"]
    assert current["origin"] == origins.get(result.args.action, current["origin"])
    for worker in reader.workers:
        until(lambda worker=worker: uses(worker, current["model"]))


def worker(reader, _):
    """It takes the current model and a share of the work. The very first one is then sent a failure."""
    bus, (*others, started) = reader.bus, reader.workers
    assert uses(started.ready(), releases(reader)[0]["model"])
    for each in (*others, started):
        each.until(lambda each=each: len(last_share(each)) == 4 // len(reader.workers))
    if not bus.sink.stored:
        started.until(lambda: started.metric("lines_scored_total") > 3900)
        bus.broker.produce(bus.topic, failing("web-2"))
        started.until(lambda: bus.sink.stored)


def last_share(worker):
    shares = re.findall(r'"role": "score", "partitions": \[(.*?)\]', worker.log)
    return shares[-1].split() if shares else []


CHECKS = {"scan": shows_the_failure, "tail": shows_the_failure, "feedback": entries, "mute": entries} | {
    check.__name__: check for check in (events, templates, train, evaluate, report, doctor, model, worker)
}
