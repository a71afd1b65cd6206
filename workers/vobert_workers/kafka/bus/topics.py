"""The topics that vobert reads, and those that it writes and must therefore make."""

import re
from dataclasses import dataclass

from kafka import errors

from vobert_model.errors import VobertError
from vobert_workers.kafka.bus.clients import Cluster, Topic, explained
from vobert_workers.pipeline.worker_settings import KafkaSettings

SAMPLE_DAYS = 28
"""How long the sample that retraining learns from is kept."""

_MB = 2**20
_DAY_MS = 86_400_000


@dataclass(frozen=True)
class Plan:
    """A topic that vobert writes."""

    name: str
    partitions: int
    configs: dict[str, str]
    exact: bool = False  # whether entities are routed by its number of partitions

    @property
    def request(self) -> dict[str, object]:
        """It asks for the brokers' own replication factor."""
        return {"num_partitions": self.partitions, "replication_factor": -1, "configs": self.configs}

    def command(self, settings: KafkaSettings) -> str:
        """How an administrator can make it."""
        configs = "".join(f" --config {name}={value}" for name, value in self.configs.items())
        return (
            f"kafka-topics.sh --bootstrap-server {settings.brokers[0]} --create --topic {self.name}"
            f" --partitions {self.partitions}{configs}"
        )

    @property
    def most_bytes(self) -> int:
        """The disk that one replica can take, or an estimate if it is only compacted."""
        return self.partitions * (int(self.configs["retention.bytes"]) + int(self.configs["segment.bytes"]))


def plans(settings: KafkaSettings) -> list[Plan]:
    stream = {
        "cleanup.policy": "delete",
        "retention.ms": str(round(settings.seconds("retention") * 1000)),
        "retention.bytes": str(settings.partition_disk_mb * _MB),
        "segment.bytes": str(min(128, settings.partition_disk_mb // 8) * _MB),
        "segment.ms": str(_DAY_MS),
        "max.message.bytes": str(_MB),
    }
    # A restore reads all that is not yet compacted, so segments are small and are cleaned early.
    state = stream | {
        "cleanup.policy": "compact,delete",
        "retention.ms": str(90 * _DAY_MS),
        "retention.bytes": str(max(1024, 4 * settings.partition_memory_mb) * _MB),
        "segment.bytes": str(16 * _MB),
        "segment.ms": "3600000",
        "min.cleanable.dirty.ratio": "0.1",
        "delete.retention.ms": "600000",
    }
    # Here nothing is deleted for age or size: the oldest record may be a verdict, or every model's encoder.
    lasting = state | {"cleanup.policy": "compact", "retention.ms": "-1", "retention.bytes": str(64 * _MB)}
    sample = {"retention.ms": str(SAMPLE_DAYS * _DAY_MS), "retention.bytes": str(1024 * _MB)}
    named, partitions = settings.named, settings.partitions
    return [
        Plan(named("lines"), partitions, stream, exact=True),
        Plan(named("window-state"), partitions, state, exact=True),
        Plan(named("windows"), partitions, stream, exact=True),
        Plan(named("findings"), 1, stream),
        Plan(named("alert-state"), 1, state),
        Plan(named("dead-letters"), 1, stream),
        Plan(named("feedback"), 1, lasting),
        Plan(named("models"), 1, lasting),
        Plan(named("model-files"), 1, lasting | {"retention.bytes": str(2048 * _MB)}),
        Plan(named("sample"), 1, stream | sample),
        Plan(settings.alerts_topic, 1, stream),
        *([Plan(settings.scores_topic, partitions, stream)] if settings.scores_topic else []),
    ]


def missing_topics(cluster: Cluster) -> list[Plan]:
    """The topics still to be made. Raises if one that exists does not fit the settings."""
    wanted = plans(cluster.settings)
    found = cluster.topics([plan.name for plan in wanted])
    for plan in wanted:
        if plan.exact and plan.name in found and (count := found[plan.name].partitions) != plan.partitions:
            raise VobertError(
                f"{plan.name} has {count} partitions but [kafka] partitions is {plan.partitions}; set it to "
                f"{count}, or run 'vobert worker all --drain' so and then delete the topics "
                + ", ".join(plan.name for plan in wanted if plan.exact)
            )
    findings, state = (found.get(cluster.settings.named(name)) for name in ("findings", "alert-state"))
    if findings and findings.partitions > (state.partitions if state else 1):
        raise VobertError(f"{cluster.settings.named('findings')} needs one partition; make it again with one")
    _check_compaction(cluster, [plan for plan in wanted if plan.name in found])
    return [plan for plan in wanted if plan.name not in found]


def _check_compaction(cluster: Cluster, existing: list[Plan]) -> None:
    """A topic made with the brokers' defaults would forget models and verdicts after a week."""
    planned = {p.name: policy for p in existing if "compact" in (policy := p.configs["cleanup.policy"])}
    for name, policy in cluster.cleanup_policies(planned).items():
        if "compact" not in policy or ("delete" in policy and "delete" not in planned[name]):
            raise VobertError(
                f"{name} has cleanup.policy={policy}, and would lose what it holds; run kafka-configs.sh "
                f"--bootstrap-server {cluster.settings.brokers[0]} --alter --topic {name} "
                "--add-config cleanup.policy=compact"
            )


@explained()
def create_topics(cluster: Cluster) -> None:
    """Make what is missing. A topic that exists is left as it is."""
    missing = missing_topics(cluster)
    if not missing:
        return
    asked = {plan.name: plan.request for plan in missing}
    for topic in cluster.admin.create_topics(asked, raise_errors=False)["topics"]:
        if topic["error_code"] not in (0, errors.TopicAlreadyExistsError.errno):
            raise VobertError(
                f"cannot create the topic {topic['name']} ({errors.for_code(topic['error_code']).__name__}); "
                "'vobert doctor' prints the commands by which an administrator can"
            )
    cluster.admin.wait_for_topics(list(asked), timeout_ms=30_000)


def input_topics(cluster: Cluster) -> dict[str, Topic]:
    """The input topics that exist now. No pattern matches one of vobert's own, or of Kafka's."""
    settings = cluster.settings
    own = {plan.name for plan in plans(settings)}
    if clash := own.intersection(settings.input_names):
        raise VobertError(f"vobert itself writes {min(clash)}; change [kafka] input_topics or prefix")
    found = cluster.topics(settings.input_names) if settings.input_names else {}
    for name, topic in (cluster.topics() if settings.input_patterns else {}).items():
        matches = any(re.match(pattern, name) for pattern in settings.input_patterns)
        if matches and name not in own and not name.startswith("__"):
            found[name] = topic
    return found
