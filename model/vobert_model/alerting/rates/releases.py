"""Which droughts are only the work of a release."""

import numpy as np

from vobert_model.alerting.rates.series import PER_DAY, Of, Series
from vobert_model.columns import Array
from vobert_model.owners import is_pod, owner


def replaced(series: Series, low: Array, heard: Array, expected: Array) -> Array:
    """Which of the `low` series a release has ended: pods, hosts with successors, and reworded lines."""
    memory, names, templates = series.memory, series.names, series.of == Of.TEMPLATE
    unheard = np.zeros(len(series), np.int32)
    np.maximum.at(unheard, series.service[low], memory["unheard"][low])
    new = ~memory["taught"] & (memory["age"] < PER_DAY + unheard[series.service]) & (heard > 0)
    added, missing = (
        np.bincount(series.service, lines * templates)[series.service]
        for lines in (heard * new, (expected - heard) * low)
    )
    gone: Array = low & templates & (added >= missing / 2)
    hosts = np.flatnonzero(series.of == Of.HOST)
    successors = {(names[row][1], owner("", names[row][2])) for row in hosts[new[hosts]]}
    for row in hosts[low[hosts]]:
        _, service, host = names[row]
        gone[row] = is_pod(host) or (service, owner("", host)) in successors
    return gone
