"""Envelopes, snapshots and replays, without a broker."""

import contextlib
import json
import random
import zlib
from dataclasses import replace
from itertools import chain

import numpy as np
import pytest
import structlog

from tests.windows.test_windower import KINDS, columns, numbers, reference, steady, traffic
from vobert_model.columns import Coded, objects
from vobert_model.errors import VobertError
from vobert_model.windows import Windows, weight
from vobert_model.windows.cutting import GRACE
from vobert_workers.kafka.bus.records import MAX_BYTES
from vobert_workers.kafka.roles.merger import Merger
from vobert_workers.kafka.runtime import envelopes, snapshots
from vobert_workers.kafka.runtime.envelopes import CorruptEnvelopeError, pack, seal, unpack
from vobert_workers.kafka.runtime.logs import RateLimit
from vobert_workers.kafka.runtime.pacing import Lead
from vobert_workers.kafka.runtime.snapshots import Snapshot, Snapshots
from vobert_workers.pipeline.config import load_config


def noisy(count, width):
    chance = random.Random(0)
    return replace(
        columns(steady(count)), text=objects([chance.randbytes(width).hex() for _ in range(count)])
    )


def test_any_damage_to_an_envelope_is_noticed():
    message = pack({"lines": envelopes.dump_lines(noisy(3, 4))})
    flipped = [message[:at] + bytes([message[at] ^ 1]) + message[at + 1 :] for at in range(len(message))]
    for damaged in [None, *flipped, *(message[:end] for end in range(len(message)))]:
        with pytest.raises(CorruptEnvelopeError):
            unpack(damaged)


def test_an_envelope_of_another_version_stops_the_worker_rather_than_being_skipped():
    body = b"\x02" + pack({})[5:]
    with pytest.raises(VobertError, match="a later vobert"):
        unpack(zlib.crc32(body).to_bytes(4) + body)


def test_lines_are_split_to_fit_and_only_the_last_piece_is_called_so():
    lines = noisy(3000, 1000)
    messages = list(seal(lines, lambda piece, last: [envelopes.dump_lines(piece), last]))
    pieces, lasts = zip(*map(unpack, messages), strict=True)
    assert max(map(len, messages)) <= MAX_BYTES
    assert lasts == (False,) * (len(messages) - 1) + (True,)
    assert lines.concat(list(map(envelopes.load_lines, pieces))).dump() == lines.dump()


def test_a_window_too_large_for_a_message_keeps_its_lines_and_id():
    window = Windows(noisy(10_000, 500), np.array([10_000]), np.array([False]))
    (message,) = seal(window, lambda piece, _: envelopes.dump_windows(piece))
    assert len(message) <= MAX_BYTES
    assert envelopes.load_windows(unpack(message)).ids() == window.ids()


def test_a_document_too_large_for_a_message_is_shortened():
    encoded = envelopes.as_json({"id": "abc", "lines": [{"text": "\x01" * 8192}] * 40})
    assert len(encoded) <= MAX_BYTES
    assert json.loads(encoded)["id"] == "abc"


def test_the_complete_snapshot_that_got_furthest_wins_whatever_was_written_last(monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_BYTES", 8)
    successor, frozen, killed = (Snapshots("state", load_config().kafka) for _ in range(3))
    written = [
        *chain(*frozen.write(0, Snapshot(10, "first"))),
        *chain(*successor.write(0, Snapshot(20, "replaced"))),
        *chain(*successor.write(0, Snapshot(100, "furthest"))),
        *killed.write(0, Snapshot(200, "unfinished"))[0][:-1],
        *chain(*frozen.write(0, Snapshot(30, "stale"))),
    ]
    compacted = {key: value for key, value in {out.key: out.value for out in written}.items() if value}
    assert snapshots._furthest(compacted) == Snapshot(100, "furthest")
    assert {key.split()[0] for key in compacted} == {b"100", b"200", b"30"}


@pytest.mark.parametrize("settings", KINDS, ids=lambda settings: settings.kind)
@pytest.mark.parametrize("seed", range(10))
def test_parsers_that_trail_and_repeat_themselves_give_the_plain_windows(settings, seed):
    chance, config = random.Random(seed), replace(load_config(), window=settings)
    lines = [line._replace(time=line.time + line.number) for line in traffic(chance, GRACE // 2)]
    lines = [line._replace(number=number) for number, line in enumerate(lines)]
    sources = {f"logs:{n}": [] for n in range(3)}
    for line in lines:
        chance.choice(list(sources.values())).append(line)
    merger, closed, read = Merger(config), [], dict.fromkeys(sources, 0)
    envelope = {"topics": {"logs": ["id", 3]}, "lines": None, "clocks": {}, "end": False}
    envelope["epochs"] = dict.fromkeys(sources, 0)

    while unread := [source for source in sources if read[source] < len(sources[source])]:
        source = chance.choice(unread)
        start = max(0, read[source] - chance.choice([0, 0, 0, 15]))
        some = sources[source][start : start + chance.randint(1, 30)]
        read[source] = start + len(some)
        sent = replace(columns(some), source=Coded.repeat(source, len(some)))
        news = {"lines": envelopes.dump_lines(sent), "clocks": {source: some[-1].arrival}}
        closed += numbers(merger.take(unpack(pack(envelope | news)))[0])
        if chance.random() < 0.3:
            merger = Merger(config, unpack(pack(merger.save())))
    closed += numbers(merger.take(envelope | {"end": True})[0])
    assert sorted(closed) == reference(lines, settings)


def test_a_repeated_error_is_logged_once_a_minute_with_its_count(monkeypatch):
    limit, logged = RateLimit(), []
    for second in range(100):
        monkeypatch.setattr("time.monotonic", lambda second=second: 1000.0 + second)
        with contextlib.suppress(structlog.DropEvent):
            logged.append(limit(None, "error", {"event": "down"}))
    assert logged == [{"event": "down"}, {"event": "down", "repeats": 59}]


def test_an_envelope_inflates_to_a_bounded_size_however_well_it_compresses():
    lines = replace(columns(steady(5000)), text=objects(["x" * 8000] * 5000))
    pieces = [
        envelopes.load_lines(unpack(m)) for m in seal(lines, lambda piece, _: envelopes.dump_lines(piece))
    ]
    assert sum(map(len, pieces)) == 5000
    assert max(map(weight, pieces)) <= 8 * 2**20


def test_the_lead_is_that_of_the_fullest_partition_until_the_slowest_source_catches_up():
    lead = Lead(partitions=2)
    lead.add(10, np.array([0, 0, 1]), 100)
    lead.add(20, np.array([1, 1]), 100)
    assert [lead.over(slowest) for slowest in (5, 10, 20)] == [300, 200, 0]


def envelope_of(offsets, epoch=0):
    lines = columns(steady(len(offsets)))
    lines = replace(lines, source=Coded.repeat("logs:0", len(lines)), offset=np.array(offsets))
    news = {"lines": envelopes.dump_lines(lines), "epochs": {"logs:0": epoch}}
    return unpack(pack(news | {"topics": {}, "clocks": {}, "end": False}))


def test_an_offset_that_is_used_again_in_a_later_epoch_is_no_repeat():
    merger = Merger(config := load_config())
    before, after = (range(10), 0), (range(5, 8), 2)
    for offsets, epoch in [before, after, (range(5), 0), after, (range(5, 9), 2)]:
        merger.take(envelope_of(offsets, epoch))
        merger = Merger(config, unpack(pack(merger.save())))
    assert sorted(merger.windower.flush().lines.offset) == sorted([*range(10), *range(5, 9)])


def test_a_setting_added_later_does_not_strand_the_open_windows():
    merger = Merger(config := load_config())
    merger.take(envelope_of(range(3)))
    state = unpack(pack(merger.save()))
    del state["settings"]["span"]
    assert Merger(config, state).windower.held_bytes
