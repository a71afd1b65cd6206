"""Floods, droughts and silence, from made-up counts. Hours are counted from a Monday."""

import math

import numpy as np
import pytest

from tests.alerting.streams import MONDAY, alerter, counts, learn, restarted, watch
from vobert_model.alerting import history
from vobert_model.alerting.counts import Counts
from vobert_model.alerting.rates import series
from vobert_model.events import HOUR, MINUTE

POD = "api-7d9f8b6c5-x2k4p"


def shop(hour):
    load = 0.6 - 0.4 * math.cos(hour * math.pi / 12)
    rates = {("web", host, line): 100 * load for host in ("web-1", "web-2") for line in ("got", "sent")}
    rates |= {("api", host, "called"): 100 * load for host in (POD, "api-7d9f8b6c5-bbbbb")}
    rates |= {("db", "db-1", "wrote"): 200 * load, ("db", "db-1", "alive"): 12, ("db", "db-1", "rare"): 0.01}
    return rates | {("office", "pc", "typed"): 50 * (8 <= hour % 24 < 18)}


def changed(factor, *words, hours=(36, 37), rates=shop):
    """During `hours`, what has all of these `words` in its name writes `factor` times as much."""
    return lambda hour: {
        name: rate * factor if hours[0] <= hour < hours[1] and set(words) <= set(name) else rate
        for name, rate in rates(hour).items()
    }


@pytest.fixture(scope="module")
def monday():
    return learn(counts(shop, 0, 24))


@pytest.mark.parametrize(
    ("factor", "words", "message"),
    [
        (10, ["sent"], 'web: flood: {seen:,} of "sent"'),
        (5000, ["rare"], 'db-1/db: flood: {seen:,} of "rare"'),
        (10, ["web-2"], "web-2/web: flood: {seen:,} lines"),
        (10, ["web"], "web: flood: {seen:,} lines"),
        (10, [], "all logs: flood: {seen:,} lines"),
        (0, ["alive"], 'db-1/db: silence: 0 of "alive"'),
        (0, ["web-2"], "web-2/web: silence: 0 lines"),
        (0, ["api"], "api: silence: 0 lines"),
        (0, [], "all logs: silence: 0 lines"),
        (0.1, ["web"], "web: drought: {seen:,} lines"),
        (0.1, [], "all logs: drought: {seen:,} lines"),
    ],
)
def test_a_departure_is_one_alert_that_names_what_changed_with_both_counts(monday, factor, words, message):
    (alert,) = watch(alerter(monday), changed(factor, *words), 33, 39)
    rate = alert["vobert"]["rate"]
    assert alert["message"].startswith(message.format(**rate))
    assert f"about {rate['expected']:,} were expected" in alert["message"]
    assert alert["vobert"]["line_count"] == 0
    assert "2026-03-03T12:00" < alert["event"]["end"] <= "2026-03-03T12:10:00Z"
    if factor < 5000:
        assert rate["seen"] == pytest.approx(factor * rate["expected"], rel=0.25)


def test_the_first_quiet_weekend_is_learned_and_the_second_is_judged(monday):
    def week(hour):
        weekend = hour % 168 >= 120
        return {
            name: rate * (0.05 * (name[0] != "office") if weekend else 1) for name, rate in shop(hour).items()
        }

    stage = alerter(monday)
    assert watch(stage, week, 110, 175) == []
    assert watch(stage, week, 288, 298) == []
    (alert,) = watch(stage, changed(20, "db", hours=(300, 301), rates=week), 298, 302)
    assert "db: flood" in alert["message"]


def test_a_service_that_vanishes_on_the_first_weekend_is_still_missed(monday):
    (alert,) = watch(alerter(monday), changed(0, "api", hours=(132, 140)), 128, 134)
    assert alert["message"].startswith("api: silence")


def test_an_hour_of_history_is_enough_for_what_is_abrupt_and_does_not_take_the_morning_for_a_flood():
    night = learn(counts(shop, 0, 1))
    assert watch(alerter(night), shop, 1, 24) == []
    for factor in (0, 20):
        (alert,) = watch(alerter(night), changed(factor, "web", hours=(12, 13)), 1, 14)
        assert alert["vobert"]["entity"] == "web"


def renamed(old, new):
    return lambda hour: {
        tuple(new if part == old and hour > 36 else part for part in name): rate
        for name, rate in shop(hour).items()
    }


@pytest.mark.parametrize(
    "rates",
    [
        pytest.param(changed(0, POD, hours=(36, 99)), id="a pod ends"),
        pytest.param(renamed("web-2", "web-3"), id="a host is replaced"),
        pytest.param(renamed("sent", "delivered"), id="a line is reworded"),
        pytest.param(changed(0, "office"), id="what is not steady pauses"),
        pytest.param(changed(0, "db", hours=(0, 99)), id="a service is no part of this input"),
        pytest.param(
            lambda hour: shop(hour) | {("new", "n", "hi"): 9000 * (hour > 35)}, id="a large new service"
        ),
    ],
)
def test_what_is_no_incident(monday, rates):
    assert watch(alerter(monday), rates, 33, 39 + 26 * (len(rates(0)) > len(shop(0)))) == []


def test_a_rate_that_training_only_glimpsed_is_not_taken_for_none():
    rates = changed(0, "sent", hours=(0, 1.9))
    assert watch(alerter(learn(counts(rates, 0, 2))), rates, 2, 3) == []


def test_a_new_service_is_watched_after_a_day(monday):
    def rates(hour):
        return shop(hour) | {("new", "n", "hi"): 100 * (not 30 < hour < 30.2 and hour < 52)}

    (alert,) = watch(alerter(monday), rates, 24, 54)
    assert (alert["vobert"]["entity"], alert["event"]["start"]) == ("n/new", "2026-03-04T04:00:00Z")


def test_a_shippers_backlog_is_no_flood_and_a_slow_clock_no_silence(monday):
    stage = alerter(monday)
    assert watch(stage, shop, 33, 36) == []
    for step in np.arange(36, 39, 1 / 12):
        timely, late = (
            counts(changed(0, "db", hours=(0, 99)), step, step + 1 / 12),
            counts(shop, step - 2, step - 1),
        )
        both = Counts.concat([timely, late[late.service.lookup("db".__eq__, bool)]])
        stage.count(both)
        assert stage.process([], 0, MONDAY + round((step + 0.11) * HOUR)) == []


def test_a_drought_of_everything_does_not_hide_the_next_days_silence(monday):
    rates = changed(0, "web-2", hours=(60, 61), rates=changed(0.05))
    assert [alert["vobert"]["entity"] for alert in watch(alerter(monday), rates, 33, 62)] == [
        "all logs",
        "web-2/web",
    ]


def test_a_lasting_change_is_one_incident_and_then_the_new_normal(monday):
    stage, rates = alerter(monday), changed(10, "sent", hours=(36, 999))
    assert len(watch(stage, rates, 33, 80)) == 1
    (alert,) = watch(stage, changed(10, "sent", hours=(84, 85), rates=rates), 80, 86)
    assert alert["vobert"]["rate"]["seen"] < 15 * alert["vobert"]["rate"]["expected"]


def test_bursty_series_raise_their_own_margin_to_keep_under_the_ceiling():
    random = np.random.default_rng(0)
    bursts = random.pareto(1.2, (8 * 288, 300)) * (random.random((8 * 288, 300)) < 0.02) * 20

    def rates(hour):
        now = bursts[round(hour * 60) // 5] * (round(hour * 60) % 5 == 0)
        return {(f"s{n % 20}", "h", f"t{n}"): now[n] for n in np.flatnonzero(now)}

    assert len(watch(alerter(learn(counts(rates, 0, 24))), rates, 24, 192)) <= 7 * 3


def test_a_live_stream_with_restarts_and_new_models_gives_the_alerts_of_one_backlog(monday):
    table = counts(changed(9, "sent", hours=(37.2, 37.5), rates=changed(0, "api", hours=(35.1, 38))), 33, 39)
    backlog, live, alerts = alerter(monday), alerter(monday), []
    backlog.count(table)
    for start in range(MONDAY + 33 * HOUR, MONDAY + 39 * HOUR, 4 * MINUTE):
        live.count(table.between(start, start + 4 * MINUTE))
        alerts += live.process([], 0, start + 4 * MINUTE)
        live = restarted(live, learn())
    assert alerts == backlog.process([], 0, MONDAY + 39 * HOUR) + backlog.flush()
    assert [alert["vobert"]["incident"]["count"] for alert in alerts] == [1, 2, 16, 1, 35]


def test_history_in_any_order_teaches_the_same(monday):
    day = counts(shop, 0, 24)
    order = np.random.default_rng(0).permutation(len(day))
    learned = learn(*(day[part] for part in np.array_split(order, 5))).learned["rates"]
    assert sorted(learned.names) == sorted(monday.learned["rates"].names)
    assert np.array_equal(np.sort(learned.memory), np.sort(monday.learned["rates"].memory))


def test_endless_new_lines_fill_no_more_than_the_limits_and_are_a_flood(monday, monkeypatch):
    def rates(hour):
        return shop(hour) | {("web", "web-1", f"unique {hour} {n}"): 200 for n in range(50 * (hour > 36))}

    monkeypatch.setattr(series, "MAX_SERIES", 500)
    stage = alerter(monday)
    (alert,) = watch(stage, rates, 35, 38)
    assert "web: flood" in alert["message"]
    assert len(stage.save()["rates"][0]) == 500

    monkeypatch.setattr(history, "_MAX_TEXT", 99_000)
    bounded, table = history.History(2000), counts(rates, 35, 38)
    bounded.add(table)
    assert len(bounded.counts()) <= 2000
    assert len(bounded.counts().template.values) < 1000
    assert bounded.counts().count.sum() == table.count.sum()
