"""The cause given for a failed connection comes from what failed, and never from the broker's name."""

import logging

import pytest
from kafka import errors

from vobert_model.errors import VobertError
from vobert_workers.kafka.bus import clients
from vobert_workers.pipeline.config import load_config


@pytest.mark.parametrize(
    ("complaint", "cause"),
    [
        ("[Errno 111] Connection refused", "no broker answers"),
        (
            "[SSL: TLSV13_ALERT_CERTIFICATE_REQUIRED] tlsv13 alert certificate required",
            "handshake was refused",
        ),
    ],
)
def test_a_broker_named_for_alerts_is_not_taken_for_a_tls_alert(monkeypatch, complaint, cause):
    def failing(**options):
        logging.getLogger("kafka").error("<host=alerts.example:9092>: %s", complaint)
        raise errors.KafkaTimeoutError

    monkeypatch.setattr(clients, "KafkaAdminClient", failing)
    with pytest.raises(VobertError, match=cause):
        clients.Cluster(load_config().kafka)
