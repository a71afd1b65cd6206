"""Whom lines belong to, given that pods and containers come and go."""

import re
from fnmatch import fnmatchcase

_RANDOM = "[b-df-hj-np-tv-xz24-9]"  # Kubernetes' alphabet, which has no vowels and no 0, 1 or 3
_GENERATED = re.compile(
    rf"""-(?:{_RANDOM}{{6,10}}|\d{{8}})-{_RANDOM}{{5}}$  # a pod of a Deployment or a CronJob
      | -(?=\w*\d[a-z])[a-f\d]{{8,10}}-[a-z\d]{{5}}$  # the same, with a hexadecimal hash
      | -(?![a-z]*\d\d+$){_RANDOM}{{5}}$  # another pod, unless it reads like srv24
      | (?=\d*[a-f])[\da-f]{{12,}}  # a container, or a cloud instance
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


def fits(name: str, pattern: str) -> bool:
    """Only * and ? are wildcards, since names such as `sshd[12]` hold brackets."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))
