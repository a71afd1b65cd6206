"""The configuration: one TOML file, under the environment's variables."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_type_hints

import msgspec

from vobert_model.directory import Model
from vobert_model.errors import VobertError
from vobert_model.settings import DetectionSettings, Section, WindowSettings, duration, read_section, unknown
from vobert_plugins.formats import InputSettings
from vobert_workers.pipeline.worker_settings import KafkaSettings, MetricsSettings

STORED = ("input", "window", "detection")
"""The sections that a model directory keeps."""


class ModelSettings(Section, frozen=True, kw_only=True):
    """`[model]`: where the model is, the text encoder that training gives it, and how workers renew it."""

    path: str = "vobert-model"
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    retrain_every: str = "7d"  # or "never"

    def __post_init__(self) -> None:
        if not self.path:
            raise ValueError("path is empty; name the model's folder, or remove the setting")
        if self.retrain_every != "never":
            duration(self.retrain_every, "retrain_every")


@dataclass(frozen=True)
class Config:
    input: InputSettings
    window: WindowSettings
    detection: DetectionSettings
    model: ModelSettings
    kafka: KafkaSettings
    metrics: MetricsSettings
    sinks: list[dict[str, Any]]  # each is checked by the plugin that its `kind` names
    stated: dict[str, dict[str, Any]] = field(repr=False)  # what the user set, by section

    def stored(self) -> dict[str, Any]:
        return {name: msgspec.to_builtins(getattr(self, name)) for name in STORED}

    def under(self, model: Model) -> "Config":
        """The settings to run `model` by: those that it was trained with, unless the user has set others."""
        sections: dict[str, Any] = {
            name: read_section(_SECTIONS[name], model.settings.get(name, {}) | self.stated[name], name)
            for name in STORED
        }
        config = replace(self, **sections)
        for name in ["kind", *{"count": ["size"], "time": ["span"]}.get(model.window.kind, [])]:
            if (wanted := getattr(config.window, name)) != (trained := getattr(model.window, name)):
                raise VobertError(
                    f"[window] {name} is {wanted!r}, but the model in {model.folder} learned from windows "
                    f"with {trained!r}; remove the setting, or train again with it"
                )
        return config

    @property
    def model_folder(self) -> Path | None:
        """The folder that was named, or the default one if it exists. Without one, workers use the bus."""
        folder = Path(self.model.path)
        return folder if "path" in self.stated["model"] or folder.exists() else None


# What Kubernetes sets in every pod if there is a Service called, say, vobert-kafka or vobert-metrics.
_SERVICE_LINK = re.compile(r"(\w+_)?(SERVICE_(HOST|PORT)|PORT_\d|PORT=(tcp|udp)://)")

_SECTIONS: dict[str, type[Section]] = {
    name: kind for name, kind in get_type_hints(Config).items() if name not in ("sinks", "stated")
}


def load_config(path: str | Path | None = None, **options: Mapping[str, Any]) -> Config:
    """Read the settings. `options`, by section, outrank the environment, which outranks the file."""
    tables = _read_file(Path(path)) if path else {}
    sinks = tables.pop("sinks", [])
    if "VOBERT_SINKS" in os.environ:
        sinks = _literal("VOBERT_SINKS")
    if not isinstance(sinks, list) or not all(isinstance(sink, dict) for sink in sinks):
        raise VobertError("sinks must be a list of tables; head each with [[sinks]], in double brackets")
    _check_layout(tables)
    stated = {}
    for name, kind in _SECTIONS.items():
        # What a model keeps is not expanded, so that no secret of the environment can end up in one.
        table = tables.get(name, {}) if name in STORED else _expand(tables.get(name, {}))
        given = {setting: value for setting, value in options.get(name, {}).items() if value is not None}
        stated[name] = _as_lists(kind, table | _from_environment(name) | given)
    sections: dict[str, Any] = {
        name: read_section(kind, stated[name], name) for name, kind in _SECTIONS.items()
    }
    return Config(**sections, sinks=_expand(sinks), stated=stated)


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise VobertError(f"cannot read the configuration {path}: {error.strerror}; check --config") from None
    except UnicodeDecodeError:
        raise VobertError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        is_pasted = re.search("[\xa0\u2018\u2019\u201c\u201d]", text)
        remedy = "retype its curly quotes and no-break spaces" if is_pasted else "correct it there"
        raise VobertError(f"{path} is not valid TOML: {error}; {remedy}") from None


def _check_layout(tables: dict[str, Any]) -> None:
    """Name the mistakes that put a setting in the wrong section."""
    homes = {name: section for section, kind in _SECTIONS.items() for name in kind.__struct_fields__}
    for section, table in tables.items():
        if section in homes and section not in _SECTIONS:
            raise VobertError(f"{section} is outside any section; put it under [{homes[section]}]")
        if section not in _SECTIONS:
            raise unknown(f"section [{section}]", section, [*_SECTIONS, "sinks"])
        if not isinstance(table, dict):
            raise VobertError(f"{section} must be a section; head it with [{section}], in single brackets")
        for name in table:
            if name in homes and name not in _SECTIONS[section].__struct_fields__:
                raise VobertError(f"{name} is unknown in [{section}]; put it under [{homes[name]}]")


def _from_environment(section: str) -> dict[str, Any]:
    """`VOBERT_KAFKA_INPUT_TOPICS` is `[kafka] input_topics`. A list or a table is written as in TOML."""
    prefix = f"VOBERT_{section.upper()}_"
    hints = get_type_hints(_SECTIONS[section])
    values = {}
    for variable, text in os.environ.items():
        if variable.startswith(prefix) and not _SERVICE_LINK.match(f"{variable}={text}", len(prefix)):
            name = variable.removeprefix(prefix).lower()
            if name not in hints:
                raise unknown(f"variable {variable}", name, hints)
            values[name] = (
                _literal(variable) if hints[name] is not str and text.startswith(("[", "{")) else text
            )
    return values


def _literal(variable: str) -> Any:
    try:
        return tomllib.loads(f"value = {os.environ[variable]}")["value"]
    except tomllib.TOMLDecodeError:
        raise VobertError(
            f'{variable} is not a TOML value; write it as in the file, like ["a", "b"]'
        ) from None


def _as_lists(kind: type[Section], values: dict[str, Any]) -> dict[str, Any]:
    """Where a list is wanted, a string stands for its comma-separated items; a pattern is one item."""
    for setting in msgspec.structs.fields(kind):
        if isinstance(setting.default, tuple) and isinstance(text := values.get(setting.name), str):
            names = re.fullmatch(r"[\w\s.:@,-]*", text)
            values[setting.name] = (
                [item.strip() for item in text.split(",") if item.strip()] if names else [text]
            )
    return values


def _expand(value: Any) -> Any:
    """Replace each `${NAME}` with that environment variable."""
    if isinstance(value, dict):
        return {name: _expand(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_expand(item) for item in value]
    try:
        return (
            re.sub(r"\$\{(\w+)\}", lambda name: os.environ[name[1]], value)
            if isinstance(value, str)
            else value
        )
    except KeyError as missing:
        raise VobertError(
            f"the configuration uses the variable {missing}, which is not set; set it"
        ) from None
