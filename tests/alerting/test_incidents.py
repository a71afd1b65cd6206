"""Folding repeats, and the causes that are no news."""

import random

import pytest

from tests.alerting.streams import MONDAY, alerter, counts, finding, learn, restarted
from vobert_model.alerting import memory
from vobert_model.events import HOUR
from vobert_model.owners import is_pod


def told(findings, stage=None):
    """Each alert's reason, count and whether it is an update."""
    stage = stage or alerter()
    alerts = [alert for each in findings for alert in stage.process([each], 0)] + stage.flush()
    return [(a["event"]["reason"], *map(a["vobert"]["incident"].get, ("count", "update"))) for a in alerts]


def test_one_fault_on_ten_hosts_is_one_incident_whose_updates_carry_the_count():
    stage = alerter()
    findings = [finding(n / 10, "disk failed", host=f"web-{host}") for n in range(200) for host in range(10)]
    alerts = stage.process(findings, 0) + stage.process([], 0, front=MONDAY + HOUR)
    incidents = [alert["vobert"]["incident"] for alert in alerts]
    assert [(each["count"], each["update"]) for each in incidents] == [
        (n, n > 1) for n in (1, 8, 64, 512, 2000)
    ]
    assert len({each["id"] for each in incidents}) == 1
    assert len(incidents[-1]["entities"]) == 10
    assert len({alert["event"]["id"] for alert in alerts}) == 5


def test_a_new_cause_is_not_hidden_by_an_old_one():
    findings = [
        finding(0, "old"),
        finding(1, "old"),
        finding(2, "old", "new"),
        finding(3, "old", signal="counts"),
    ]
    assert told(findings) == [("old", 1, False), ("new", 1, False), ("old", 1, False)]


def test_a_fault_that_names_someone_else_each_time_soon_folds_but_hides_no_other_outcome():
    names = [first + second + "ix" for first in "bdfklmnp" for second in "aeiou"]
    findings = [finding(n, f"mailbox of {name} is locked") for n, name in enumerate(names)]
    stage = alerter()
    before = told(findings[:20], stage)
    after = told([*findings[20:], finding(40, "mailbox of baix is corrupted")], restarted(stage))
    opened = [reason.split()[2:] for reason, _, update in before + after if not update]
    assert opened == [*([name, "is", "locked"] for name in names[:6]), ["baix", "is", "corrupted"]]


def test_failures_that_differ_in_a_word_but_come_slowly_are_each_told():
    parts = ["avatar", "newsletter", "telemetry", "thumbnail", "sitemap", "favicon", "database", "payment"]
    assert len(told([finding(30 * n, f"{part} connection failed") for n, part in enumerate(parts)])) == 8


def test_services_are_tied_only_when_hit_at_once():
    lasting = [finding(minute, "down") for minute in (0, 50, 100)]
    others = [finding(10, "down", service="api"), finding(101, "down", service="db")]
    assert told(sorted(lasting + others, key=lambda each: each["@timestamp"])) == [("down", 1, False)] * 2


def test_an_incident_outlives_its_pods_but_another_machine_hours_later_is_news():
    pods = [finding(200 * n, "down", host=f"web-7d9f8b6c5-x2k4{letter}") for n, letter in enumerate("bcd")]
    assert len(told(pods)) == 1
    assert len(told([finding(200 * n, "down", host=f"web-{n}") for n in range(3)])) == 3


def test_a_cause_that_is_back_after_hours_is_told_again_but_not_one_that_keeps_its_rhythm():
    assert told([finding(minute, "down") for minute in (0, 5, 600, 605)]) == [
        ("down", 1, False),
        ("down", 3, True),
    ]
    assert told([finding(360 * n, "down") for n in range(7)]) == [("down", 1, False), ("down", 2, True)]


def test_a_cause_that_returns_after_a_quiet_day_or_much_graver_is_told_again():
    graver = finding(1601, "down")
    graver["event"]["risk_score_norm"] = 95
    findings = [finding(0, "down"), finding(100, "down"), finding(1600, "down"), graver]
    assert told(findings) == [("down", 1, False), ("down", 1, False), ("down", 2, True)]


def test_an_early_alert_stands_for_its_window():
    early = finding(0, "down", early=True)
    assert told([early, early, *(finding(n, "down") for n in range(8))]) == [
        ("down", 1, False),
        ("down", 8, True),
    ]


def test_a_window_that_is_at_hand_speaks_before_its_early_line():
    window = finding(1, "down")
    (alert,) = alerter().process([finding(0, "down", early=True), window], 0)
    assert alert["event"]["id"] == window["event"]["id"]


def test_lines_that_name_no_entity_get_a_message_of_the_reason_alone():
    assert [alert["message"] for alert in alerter().process([finding(0, "down", entity="")], 0)] == ["down"]


def test_the_steps_beside_a_failure_are_its_side_effect_and_those_far_from_it_are_not():
    def window(minute, position):
        failure, order = finding(minute, "down"), finding(minute, "step", signal="sequence")["vobert"]
        failure["vobert"]["causes"] += order["causes"]
        failure["vobert"]["lines"].append(order["lines"][0] | {"position": position})
        return failure

    assert told([finding(0, "down"), window(1, 11)]) == [("down", 1, False)]
    assert told([finding(0, "down"), window(1, 40)]) == [("down", 1, False), ("step", 1, False)]


def test_a_restart_is_no_incident_unless_it_fails_or_loops():
    start = "Starting server version <*>", "warming cache"
    assert told([finding(0, *start, failure=False), finding(900, "warming cache", failure=False)]) == []
    assert told([finding(0, "cannot start up: no space")]) != []
    assert told([finding(0, *[start[0]] * 5, signal="counts")]) != []


@pytest.mark.parametrize("step", ["starting upload <*>", "job <*> started on worker <*>", "ungraceful exit"])
def test_a_step_that_only_sounds_like_a_restart_excuses_nothing(step):
    assert told([finding(0, step, signal="sequence")]) != []


def test_a_line_that_a_service_writes_all_the_time_is_no_restart():
    step, rare = "worker started job <*>", "listening on <*>"
    knowledge = learn(counts(lambda _: {("web", "web-1", step): 9, ("web", "web-1", rare): 0.1}, 0, 2))
    findings = [finding(200, template, signal="sequence") for template in (rare, step)]
    assert told(findings, alerter(knowledge)) == [(step, 1, False)]


def test_a_new_service_alerts_only_with_failures_for_a_day():
    stage = alerter(learn(counts(lambda _: {("web", "web-1", "hi"): 9}, 0, 1)))
    stage.count(counts(lambda _: {("new", "web-1", "hi"): 9}, 0, 1))
    findings = [
        finding(minute, template, service="new", failure=template == "down")
        for minute, template in [(600, "hello"), (601, "down"), (1500, "hello"), (1501, "stranger")]
    ]
    assert told([*findings, finding(1502, "hello", failure=False)], stage) == [
        (reason, 1, False) for reason in ("down", "stranger", "hello")
    ]


def test_restarts_and_replays_change_no_alert_and_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(memory, "MAX_REMEMBERED", 100)
    chance, whole, stage = random.Random(0), alerter(), alerter()
    for minute in range(0, 2000, 40):
        batch = [
            finding(minute + n / 9, f"fault {int(chance.paretovariate(0.7))}", service=chance.choice("abc"))
            for n in range(20)
        ]
        assert stage.process(batch, 0) == whole.process(batch, 0)
        stage = restarted(stage)
        assert stage.process(batch, 0) == []
    assert max(map(len, [*stage.save()["incidents"], stage.save()["seen"]])) == 100


@pytest.mark.parametrize(
    "host",
    ["web-7d9f8b6c5-x2k4b", "web-7d9f8b6c5-24567", "backup-29011740-kx7zp", "agent-x2k4b", "4f2a9c81d07e"],
)
def test_a_generated_name_is_a_pod(host):
    assert is_pod(host)


@pytest.mark.parametrize(
    "host",
    [
        "web-00001",
        "web-24567",
        "db-mstr1",
        "web-srv24",
        "node20240101",
        "db-prod01-east1",
        "srv-100234-east1",
    ],
)
def test_a_machine_with_a_number_is_no_pod(host):
    assert not is_pod(host)
