"""What the brokers' ACLs let vobert do. Asking changes nothing."""

from collections.abc import Collection, Iterator

from kafka import errors

from vobert_workers.kafka.bus.clients import Cluster, explained
from vobert_workers.kafka.bus.topics import Plan, plans


def lacking_rights(cluster: Cluster, inputs: Collection[str], roles: Collection[str]) -> Iterator[str]:
    """What the workers need and the brokers deny, such as "Read on the topic logs"."""
    settings = cluster.settings
    unread = settings.named("dead-letters"), settings.scores_topic
    needs = {name: ["READ"] for name in inputs}
    needs |= {plan.name: ["WRITE"] if plan.name in unread else ["READ", "WRITE"] for plan in plans(settings)}
    with explained():
        topics = cluster.admin.describe_topics(list(needs))
    for topic in topics:
        granted = topic.get("authorized_operations")  # None before Kafka 2.3
        if topic["error_code"] == errors.TopicAuthorizationFailedError.errno:
            granted = []
        if lacking := [
            right for right in needs[topic["name"]] if granted is not None and right not in granted
        ]:
            yield f"{' and '.join(map(str.title, lacking))} on the topic {topic['name']}"
    for group in map(settings.named, roles):
        if not _may_read_group(cluster, group):
            yield f"Read on the group {group}"


@explained()
def _may_read_group(cluster: Cluster, group: str) -> bool:
    """Of a group that has never run, the brokers tell only whether it may be described."""
    try:
        described = cluster.admin.describe_groups([group])[group]
    except errors.GroupAuthorizationFailedError:
        return False
    except (errors.CoordinatorNotAvailableError, errors.KafkaConnectionError):
        return True  # no group has ever run here, so there is nobody to ask
    return "READ" in (described.get("authorized_operations") or ["READ"])


@explained()
def may_create(cluster: Cluster, topics: Collection[Plan]) -> bool:
    asked = {plan.name: plan.request for plan in topics}
    answers = cluster.admin.create_topics(asked, validate_only=True, raise_errors=False)["topics"]
    return not any(answer["error_code"] for answer in answers)
