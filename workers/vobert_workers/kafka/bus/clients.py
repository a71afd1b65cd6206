"""Connections to the brokers, and their failures put in the user's terms."""

import logging
import re
import ssl
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource, OffsetSpec

from vobert_model.errors import VobertError
from vobert_workers.kafka.bus.records import Commit, Partition
from vobert_workers.pipeline.worker_settings import KafkaSettings

_TIMEOUT_MS = 10_000


def connection_options(settings: KafkaSettings) -> dict[str, Any]:
    """The arguments that kafka-python and aiokafka have in common."""
    options: dict[str, Any] = {
        "bootstrap_servers": list(settings.brokers),
        "client_id": settings.prefix,
        "security_protocol": settings.protocol,
    }
    if settings.protocol.endswith("SSL"):
        options["ssl_context"] = _tls(settings)
    if settings.username:
        options["sasl_mechanism"] = settings.sasl_mechanism
        options["sasl_plain_username"] = settings.username
        options["sasl_plain_password"] = settings.password
    return options


def _tls(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file or None)
    except OSError as error:
        raise VobertError(f"cannot load {settings.ca_file}: {error}; check [kafka] ca_file") from None
    try:
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file or None, settings.key_password)
    except OSError as error:
        remedy = "check [kafka] cert_file, key_file and key_password"
        raise VobertError(f"cannot load {settings.cert_file} and its key: {error}; {remedy}") from None
    return context


def explain(error: Exception) -> VobertError:
    """One line for an error of either Kafka client."""
    name = type(error).__name__
    if "Authorization" in name:
        remedy = "grant the rights listed in docs/operating.md"
    elif "SessionTimeout" in name:
        remedy = "set [kafka] session_timeout within the brokers' group.min.session.timeout.ms and its max"
    elif "InvalidTimestamp" in name:
        remedy = "correct this machine's clock"
    elif "TooLarge" in name:
        remedy = "let vobert's topics take messages of 1 MB (max.message.bytes)"
    else:
        remedy = "check the brokers, then start again; no line is lost"
    detail = " ".join(str(error).split())[:300]
    return VobertError(f"Kafka reports {detail if name in detail else f'{name} {detail}'.strip()}; {remedy}")


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        raise explain(error) from None


class _Complaints(logging.Handler):
    """kafka-python logs why a connection failed, and raises only that it timed out."""

    text = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.text += f" {record.getMessage()}"


def _connect(kind: Any, settings: KafkaSettings, **options: Any) -> Any:
    if settings.api_version:
        options["api_version"] = tuple(map(int, settings.api_version.split(".")))
    complaints, logger = _Complaints(), logging.getLogger("kafka")
    logger.handlers, logger.propagate = [complaints], False
    try:
        return kind(**connection_options(settings), bootstrap_timeout_ms=_TIMEOUT_MS, **options)
    except errors.KafkaError as error:
        heard = f"{error!r} {complaints.text}"
        # A broker hangs up right after refusing a login, and over TLS kafka-python may lose its last words.
        hung_up = "broker_version=(" in heard and "socket disconnected" in heard
        if "CERTIFICATE_VERIFY_FAILED" in heard:
            cause = "the certificate is not trusted or is for another name; check [kafka] ca_file and brokers"
        elif "SaslMechanism" in heard:
            cause = f"{settings.sasl_mechanism} is not offered; check [kafka] sasl_mechanism"
        elif "Authentication" in heard or (settings.username and hung_up):
            cause = "the login was refused; check [kafka] username, password and sasl_mechanism"
        elif re.search(r"\[SSL: \w*ALERT", heard):
            cause = "the TLS handshake was refused; check [kafka] cert_file and key_file"
        else:
            cause = f"no broker answers in {settings.protocol}; check [kafka] brokers and security_protocol"
        raise VobertError(f"cannot connect to Kafka at {', '.join(settings.brokers)}: {cause}") from None
    finally:
        logger.handlers = [logging.NullHandler()]


class Topic(NamedTuple):
    id: str  # changes if the topic is deleted and made again; empty before Kafka 2.8
    partitions: int


class Cluster:
    """Questions for the brokers. Its methods block, may be called from any thread and raise VobertError."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings
        self.admin: KafkaAdminClient = _connect(
            KafkaAdminClient, settings, request_timeout_ms=_TIMEOUT_MS, reconnect_backoff_max_ms=1000
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.admin.close()

    @explained()
    def topics(self, names: Collection[str] | None = None) -> dict[str, Topic]:
        """Those of the named topics that exist, or else all that may be seen."""
        found = {}
        for topic in self.admin.describe_topics(None if names is None else list(names)):
            if topic["error_code"] == errors.TopicAuthorizationFailedError.errno:
                raise errors.TopicAuthorizationFailedError(topic["name"])
            if topic["partitions"]:
                found[topic["name"]] = Topic(topic.get("topic_id") or "", len(topic["partitions"]))
        return found

    @explained()
    def cleanup_policies(self, topics: Collection[str]) -> dict[str, str]:
        """Of those topics whose settings may be seen."""
        asked = [ConfigResource("topic", name, ["cleanup.policy"]) for name in topics]
        try:
            found = self.admin.describe_configs(asked, config_filter="all").get("topic", {})
        except (errors.IncompatibleBrokerVersion, errors.KafkaConnectionError):
            return {}  # the embedded broker cannot tell
        return {name: configs["cleanup.policy"]["value"] for name, configs in found.items() if configs}

    def partitions(self, topics: Collection[str]) -> list[Partition]:
        return [
            Partition(name, n) for name, topic in self.topics(topics).items() for n in range(topic.partitions)
        ]

    @explained()
    def ends(self, topics: Collection[str]) -> dict[Partition, int]:
        """How far each partition can be read now."""
        asked = {TopicPartition(*partition): OffsetSpec.LATEST for partition in self.partitions(topics)}
        found = self.admin.list_partition_offsets(asked, isolation_level="read_committed") if asked else {}
        return {Partition(*partition): end.offset for partition, end in found.items()}

    @explained()
    def committed(self, group: str, partitions: Collection[Partition]) -> dict[Partition, Commit]:
        """For each of the partitions that has one."""
        try:
            found = self.admin.list_group_offsets({group: [TopicPartition(*p) for p in partitions]})[group]
        except errors.CoordinatorNotAvailableError:  # as on a cluster where no group has ever run
            return {}
        return {
            Partition(*p): Commit(at.offset, at.metadata or "") for p, at in found.items() if at.offset >= 0
        }

    @explained()
    def busy(self, groups: Collection[str]) -> list[str]:
        """Those of the groups that have members."""
        try:
            return [
                name for name, group in self.admin.describe_groups(list(groups)).items() if group["members"]
            ]
        except (errors.CoordinatorNotAvailableError, errors.KafkaConnectionError):
            return []  # no group has ever run, or this is the embedded broker, which cannot tell
