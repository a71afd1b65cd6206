"""Profiles in the alert stage, on counts."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.alerting import streams
from tests.profiles.offices import Office, at, on_hosts, word
from vobert_model.alerting.counts import Counts
from vobert_model.alerting.feedback import Entry, Judged
from vobert_model.alerting.findings import span_of
from vobert_model.alerting.profiles import evidence, hours
from vobert_model.columns import Coded
from vobert_model.events import HOUR, MINUTE

OFFICE = Office(accounts=60, roles=4, days=0.5)
CHANGE = [(0, 13, 1)]


@pytest.fixture(scope="module")
def knowledge():
    return streams.learn(OFFICE.counts(0, 12))


def alerts_of(stage, *tables, until=18):
    stage.count(Counts.concat(tables))
    alerts = stage.process([], 0, at(until) + MINUTE)
    return [alert for alert in alerts if "profile" in alert["vobert"]["signals"]]


def entities(knowledge, *tables, verdicts=()):
    stage = streams.alerter(knowledge)
    stage.heed(verdicts)
    return [alert["vobert"]["entity"] for alert in alerts_of(stage, *tables)]


def renamed(counts, column, rename):
    names = getattr(counts, column)
    return replace(counts, **{column: Coded.merging(names.codes, list(map(rename, names.values)))})


@pytest.mark.parametrize(
    "office",
    [
        Office(rate=6, office_hours=True, days=2),
        Office(step=4, common=0.8, rate=60),
        Office(roles=10, stray=0.05, burst=3),
    ],
    ids=["quiet", "overlapping", "noisy"],
)
def test_nine_in_ten_that_take_another_role_are_found_within_two_hours(office):
    start = 24 * office.days
    changes = office.changes(start)
    stage = streams.alerter(streams.learn(office.counts(0, start)))
    alerts = alerts_of(stage, office.counts(start, start + 24, changes), until=start + 24)
    first = {alert["vobert"]["entity"]: span_of(alert)[1] for alert in reversed(alerts)}
    delays = [first.pop(word(account), 0) - at(hour) for account, hour, _ in changes]
    assert sum(0 < delay <= 2 * HOUR for delay in delays) >= 9
    assert len(first) <= 1


def test_an_alert_says_who_did_what_and_when(knowledge):
    (alert,) = alerts_of(streams.alerter(knowledge), OFFICE.counts(12, 18, CHANGE))
    details = alert["vobert"]
    assert details["entity"] == alert["user"]["name"] == word(0)
    assert at(13) <= span_of(alert)[0] < span_of(alert)[1] <= at(14)
    assert details["signals"]["profile"] <= 0.001
    tools = {word(9000 + tool) for tool in range(13, 21)}
    assert {action.partition(":")[0] for action in details["actions"]} <= tools
    clusters, like = details["profile"]["clusters"], details["profile"]["like"]
    assert [cluster["actors"] for cluster in clusters] == [15] * 4
    assert clusters[like]["name"].partition(":")[0] in tools


def test_a_second_role_beside_the_first_is_found(knowledge):
    assert entities(knowledge, OFFICE.counts(12, 18, CHANGE, part=0.25)) == [word(0)]


def test_one_burst_of_one_foreign_action_is_not_enough(knowledge):
    later = OFFICE.counts(12, 18)
    burst = replace(later[later.user.codes == 1][:1], user=Coded.of([word(0)]), count=np.array([5000]))
    assert entities(knowledge, later, replace(burst, service=Coded.of([word(9013)]))) == []


def test_a_role_that_an_actor_has_had_before_is_its_own():
    knowledge = streams.learn(OFFICE.counts(0, 3, [(0, 1, 1)]), OFFICE.counts(3, 24))
    alerts = alerts_of(streams.alerter(knowledge), OFFICE.counts(24, 28, [(0, 25, 1), (4, 25, 1)]), until=28)
    assert [alert["vobert"]["entity"] for alert in alerts] == [word(4)]


def test_what_all_its_peers_take_up_too_is_no_departure(knowledge):
    busy = replace(OFFICE, rate=100)
    assert entities(knowledge, busy.counts(12, 18, [(n, 13, 1) for n in range(0, 60, 4)])) == []


def test_when_hundreds_depart_alerts_do_not_grow_with_their_number(knowledge):
    changes = [(account, 13.5, (account + 1) % 4) for account in range(60, 260)]
    later = replace(OFFICE, accounts=600).counts(12, 16, changes, part=0.3)
    assert 15 < len(entities(knowledge, later)) < 80


def test_new_actors_are_judged_by_their_peers(knowledge):
    strangers = replace(OFFICE, accounts=100).counts(12, 18, [(0, 15, 1)])
    assert entities(knowledge, renamed(strangers, "user", "new {}".format)) == [f"new {word(0)}"]


def test_a_reworded_release_raises_nothing(knowledge):
    later = OFFICE.counts(12, 18)
    reworded = (later.service.codes >= 5) & (later.service.codes % 2 == 0)
    assert entities(knowledge, replace(later, template=Coded(reworded * 1, ["process started", "ran"]))) == []


def test_hosts_are_actors_but_pods_and_the_placing_of_services_are_not():
    def fleet(*hours, service=lambda host: "ids"):
        counts = on_hosts(OFFICE.counts(*hours))
        counts = renamed(counts, "host", lambda host: "web-7d9f6b5c4-x2k9p" if host == word(4) else host)
        return replace(counts, service=Coded.of(list(map(service, counts.host.tolist()))))

    later = fleet(12, 18, [*CHANGE, (4, 13, 1)])
    assert entities(streams.learn(fleet(0, 12)), later) == [f"{word(0)}/ids"]

    few = [counts[counts.host.codes < 8] for counts in (fleet(0, 12), later)]
    assert entities(streams.learn(few[0]), few[1]) == []

    def nodes(counts):
        return replace(counts, host=counts.user, user=Coded.repeat("", len(counts)))

    assert entities(streams.learn(nodes(OFFICE.counts(0, 12))), nodes(OFFICE.counts(12, 18, CHANGE))) == []


def test_a_live_stream_with_restarts_gives_the_alerts_of_a_file(knowledge):
    later = replace(OFFICE, accounts=64).counts(12, 16, [*CHANGE, (61, 14.5, 2)])
    stage, alerts = streams.alerter(knowledge), []
    for hour in np.arange(12, 16, 1 / 6):
        stage = streams.restarted(stage, knowledge)
        alerts += alerts_of(stage, later.between(at(hour), at(hour + 1 / 6)), until=hour + 1 / 6)
    assert len(alerts) == 2
    assert alerts == alerts_of(streams.alerter(knowledge), later, until=16)

    successor = streams.restarted(stage, streams.learn(replace(OFFICE, roles=3, seed=1).counts(0, 6)))
    assert alerts_of(successor, replace(OFFICE, roles=3, seed=1).counts(16, 18)) == []


def test_verdicts_teach_which_actions_matter_for_that_actor_alone(knowledge):
    (alert,) = alerts_of(streams.alerter(knowledge), OFFICE.counts(12, 18, CHANGE))

    def verdict(kind):  # without its cause, which would silence the very same alert by itself
        judged = Judged(id="a", entity=word(0), causes=[], actions=Judged.of(alert).actions[:2])
        return [Entry(version=1, id="v", kind=kind, who="me", since=datetime.now(UTC), alert=judged)]

    both = OFFICE.counts(12, 18, [*CHANGE, (4, 13, 1)])
    assert entities(knowledge, both, verdicts=verdict("benign")) == [word(4)]
    assert entities(knowledge, OFFICE.counts(12, 18, [(0, 13, 2)]), verdicts=verdict("benign")) == [word(0)]

    later = OFFICE.counts(12, 18)
    tools = Coded.of([action.partition(":")[0] for action in alert["vobert"]["actions"][:2]])
    faint = replace(later[later.user.codes == 0][20:22], service=tools)
    assert entities(knowledge, later, faint) == []
    assert entities(knowledge, later, faint, verdicts=verdict("confirmed")) == [word(0)]


def test_a_flood_of_passing_actors_is_bounded_and_hides_no_known_one(monkeypatch):
    monkeypatch.setattr(hours, "MAX_ACTORS", 50)
    monkeypatch.setattr(evidence, "MAX_FOLLOWED", 100)
    knowledge, later = streams.learn(OFFICE.counts(0, 12)), OFFICE.counts(12, 18)
    passing = replace(later, user=Coded.of([f"guest {n}" for n in range(len(later))]))
    known, stage = knowledge.learned["profiles"].habits.actors, streams.alerter(knowledge)
    account = next(n for n in range(60) if (word(n), "", "") in known)
    alerts = alerts_of(stage, OFFICE.counts(12, 18, [(account, 15, (account + 1) % 4)]), passing)
    assert [alert["vobert"]["entity"] for alert in alerts] == [word(account)]
    assert (len(known), len(stage.save()["profiles"][1][0])) == (50, 50)


@pytest.mark.parametrize("seed", range(12))
def test_any_small_history_can_be_learned_and_watched(seed):
    random = np.random.default_rng(seed)

    def scraps(start):
        rows = random.choice([8, 40, 900])
        names = (
            Coded(random.integers(size, size=rows), ["", *map(word, range(size))][size == 1 :])
            for size in random.choice([1, 2, 7], 4).tolist()
        )
        return Counts(
            at(start) + np.sort(random.integers(360, size=rows)) * MINUTE, *names, np.ones(rows, int)
        )

    for alert in alerts_of(streams.alerter(streams.learn(scraps(6))), scraps(12)):
        assert alert["vobert"]["actions"]
