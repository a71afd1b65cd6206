"""`vobert feedback` and `vobert mute` on a model directory, and `scan` on a pipe."""

import json
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests import samples
from tests.alerting.streams import MONDAY, alerter, finding
from vobert_model.alerting.feedback import Entry, Feedback, Judged, confirmed_in
from vobert_model.events import HOUR
from vobert_model.templates import Catalog, key_of
from vobert_workers.pipeline.config import load_config
from vobert_workers.pipeline.feedback import FolderStore, standing
from vobert_workers.pipeline.parse import Parser
from vobert_workers.pipeline.scan import windows_of

OTHER = "fan tray reports power supply failure"
NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


@pytest.fixture
def vobert(beside_model):
    samples.write(Path("probe.jsonl"), samples.probe())
    return lambda *arguments: beside_model(*arguments, "--model", "model")


def entry(kind, **fields):
    return Entry(version=1, id="id", kind=kind, who="me", **{"since": NOON} | fields)


def test_benign_stops_that_cause_and_no_other_until_it_is_undone(vobert):
    samples.write(Path("alerts.jsonl"), vobert("scan", "probe.jsonl"))
    (verdict,) = vobert("feedback", "alerts.jsonl", "--benign", "--who", "kim", "--why", "no battery fitted")
    assert (verdict["who"], verdict["why"]) == ("kim", "no battery fitted")
    assert vobert("feedback", "--list") == [verdict]

    later = samples.base(400)
    later[42]["message"], later[171]["message"], later[300]["message"] = samples.ODD, samples.ODD, OTHER
    samples.write(Path("later.jsonl"), later)
    assert [alert["event"]["reason"].endswith(OTHER) for alert in vobert("scan", "later.jsonl")] == [True]
    assert sum(window["vobert"]["anomalous"] for window in vobert("scan", "later.jsonl", "--all")) == 3

    vobert("feedback", "--undo", verdict["id"])
    assert vobert("feedback", "--list") == []
    assert len(vobert("scan", "later.jsonl")) == 2


def test_an_id_is_enough_and_a_confirmed_window_is_known_in_another_reading(vobert):
    (alert,) = vobert("scan", "probe.jsonl")
    vobert("feedback", alert["event"]["id"], "--benign")
    assert vobert("scan", "probe.jsonl") == []
    vobert("feedback", alert["vobert"]["incident"]["id"], "--confirmed")
    assert vobert("scan", "probe.jsonl") == [alert]

    log = samples.write(Path("more.jsonl"), samples.probe()[50:] + samples.base(200, "web-2"))
    entries, config = FolderStore(Path("model")).entries(), load_config()
    kept = [w[~confirmed_in(entries, w)] for w in windows_of([log], Parser(config, Catalog()), config)]
    assert sum(len(windows.lines) for windows in kept) == 350 - 128
    assert not any(samples.ODD in windows.lines.text for windows in kept)
    vobert("feedback", "--undo", alert["vobert"]["incident"]["id"])
    assert vobert("feedback", "--list") == []


@pytest.mark.parametrize(
    "scope", [("--entity", "web-*"), ("--template", samples.ODD), ("--template", key_of(samples.ODD))]
)
def test_a_mute_holds_back_what_it_names(vobert, scope):
    vobert("mute", "--service", "other", "--for", "1h")
    assert len(vobert("scan", "probe.jsonl")) == 1
    (mute,) = vobert("mute", *scope, "--for", "1h")
    assert vobert("scan", "probe.jsonl") == []
    vobert("mute", "--undo", mute["id"])
    assert [mute["service"] for mute in vobert("mute", "--list")] == ["other"]


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("mute --for 1h", "--service"),
        ("mute --service web", "--for 30m"),
        ("mute --service web --for soon", '"5m"'),
        ("mute --service web --for 1h --from 22:00", "zone"),
        ("mute --undo 1234", "--list"),
        ("feedback --benign", "name the alerts"),
        ("feedback probe.jsonl --benign", "probe.jsonl:1 is not an alert"),
        ("feedback 0123456789abcdef --benign", "give a file"),
    ],
)
def test_a_mistake_gets_one_line_with_the_remedy(vobert, arguments, remedy):
    (line,) = vobert(*arguments.split()).splitlines()
    assert remedy in line


def test_what_is_muted_is_counted_and_alerts_if_it_outlasts_the_mute():
    stage = alerter()
    stage.heed([entry("mute", service="web", until=NOON + timedelta(hours=1))])
    assert stage.process([finding(720 + n, "down") for n in range(60)], now=MONDAY + 99 * HOUR) == []
    (alert,) = stage.process([finding(781, "down")], now=MONDAY + 99 * HOUR)
    assert (alert["vobert"]["incident"]["count"], alert["vobert"]["incident"]["update"]) == (61, False)
    assert stage.withheld == {"muted": 60}


def test_brackets_in_a_muted_name_are_plain_text():
    stage = alerter()
    stage.heed([entry("mute", service="sshd[1*]")])
    alerts = stage.process([finding(0, name, service=name) for name in ("sshd[12]", "sshd1")], now=0)
    assert [alert["service"]["name"] for alert in alerts] == ["sshd1"]


@pytest.mark.parametrize(("kind", "updates"), [("benign", 0), ("mute", 0), ("confirmed", 1)])
def test_a_verdict_or_a_mute_stops_the_update_that_a_burst_has_yet_to_bring(kind, updates):
    stage = alerter()
    (alert,) = stage.process([finding(minute, "down") for minute in range(6)], now=0)
    stage.heed([entry(kind, alert=Judged.of(alert))])
    assert len(stage.flush()) == updates


def test_a_successors_folder_takes_up_the_entries_once(tmp_path):
    (tmp_path / "next").mkdir()
    earlier, later = FolderStore(tmp_path), FolderStore(tmp_path / "next")
    earlier.add([entry("mute", service="web")])
    for store in (later, later, earlier):
        store.inherit(earlier)
    assert later.path.read_bytes() == earlier.path.read_bytes()
    assert later.entries() == [entry("mute", service="web")]


@pytest.mark.parametrize("correction", ["confirmed", "undone"])
def test_of_two_verdicts_in_two_stores_the_newer_stands(tmp_path, correction):
    (tmp_path / "next").mkdir()
    one, other = FolderStore(tmp_path), FolderStore(tmp_path / "next")
    first = entry("benign")
    one.add([first])
    other.inherit(one)
    one.add([second := replace(first, kind=correction, since=first.since + timedelta(hours=1))])
    expected = [second] * (correction != "undone")
    assert standing(one.latest(), other.latest()) == standing(other.latest(), one.latest()) == expected
    assert (one.inherit(other), other.inherit(one)) == (0, len(expected))
    assert one.entries() == other.entries() == expected


def test_a_verdict_has_a_scope_and_a_term_and_outlives_a_change_of_templates():
    judged = Judged.of(finding(0, "disk sda failed"))

    def is_benign(verdict, *args, **fields):
        document = finding(*args, **fields)
        feedback = Feedback([verdict], lambda template: template.replace("sda", "<*>"))
        return feedback.is_benign(document, document["vobert"]["causes"][0], now=0)

    own, brief = entry("benign", alert=judged), entry("benign", alert=judged, until=NOON + timedelta(hours=1))
    assert is_benign(own, 9999, "disk <*> failed", host="web-9")
    assert not is_benign(own, 0, "disk sda failed", signal="flood")
    assert not is_benign(own, 0, "disk sda failed", service="db")
    assert is_benign(entry("benign", alert=judged, everywhere=True), 0, "disk sda failed", service="db")
    assert [is_benign(brief, minute, "disk sda failed") for minute in (750, 800)] == [True, False]


def test_a_verdict_on_a_new_cause_leaves_the_old_one_beside_it_alone():
    _, alert = alerter().process([finding(0, "old"), finding(1, "old", "new")], now=0)
    assert [cause.template for cause in Judged.of(alert).causes] == ["new"]


def test_the_first_format_opens_and_a_later_one_is_refused(vobert):
    shutil.copy(Path(__file__).with_name("feedback-1.jsonl"), "model/feedback.jsonl")
    assert [each["kind"] for each in vobert("feedback", "--list")] == ["benign", "confirmed"]
    assert [each["service"] for each in vobert("mute", "--list")] == ["checkout"]
    assert vobert("scan", "probe.jsonl") == []
    Path("model/feedback.jsonl").write_text('{"version": 2}')
    assert "a later vobert" in vobert("feedback", "--list")


@pytest.mark.timeout(90)
def test_a_failure_in_an_open_pipe_is_alerted_at_once_and_only_once(base_model):
    command = [samples.VOBERT, "scan", "-", "--model", base_model]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print(*map(json.dumps, samples.probe()[:105]), sep="\n", file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["vobert"]["lines"][0]["source"] == "-:101"
        assert process.communicate()[0] == ""
