"""Events: log records once they are read, whatever their format was."""

from dataclasses import dataclass
from enum import IntEnum

from vobert_model.columns import Array, Coded, Table

SECOND = 1_000_000
"""All times are microseconds since the epoch, and all durations microseconds."""

MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

NO_TIME = 0
"""The time of an event that states none."""


class Level(IntEnum):
    """How grave its writer says a line is."""

    UNKNOWN = 0
    TRACE = 1
    DEBUG = 2
    INFO = 3
    WARNING = 4
    ERROR = 5
    CRITICAL = 6


@dataclass(frozen=True, eq=False)
class Events(Table):
    """A batch of events in the order of their records. A string that a record lacks is empty."""

    record: Array  # int64: the index, in its batch, of the record that held the event; may repeat
    time: Array  # int64
    entity: Coded  # the values of the window's `key` fields, joined by "/"
    host: Coded
    service: Coded
    user: Coded  # who acted, if a field of the record says
    level: Array  # int8: a Level
    message: Array  # str objects: valid Unicode, with credentials masked
