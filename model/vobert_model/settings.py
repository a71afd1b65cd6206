"""The settings that shape a model, and the checking that every section of the configuration shares."""

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from vobert_model.errors import VobertError
from vobert_model.events import DAY, HOUR, MINUTE, SECOND

MAX_WINDOW_LINES = 10_000
"""A window of any kind is cut at this many lines."""

_UNITS = {"ms": SECOND // 1000, "s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY}


class Section(msgspec.Struct, frozen=True, kw_only=True):
    """A table of the configuration. `__post_init__` raises ValueError for values that do not fit."""


S = TypeVar("S", bound=Section)


def read_section(kind: type[S], values: Mapping[str, Any], name: str) -> S:
    """Check the table called `name`. Values may come as strings, as the environment gives them."""
    for setting in values:
        if setting not in kind.__struct_fields__:
            raise unknown(f"setting {setting!r} in [{name}]", setting, kind.__struct_fields__)
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        fault, _, setting = str(error).replace("`", "").partition(" - at $.")
        if fault.startswith("Invalid enum value"):
            choices = kind.__annotations__[setting].__args__
            raise unknown(f"{setting} {values[setting]!r} in [{name}]", values[setting], choices) from None
        raise VobertError(f"correct [{name}] {setting}".rstrip() + f": {fault}") from None


def unknown(what: str, name: str, known: Iterable[str]) -> VobertError:
    """The error for a name that is not among the `known` ones, with the nearest suggested."""
    names = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), names, n=1)
    remedy = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
    return VobertError(f"unknown {what}; {remedy}")


def duration(text: str, setting: str) -> int:
    """The microseconds in a duration such as "90s"."""
    match = re.fullmatch(r"\s*(\d{1,6}(?:\.\d+)?)\s*(ms|s|m|h|d)\s*", text)
    length = round(float(match[1]) * _UNITS[match[2]]) if match else 0
    if not length:
        raise ValueError(f'{setting} is {text!r}; write a duration above zero, such as "90s", "5m" or "48h"')
    return length


def regex(pattern: str, setting: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{setting} is not a regular expression: {error}") from None


class WindowSettings(Section, frozen=True, kw_only=True):
    """`[window]`: which lines belong together."""

    kind: Literal["count", "time", "session"] = "count"
    key: Annotated[tuple[str, ...], Meta(min_length=1)] = ("host", "service")
    key_pattern: str = ""
    size: Annotated[int, Meta(ge=2, le=MAX_WINDOW_LINES)] = 64
    span: str = "5m"
    idle: str = "60s"

    def __post_init__(self) -> None:
        duration(self.span, "span")
        duration(self.idle, "idle")
        regex(self.key_pattern, "key_pattern")


class DetectionSettings(Section, frozen=True, kw_only=True):
    """`[detection]`: two ceilings on false alerts. The stricter sets the thresholds."""

    false_alert_rate: Annotated[float, Meta(gt=0, lt=1)] = 0.001
    false_alerts_per_day: Annotated[float, Meta(gt=0)] = 10.0
