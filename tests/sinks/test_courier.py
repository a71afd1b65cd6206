"""The promises that hold for every kind of sink."""

import asyncio
import logging
import random
import time
from email.utils import formatdate

import pytest
from structlog.testing import capture_logs

from tests.brokers import free_port
from tests.sinks.receivers import TOKEN, Webhook, alert, alerts, check, deliver, held, numbers
from vobert_model.errors import VobertError
from vobert_plugins.sinks import Courier, Misconfigured, Refused, Sink, SinkOptions, Unavailable


@pytest.fixture
def pauses(monkeypatch):
    """The pauses that were asked for. None is taken."""
    asked, sleep = [], asyncio.sleep

    async def note(seconds):
        asked.extend([seconds] if seconds else [])
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", note)
    return asked


class Moody(Sink):
    """Fails in every way that a sink may, and refuses the `bad` alerts for good."""

    def __init__(self, rng, bad):
        super().__init__(SinkOptions(kind="moody"))
        self.rng, self.bad, self.stored, self.batch_size = rng, bad, [], rng.choice([1, 3, 16, 500])

    async def send(self, batch):
        sent = [int(message.id) for message in batch]
        if self.rng.random() < 0.3:
            raise self.rng.choice([Unavailable("busy"), Misconfigured("locked"), KeyError(), TimeoutError()])
        if (len(sent) > 8 or self.bad.intersection(sent)) and self.rng.random() < 0.5:
            raise Refused("one of these")
        faults = {at: Refused("this one") for at, number in enumerate(sent) if number in self.bad}
        faults |= {at: Unavailable("later") for at in range(len(sent)) if self.rng.random() < 0.2}
        self.stored += [number for at, number in enumerate(sent) if at not in faults]
        return faults


@pytest.mark.parametrize("seed", range(30))
def test_each_alert_is_delivered_once_or_refused_whatever_the_sink_does(seed, pauses):
    rng = random.Random(seed)
    sink = Moody(rng, set(rng.sample(range(40), rng.randrange(5))))
    courier = Courier("moody", sink)
    refused = asyncio.run(courier.deliver(alerts(40)))
    assert set(refused) == sink.bad
    assert sorted(sink.stored + list(refused)) == list(range(40))
    assert (courier.delivered, courier.fault) == (len(sink.stored), "")


def test_pauses_double_up_to_a_limit(webhook, pauses):
    webhook.script = [(503, "")] * 10
    assert deliver(alerts(1), kind="webhook", url=webhook.url) == {}
    for pause, expected in zip(pauses, [0.25, 0.5, 1, 2, 4, 8, 16, 30, 30, 30], strict=True):
        assert 0.75 * expected <= pause <= expected


@pytest.mark.parametrize(
    ("header", "least", "most"),
    [
        (lambda: "7", 7, 7),
        (lambda: formatdate(time.time() + 200, usegmt=True), 100, 200),
        (lambda: "9" * 400, 900, 900),
        (lambda: "soon", 0.1, 0.25),
        (lambda: formatdate(0, usegmt=True), 0.1, 0.25),
    ],
)
def test_retry_after_is_obeyed(webhook, pauses, header, least, most):
    webhook.script = [(429, "", ("Retry-After", header()))]
    deliver(alerts(1), kind="webhook", url=webhook.url)
    assert least <= pauses[0] <= most
    assert numbers(webhook.stored) == [0]


def test_filters_on_risk_and_service(webhook):
    unnamed = {name: value for name, value in alert(4).items() if name != "service"}
    sent = [alert(0, risk=69), alert(1, risk=70), alert(2, service="pay-eu"), alert(3, service="db"), unnamed]
    assert deliver(sent, kind="webhook", url=webhook.url, min_risk=70, services=["checkout", "pay-*"]) == {}
    assert numbers(webhook.stored) == [1, 2]


def test_a_bracket_in_a_service_is_no_wildcard(webhook):
    sent = [alert(0, service="app[web.1]"), alert(1, service="appw")]
    deliver(sent, kind="webhook", url=webhook.url, services=["app[web.?]"])
    assert numbers(webhook.stored) == [0]


def test_refusals_are_logged(webhook):
    webhook.script = [(400, "invalid_payload")] * 2
    with capture_logs() as logs:
        deliver(alerts(3), kind="webhook", url=webhook.url)
    [entry] = logs
    assert (entry["log_level"], entry["alerts"]) == ("error", 2)
    assert "invalid_payload" in entry["reason"]


def test_what_is_no_alert_is_refused_and_blocks_nothing(webhook):
    refused = deliver([{"event": 7}, alert(1), {}], kind="webhook", url=webhook.url)
    assert (list(refused), numbers(webhook.stored)) == ([0, 2], [1])


def test_a_batch_stays_under_a_megabyte(webhook):
    deliver([alert(n, "x" * 50_000) for n in range(12)], kind="webhook", url=webhook.url, batch_size=100)
    assert max(len(request.body) for request in webhook.requests) < 1_000_000
    assert numbers(webhook.stored) == list(range(12))


@pytest.mark.parametrize("status", [400, 401, 404, 500])
@pytest.mark.parametrize(
    "table",
    [
        {"kind": "splunk", "token": TOKEN + "\n"},
        {"kind": "elasticsearch", "api_key": TOKEN},
        {"kind": "elasticsearch", "username": "vobert", "password": TOKEN},
        {"kind": "webhook", "headers": {"X-Key": TOKEN}},
        {"kind": "webhook", "url": f"http://HOST/hooks/{TOKEN}"},
        {"kind": "webhook", "url": f"http://HOST/?key={TOKEN}"},
        {"kind": "webhook", "url": f"http://vobert:{TOKEN}@HOST"},
    ],
)
def test_no_secret_is_told_even_if_the_receiver_echoes_it(webhook, caplog, table, status):
    caplog.set_level(logging.DEBUG)
    webhook.answer = lambda request: (status, f"{TOKEN} {request.path} {request.headers['Authorization']}")
    table = table | {
        "url": table.get("url", "http://HOST").replace("HOST", f"127.0.0.1:{webhook.server_port}")
    }
    with capture_logs() as logs:
        refuses = table["kind"] == "webhook" and status == 400
        told = deliver(alerts(1), **table)[0] if refuses else held(alerts(1), **table)
    assert f"answered {status} ***" in told
    everything = f"{told} {logs} {caplog.text}"
    assert TOKEN not in everything
    assert (webhook.requests[0].headers["Authorization"] or TOKEN).split()[-1] not in everything


@pytest.mark.parametrize(("kind", "scheme"), [("webhook", "http"), ("opensearch", "http"), ("syslog", "tcp")])
def test_an_absent_receiver_is_named(kind, scheme):
    origin = f"{scheme}://127.0.0.1:{free_port()}"
    assert f"cannot reach {origin};" in held(alerts(1), kind=kind, url=f"{origin}/{TOKEN}")
    with pytest.raises(VobertError, match="check url"):
        check(kind=kind, url=origin)


def test_certificates_are_verified(pki):
    with Webhook(pki.context) as server:
        table = {"kind": "webhook", "url": server.url}
        assert "set ca_file" in held(alerts(1), **table, server_name="siem.test")
        assert "mismatch" in held(alerts(1), **table, ca_file=pki.ca)
        assert not server.requests
        deliver(alerts(1), **table, ca_file=pki.ca, server_name="siem.test")
        assert numbers(server.stored) == [0]
