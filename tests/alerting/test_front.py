"""How far the stream has got, told from the window stages' tallies."""

import pytest

from tests.alerting.streams import MONDAY
from vobert_model.alerting.counts import NO_COUNTS, Tally
from vobert_model.alerting.front import Front
from vobert_model.events import DAY, HOUR, MINUTE


def front_after(*tallies, partitions=3):
    """In minutes. Each tally is a partition, with the time, arrival and watermark of its lines."""
    front = Front(partitions)
    for partition, *times in tallies:
        time, _ = front.take(partition, Tally(NO_COUNTS, *(MONDAY + n * MINUTE for n in times), 0, False))
    return round((time - MONDAY) / MINUTE) if time else None


def test_a_stopped_partition_holds_the_stream_back_however_far_the_others_get():
    assert front_after((0, 10, 10, 11), (1, 10, 10, 11)) is None
    assert (
        front_after((0, 9, 9, 10), (1, 9, 9, 10), (2, 9, 9, 10), (0, 500, 500, 501), (1, 500, 500, 501)) == 10
    )


def test_silence_moves_it_on_from_the_lines_own_times():
    assert front_after(*[(partition, -5000, 0, 30) for partition in range(3)]) == -4970


@pytest.mark.parametrize("error", [-2 * HOUR, 2 * HOUR, 9000 * DAY])
def test_one_wrong_clock_moves_nothing(error):
    assert front_after((0, error // MINUTE, 0, 1), (1, 0, 0, 1), (2, 0, 0, 1)) == 1


def test_a_whole_fleet_may_be_in_another_zone():
    assert front_after(*[(partition, 540, 0, 1) for partition in range(3)]) == 541


def test_a_replayed_tally_is_known_after_a_restart():
    front = Front(1)
    assert front.is_new(0, [5, 1, 0])
    front = Front(1, front.save())
    assert [front.is_new(0, mark) for mark in ([4, 0, 0], [5, 1, 0], [5, 1, 1], [6, 0, 0])] == [
        False,
        False,
        True,
        True,
    ]
