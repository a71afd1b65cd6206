"""Labels, and the measures of a detector against them."""

import csv
import math
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Self

import numpy as np

from vobert_model.columns import Array
from vobert_model.errors import VobertError
from vobert_model.events import SECOND
from vobert_model.settings import WindowSettings, duration
from vobert_model.windows import Windows

_NORMAL = {"normal", "benign", "ok", "false", "no", "0", "good", "healthy", "clean", "negative"}
_ANOMALOUS = {"anomalous", "anomaly", "abnormal", "true", "yes", "1", "bad", "positive"}
_UNCLEAR = {"unclear", "unknown", "", "n/a", "na", "-", "?"}


@dataclass(frozen=True)
class Labels:
    """Labelled units: entities or, where the file has a `start` column, spans of an entity's time."""

    bad: Array  # bool, for each unit
    incidents: list[list[str]]  # for each unit, what its label names beyond being anomalous
    _units: dict[str, list[tuple[int | None, int]]]  # by entity: the start of each, and its number

    @classmethod
    def read(cls, path: Path) -> Self:
        lines = _lines(path)
        rows = csv.DictReader(
            lines, restval="", skipinitialspace=True, delimiter=max(",;\t", key=lines[0].count)
        )
        try:
            return cls._of(rows, path)
        except csv.Error as error:
            raise VobertError(f"{path} is not a CSV file ({error}); check --labels") from None

    @classmethod
    def _of(cls, rows: "csv.DictReader[str]", path: Path) -> Self:
        rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or []]
        if not {"entity", "label"} <= set(rows.fieldnames):
            raise VobertError(f"{path} has no header with entity and label; start it with: entity,label")
        bad: list[bool] = []
        incidents, units = [], defaultdict(list)
        for row in rows:
            if (label := row["label"].strip().lower()) in _UNCLEAR:
                continue
            place, is_plain = f"{path}:{rows.line_num}", label in _NORMAL or label in _ANOMALOUS
            if not is_plain and get_close_matches(label, ["normal", "benign"], cutoff=0.8):
                raise VobertError(
                    f"{place}: the label {label!r} would name an incident; write normal, or another name"
                )
            start = _time(row["start"], place) if "start" in row else None
            units[row["entity"].strip()].append((start, len(bad)))
            bad.append(label not in _NORMAL)
            incidents.append([] if is_plain else label.split())
        for entity, spans in units.items():
            if len({start for start, _ in spans}) < len(spans):
                raise VobertError(f"{path} labels {entity!r} twice; keep one row, or add a start column")
            spans.sort()
        return cls(np.array(bad, bool), incidents, dict(units))

    def unit(self, entity: str, time: int, span: int) -> int:
        """The unit of a window that starts at `time`, or -1. A label may name just the entity's host."""
        spans = self._units.get(entity) or self._units.get(entity.partition("/")[0])
        if not spans or spans[0][0] is None:
            return spans[0][1] if spans else -1
        start, unit = spans[bisect_right(spans, (time, math.inf)) - 1]
        return unit if start is not None and start <= time < start + span else -1

    def units(self, windows: Windows, settings: WindowSettings) -> Array:
        """The unit of each window."""
        first, span = windows.lines[windows.starts], duration(settings.span, "span")
        keys = zip(first.entity.tolist(), first.time.tolist(), strict=True)
        return np.array([self.unit(*key, span) for key in keys], np.int64)

    def named(self, units: Array) -> set[str]:
        """The incidents that the labels of the true `units` name."""
        return {name for unit in np.flatnonzero(units).tolist() for name in self.incidents[unit]}


def read_line_numbers(path: Path) -> Array:
    try:
        return np.array([int(line) for line in _lines(path) if line.strip()], np.int64)
    except (ValueError, OverflowError):
        raise VobertError(f"{path} holds more than line numbers; write one number on each line") from None


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    except OSError as error:
        raise VobertError(f"cannot read the labels {path}: {error.strerror}; check the path") from None


def _time(text: str, place: str) -> int:
    try:
        if text.replace(".", "", 1).isdigit():
            return round(float(text) * SECOND)
        time = datetime.fromisoformat(text)
    except ValueError:
        raise VobertError(f"{place}: start is {text!r}; write epoch seconds or an ISO 8601 time") from None
    return round(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * SECOND)


def measure(bad: Array, flagged: Array, scores: Array, prevalence: float | None = None) -> dict[str, float]:
    """How well `flagged` and `scores` find what is `bad`, as if that share of all were `prevalence`."""
    weights = np.ones(len(bad))
    if prevalence and 0 < bad.sum() < len(bad):
        weights = np.where(bad, prevalence / bad.sum(), (1 - prevalence) / (~bad).sum())
    tn, fp, fn, tp = np.bincount(2 * bad + flagged, weights, minlength=4).tolist()
    # Tied scores are passed together, as a threshold would pass them.
    _, rank = np.unique(-scores, return_inverse=True)
    found, passed = np.bincount(rank, weights * bad), np.bincount(rank, weights)
    return {
        "precision": _ratio(tp, tp + fp),
        "recall": _ratio(tp, tp + fn),
        "f1": _ratio(2 * tp, 2 * tp + fp + fn),
        "mcc": _ratio(tp * tn - fp * fn, math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        "false_alert_rate": _ratio(fp, fp + tn),
        "average_precision": _ratio(float(found @ (found.cumsum() / passed.cumsum())), tp + fn),
    }


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
