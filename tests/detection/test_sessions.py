"""Orders that pass through fixed steps, learned from a history with a few incidents in it."""

import random

import pytest

from tests import samples
from vobert_workers.pipeline.config import load_config
from vobert_workers.pipeline.opening import open_model
from vobert_workers.pipeline.scan import scan
from vobert_workers.pipeline.training.train import train

STEPS = [
    "order {} received from customer",
    "stock reserved for order {}",
    "payment authorised for order {}",
    "invoice created for order {}",
    "parcel packed for order {}",
    "order {} handed to courier",
]
REWORDED = {
    STEPS[0]: "customer placed order {}",
    STEPS[1]: "reserved inventory for order {}",
    STEPS[2]: "order {}: payment has been approved",
}
UNLIKE = [f"{word} {{}}" for word in ("rcvd", "resv", "authz", "inv", "pkg", "shp")]
FAILURE = "card issuer timed out for order {}"
ROUTINE = "WARN: price lookup failed for order {} on shard 7"


def order(number, steps):
    return [
        samples.record(10 * number + i, step.format(number), order=number) for i, step in enumerate(steps)
    ]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, chance, records = tmp_path_factory.mktemp("orders"), random.Random(0), []
    for number in range(2400):
        steps = STEPS[:4] + [STEPS[4]] * chance.randint(1, 3) + STEPS[5:]
        steps[1:1] = [ROUTINE] * (number % 4 == 0)
        records += order(number, {7: [*STEPS[:2], FAILURE], 11: STEPS[:3]}.get(number % 600, steps))
    (folder / "config.toml").write_text('[window]\nkind = "session"\nkey = ["order"]')
    log = samples.write(folder / "orders.jsonl", records)
    return folder / "model", train([log], folder / "model", load_config(folder / "config.toml"))


def test_training_discounts_the_incidents_in_its_history(trained):
    assert trained[1].discounted == 8
    assert trained[1].rare_failures == [FAILURE.format("<*>")]


@pytest.mark.parametrize(
    "steps",
    [
        STEPS,
        [REWORDED.get(step, step) for step in STEPS],
        [*STEPS[:2], "loyalty points computed for order {}", *STEPS[2:]],
        *([*STEPS[:n], UNLIKE[n], *STEPS[n + 1 :]] for n in range(len(STEPS))),
        [UNLIKE[0], STEPS[1], UNLIKE[2], *STEPS[3:]],
        UNLIKE,
    ],
    ids=["as trained", "reworded", "with a harmless new line", *UNLIKE, "two past recognition", "all"],
)
def test_a_release_is_no_incident(trained, scanned, steps):
    (window,) = scanned(trained[0], order(5000, steps), everything=True)
    assert not window["vobert"]["anomalous"]


@pytest.mark.parametrize(
    ("steps", "reason", "about"),
    [
        ([*STEPS[:4], "printer crashed on order {}", *STEPS[4:]], "new line reports a failure", "printer"),
        ([*STEPS[:2], FAILURE], "rare line reports a failure", "card issuer"),
        (STEPS[:5], "missing step", "handed to courier"),
        ([STEPS[i] for i in (0, 1, 5, 2, 3, 4)], "step out of order", "was expected"),
        (STEPS[:3] + [STEPS[2]] * 4 + STEPS[3:], "repeated line", "payment authorised"),
        ([REWORDED.get(step, step) for step in STEPS[:5]], "missing step", "handed to courier"),
        (UNLIKE[:2], "missing step", ""),
        ([UNLIKE[0], UNLIKE[1], *[STEPS[2]] * 6, *STEPS[3:]], "repeated line", "payment authorised"),
        ([*UNLIKE[:4], "printer crashed on order {}", UNLIKE[5]], "new line reports a failure", "printer"),
    ],
)
def test_a_fault_is_explained(trained, scanned, steps, reason, about):
    (window,) = scanned(trained[0], order(5000, steps), everything=True)
    reasons = [cause["reason"] for cause in window["vobert"]["causes"]]
    assert any(each.startswith(reason) and about in each for each in reasons), reasons


@pytest.mark.parametrize(
    ("steps", "line", "alerts"),
    [
        (UNLIKE, "WARN: segfault id={} n=7", False),
        (UNLIKE, "WARN: segfault id={}", True),
        (UNLIKE, "ERROR: segfault id={} n=7", True),
        (STEPS, "WARN: segfault id={} n=7", True),
    ],
    ids=["in a release", "with other values", "graver", "with no release"],
)
def test_a_routine_warning_is_known_by_its_values_in_any_words(trained, scanned, steps, line, alerts):
    (window,) = scanned(trained[0], order(5000, [steps[0], line, *steps[1:]]), everything=True)
    assert window["vobert"]["anomalous"] == alerts


def test_lines_of_one_time_from_several_sources_may_come_in_any_order(trained, tmp_path):
    tied = [each | {"@timestamp": "2025-03-02T00:00:00Z"} for each in order(5000, STEPS)]
    parts = [samples.write(tmp_path / f"{n}.jsonl", tied[n::2][::-1]) for n in (1, 0)]
    (window,) = [each for batch in scan(parts, *open_model(trained[0]), True) for each in batch]
    assert (window["vobert"]["line_count"], window["vobert"]["anomalous"]) == (len(STEPS), False)
