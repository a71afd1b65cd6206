"""The settings that only workers use."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from vobert_model.events import SECOND
from vobert_model.settings import Section, duration, regex

_BROKER = re.compile(r"([\w.-]+|\[[0-9a-fA-F:]+\])(?::(\d{1,5}))?")
_TOPIC = re.compile(r"[A-Za-z0-9._-]{1,200}")


class KafkaSettings(Section, frozen=True, kw_only=True):
    """`[kafka]`: the brokers, and the topics that vobert reads and writes."""

    brokers: Annotated[tuple[str, ...], Meta(min_length=1)] = ("localhost:9092",)
    input_topics: Annotated[tuple[str, ...], Meta(min_length=1)] = ("logs",)  # "^" begins a pattern
    alerts_topic: str = "vobert.alerts"
    scores_topic: str = ""
    prefix: str = "vobert"

    partitions: Annotated[int, Meta(ge=1, le=10_000)] = 4
    partition_memory_mb: Annotated[int, Meta(ge=1)] = 64
    partition_disk_mb: Annotated[int, Meta(ge=16)] = 1024
    retention: str = "7d"
    session_timeout: str = "10s"
    stall_timeout: str = "2m"
    api_version: Annotated[str, Meta(pattern=r"^(\d+\.\d+)?$")] = ""

    security_protocol: Literal["auto", "PLAINTEXT", "SSL", "SASL_SSL", "SASL_PLAINTEXT"] = "auto"
    ca_file: str = ""
    cert_file: str = ""
    key_file: str = ""
    key_password: str = ""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    username: str = ""
    password: str = ""

    def __post_init__(self) -> None:
        for name in ("retention", "session_timeout", "stall_timeout"):
            duration(getattr(self, name), name)
        if not all((m := _BROKER.fullmatch(broker)) and int(m[2] or 0) < 2**16 for broker in self.brokers):
            # The value is not quoted, since a URL may hold a password.
            raise ValueError('write each of the brokers as "host:port"')
        for pattern in self.input_patterns:
            regex(pattern, "a pattern in input_topics")
        for topic in (*self.input_names, self.alerts_topic, self.prefix, self.scores_topic or "off"):
            if not _TOPIC.fullmatch(topic):
                raise ValueError(f'{topic!r} cannot name a topic; a pattern of input topics begins with "^"')
        written = [*self.input_names, self.alerts_topic, self.scores_topic]
        if written.count(self.alerts_topic) > 1 or written.count(self.scores_topic) > 1:
            raise ValueError("input_topics, alerts_topic and scores_topic must name different topics")
        if not self.protocol.startswith("SASL") == bool(self.username) == bool(self.password):
            raise ValueError("username, password and a SASL security_protocol are needed all or none")
        if (self.ca_file or self.cert_file) and not self.protocol.endswith("SSL"):
            raise ValueError(f"{self.protocol} would not use the certificates; remove security_protocol")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")

    @property
    def protocol(self) -> str:
        """Unless told otherwise, a password travels only over TLS."""
        if self.security_protocol != "auto":
            return self.security_protocol
        return "SASL_SSL" if self.username else "SSL" if self.ca_file or self.cert_file else "PLAINTEXT"

    @property
    def input_names(self) -> list[str]:
        return [topic for topic in self.input_topics if not topic.startswith("^")]

    @property
    def input_patterns(self) -> list[str]:
        return [topic for topic in self.input_topics if topic.startswith("^")]

    def seconds(self, setting: Literal["retention", "session_timeout", "stall_timeout"]) -> float:
        return duration(getattr(self, setting), setting) / SECOND

    def named(self, name: str) -> str:
        """The full name of an internal topic or of a consumer group."""
        return f"{self.prefix}.{name}"


class MetricsSettings(Section, frozen=True, kw_only=True):
    """`[metrics]`: where a worker answers probes and Prometheus."""

    enabled: bool = True
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65_000)] = 9464  # or, if that is taken, the next one that is free
