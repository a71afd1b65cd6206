"""TLS, logins and rights, against a broker that insists on them."""

import re

import pytest
import trustme
from confluent_kafka.admin import (
    AclBinding,
    AdminClient,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from cryptography.hazmat.primitives import serialization

from tests import samples
from tests.brokers import Kafka, free_port, needs_kafka, until
from tests.kafka.rig import Rig
from tests.kafka.test_manual import MANUAL
from vobert_model.errors import VobertError
from vobert_workers.kafka.bus.clients import Cluster
from vobert_workers.kafka.bus.topics import plans
from vobert_workers.pipeline.worker_settings import KafkaSettings

PASSWORD = "correct-horse"
LOGIN = {"username": "vobert", "password": PASSWORD}


def write_identity(path, certificate, password=b""):
    """The key as PKCS #8, which is what Kafka reads, and then the certificate."""
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    lock = serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)
    path.write_bytes(pem + certificate.cert_chain_pems[0].bytes())


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A broker with a listener for each protocol. Only its plaintext one, which tests use, has all rights."""
    folder, authority = tmp_path_factory.mktemp("guarded"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "stranger.pem")
    write_identity(folder / "broker.pem", authority.issue_cert("127.0.0.1"))
    write_identity(folder / "client.pem", authority.issue_cert("x", common_name="vobert"), PASSWORD.encode())
    ports = {name: free_port() for name in ("PLAINTEXT", "CONTROLLER", "SSL", "SASL_SSL", "SASL_PLAINTEXT")}
    plain = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_vobert="{PASSWORD}";'
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    settings = [
        "listeners=" + ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
        "listener.security.protocol.map=CONTROLLER:PLAINTEXT,"
        + ",".join(f"{name}:{name}" for name in ports if name != "CONTROLLER"),
        f"controller.quorum.voters=1@127.0.0.1:{ports['CONTROLLER']}",
        "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users=User:ANONYMOUS",
        *(f"ssl.{store}store.type=PEM" for store in ("key", "trust")),
        f"ssl.keystore.location={folder}/broker.pem",
        f"ssl.truststore.location={folder}/ca.pem",
        "listener.name.ssl.ssl.client.auth=required",
        "ssl.principal.mapping.rules=RULE:.*CN=([a-z]+).*/$1/",
        "listener.name.sasl_ssl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.sasl_plaintext.sasl.enabled.mechanisms=PLAIN",
        *(f"listener.name.sasl_{name}.plain.sasl.jaas.config={plain}" for name in ("ssl", "plaintext")),
        *(f"listener.name.sasl_ssl.scram-sha-{bits}.sasl.jaas.config={scram}" for bits in (256, 512)),
    ]
    with Kafka(folder, *settings, port=ports["PLAINTEXT"]) as broker:
        broker.ports, admin = ports, AdminClient(broker.client())
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            user = UserScramCredentialUpsertion(
                "vobert", ScramCredentialInfo(mechanism, 4096), PASSWORD.encode()
            )
            admin.alter_user_scram_credentials([user])["vobert"].result()
        yield broker


def reach(broker, listener, **settings):
    files = {name: str(broker.directory / file) for name, file in settings.items() if name.endswith("_file")}
    return {"brokers": [f"127.0.0.1:{broker.ports[listener]}"], **settings, **files}


def grant(rig, *more):
    """The rights that docs/operating.md lists, and `more` on the topics that vobert writes."""
    names = {"INPUT": rig.topic, "PREFIX.": f"{rig.prefix}.", "ALERTS": rig.alerts, "SCORES": rig.scores}
    bindings = [
        AclBinding(kind, names[name], pattern, "User:vobert", "*", operation, "ALLOW")
        for kind, name, pattern, listed in re.findall(
            r"\| (topic|group) \| `(.+)` \| (\w+) \| (.+) \|", MANUAL
        )
        for operation in (*listed.split(", "), *(more if "Write" in listed else ()))
    ]
    admin = AdminClient(rig.broker.client())
    for granted in admin.create_acls(bindings).values():
        granted.result()


@needs_kafka
@pytest.mark.parametrize(
    ("listener", "settings"),
    [
        ("SSL", {"ca_file": "ca.pem", "cert_file": "client.pem", "key_password": PASSWORD}),
        ("SASL_SSL", {"ca_file": "ca.pem", **LOGIN}),
        ("SASL_SSL", {"ca_file": "ca.pem", "sasl_mechanism": "SCRAM-SHA-256", **LOGIN}),
        ("SASL_SSL", {"ca_file": "ca.pem", "sasl_mechanism": "SCRAM-SHA-512", **LOGIN}),
        ("SASL_PLAINTEXT", {"security_protocol": "SASL_PLAINTEXT", **LOGIN}),
    ],
)
def test_every_client_logs_in_from_the_same_settings(guarded, base_model, tmp_path, listener, settings):
    with Rig(guarded, base_model, tmp_path, **reach(guarded, listener, **settings)) as rig:
        grant(rig, "Create")
        rig.produce(samples.base(10))
        workers = [rig.start("parse"), rig.start("window")]
        until(lambda: workers[1].ready().metric("held_bytes"))
        assert not any(PASSWORD in worker.stop().log for worker in workers)


@needs_kafka
def test_the_least_rights_suffice_for_topics_made_beforehand(guarded, base_model, tmp_path):
    with Rig(guarded, base_model, tmp_path, **reach(guarded, "SASL_SSL", ca_file="ca.pem", **LOGIN)) as rig:
        assert "grant the rights" in rig.start("parse").wait(1).log
        grant(rig)
        rig.produce(samples.probe())
        assert "'vobert doctor' prints the commands" in rig.start("parse").wait(1).log
        for plan in plans(rig.settings):
            guarded.create_topic(plan.name, plan.partitions, **plan.configs)
        rig.drain()
        rig.assert_same_as_scan()


@needs_kafka
def test_the_listed_rights_suffice_to_start_from_nothing(guarded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Rig(guarded, None, tmp_path, **reach(guarded, "SASL_SSL", ca_file="ca.pem", **LOGIN)) as rig:
        grant(rig, "Create")
        rig.produce(samples.base(3200))
        worker = rig.start().ready()
        rig.produce([record | {"host": "web-2"} for record in samples.probe()])
        worker.until(lambda: samples.ODD in str(guarded.read(rig.alerts)))
        assert '"warning"' not in worker.stop().log


@needs_kafka
@pytest.mark.parametrize(
    ("listener", "settings", "cause"),
    [
        ("SASL_SSL", {"ca_file": "ca.pem", **LOGIN, "password": "wrong"}, "login was refused"),
        ("SASL_SSL", {"ca_file": "stranger.pem", **LOGIN}, "not trusted"),
        ("SSL", {"ca_file": "ca.pem"}, "cert_file"),
        ("SSL", {"ca_file": "ca.pem", "cert_file": "client.pem"}, "key_password"),
        ("SASL_PLAINTEXT", LOGIN, "no broker answers in SASL_SSL"),  # never in clear unless told to
    ],
)
def test_a_refused_connection_names_its_cause(guarded, listener, settings, cause):
    with pytest.raises(VobertError, match=cause):
        Cluster(KafkaSettings(**reach(guarded, listener, **settings)))


def test_a_password_is_not_silently_left_unused():
    with pytest.raises(ValueError, match="SASL"):
        KafkaSettings(security_protocol="PLAINTEXT", **LOGIN)
