"""Whom lines belong to, given that pods and containers come and go."""

import re

_GENERATED = re.compile(
    r"""-(?:[b-df-hj-np-tv-z\d]{6,10}|[a-f\d]{6,10})-[a-z\d]{5}$  # a pod of a Deployment or a CronJob
      | -(?!\d+$)[b-df-hj-np-tv-xz24-9]{5}$  # another pod: Kubernetes uses no vowels, and no 0, 1 or 3
      | (?=\d*[a-f])[\da-f]{12,}  # a container, or a cloud instance
    """,
    re.VERBOSE,
)
_NUMBER = re.compile(r"\d+")


def is_pod(host: str) -> bool:
    """Whether the name was made up by a scheduler, which may end its bearer at any time."""
    return bool(_GENERATED.search(host))


def owner(service: str, host: str) -> str:
    """Whom incidents and verdicts belong to: the service or, for want of one, all hosts of like name."""
    return service or _NUMBER.sub("#", _GENERATED.sub("#", host))
