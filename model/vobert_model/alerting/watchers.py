"""The watchers that a model has, and all else of it that the alert stage needs."""

from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

from vobert_model.alerting.history import History
from vobert_model.alerting.profiles import Profiles
from vobert_model.alerting.rates import Rates
from vobert_model.alerting.rates.rhythm import is_routine
from vobert_model.alerting.rates.series import Of, Series
from vobert_model.alerting.watcher import Watcher
from vobert_model.directory import Model
from vobert_model.settings import DetectionSettings
from vobert_model.templates import Catalog, key_of

WATCHERS: dict[str, type[Watcher]] = {"rates": Rates, "profiles": Profiles}


def fit_watchers(history: History, catalog: Catalog, settings: DetectionSettings) -> dict[str, object]:
    """The parts of a model directory that come from counts."""
    counts = history.recent(catalog.template_of)
    return {name: kind.fit(counts, settings) for name, kind in WATCHERS.items()}


@dataclass(frozen=True)
class Knowledge:
    model_id: str
    catalog: Catalog
    learned: dict[str, Any]  # by each watcher

    @classmethod
    def of(cls, model: Model) -> Self:
        """A model has the watchers that there were when it was trained."""
        kinds = {name: kind.learned for name, kind in WATCHERS.items() if model.has(name)}
        return cls(model.id, model.catalog, {name: model.part(name, kind) for name, kind in kinds.items()})

    @property
    def services(self) -> set[str]:
        """Those that training saw; none if its lines stated no times."""
        return {service for of, service, _ in self.learned["rates"].names if of == Of.SERVICE}

    @property
    def routine(self) -> set[tuple[str, str]]:
        """The service and key of each line that training saw all the time."""
        series = Series(self.learned["rates"].names, self.learned["rates"].memory.tobytes())
        names = compress(series.names, is_routine(series.memory).tolist())
        return {(service, key_of(template)) for of, service, template in names if of == Of.TEMPLATE}
