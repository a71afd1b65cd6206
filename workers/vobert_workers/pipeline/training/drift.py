"""How far the stream has moved from what the model learned, and whether that calls for retraining."""

import math

import numpy as np

from vobert_model.columns import Array
from vobert_model.directory import Model
from vobert_model.events import DAY, HOUR
from vobert_model.windows import Windows

_NEW_SHARE = 0.1  # of a service's lines
_ENOUGH_LINES = 500
_EXCESS = 10  # times the expected share of anomalous windows
_ENOUGH_WINDOWS = 50  # that are anomalous
_MAX_SERVICES = 10_000
_NAMED = 5


class Drift:
    """Follows each service's new lines over about an hour, and the anomalous windows over about a day."""

    def __init__(self, model: Model, false_alert_rate: float) -> None:
        self._model_id, self._known = model.id, set(model.catalog.templates)
        self._rate = false_alert_rate
        self._services: dict[str, int] = {}
        self._lines = np.zeros((2, _MAX_SERVICES + 1))  # all, and the new; last, of any further services
        self._windows = np.zeros(2)  # all, and the anomalous
        self._now = 0

    def add(self, windows: Windows, anomalous: int) -> None:
        lines = windows.lines
        if lines.model.compact().values != [self._model_id]:  # a parser still had another model
            return
        now = max(self._now, int(lines.arrival.max()))
        self._lines *= math.exp((self._now - now) / HOUR)
        self._windows *= math.exp((self._now - now) / DAY)
        self._now = now
        service = lines.service.lookup(self._number, np.int64)
        new = ~lines.template.lookup(self._known.__contains__, bool)
        self._lines += [np.bincount(each, minlength=_MAX_SERVICES + 1) for each in (service, service[new])]
        self._windows += len(windows), anomalous

    @property
    def ratio(self) -> float:
        """The share of new lines in the service that has changed most."""
        return float(self._shares().max())

    def advice(self) -> str:
        """Why to retrain, or nothing."""
        shares, names = self._shares(), list(self._services)
        if drifted := sorted(np.flatnonzero(shares >= _NEW_SHARE).tolist(), key=lambda n: -shares[n]):
            named = [f"{shares[n]:.0%} of those of {names[n] or 'the stream'}" for n in drifted[:_NAMED]]
            return f"many recent lines are new to the model: {', '.join(named)}"
        windows, anomalous = self._windows
        if anomalous >= max(_ENOUGH_WINDOWS, _EXCESS * self._rate * windows):
            share = anomalous / windows
            return (
                f"{share:.1%} of recent windows are anomalous, {share / self._rate:,.0f} times the expected "
                "share; if those alerts are false, mark them benign first"
            )
        return ""

    def _shares(self) -> Array:
        lines, new = self._lines[:, :-1]
        return np.where(lines >= _ENOUGH_LINES, new / np.maximum(lines, 1), 0)

    def _number(self, service: str) -> int:
        if len(self._services) < _MAX_SERVICES:
            return self._services.setdefault(service, len(self._services))
        return self._services.get(service, _MAX_SERVICES)
