import pytest

from vobert_model.events import Level
from vobert_model.kinds.kind import Kind
from vobert_model.lines import Outcome
from vobert_model.network.encoder import Encoder, fetch
from vobert_model.severity import Critic, Wording, severity
from vobert_workers.pipeline.config import ModelSettings

GRAVE = [
    "payment gateway refused connection",
    "write to <*> failed: No space left on device",
    "java.lang.OutOfMemoryError: Java heap space",
    "replica <*> is unreachable",
    "scan found corruption in <*>",
    "no response from <*>",
    "orderNo=<*> failed",
    "batch no. <*> rejected",
    "upload cached=no failed",
    "backup failed without errors in its log",
    "checksum mismatch in segment <*>",
    "context deadline exceeded while calling inventory",
]
HARMLESS = [
    "feature flags refreshed in <*>",
    "received SIGTERM, shutting down",
    "Gracefully stopping worker <*>",
    "Received signal <*>; terminating.",
    "migration <*> finished without errors",
    "scan found no corruption in <*>",
    "snapshot <*> was restored without conflicts",
    "metrics exporter listening on <*>",
    "telemetry batch of <*> spans flushed",
    "cache entry <*> invalidated",
]


@pytest.fixture(scope="module")
def wording():
    embed = Encoder(fetch(ModelSettings().encoder)).embed
    critic = Critic(Wording.fit(embed), embed)
    return lambda template: critic.judge([template], embed([template]))[0]


@pytest.mark.parametrize("template", GRAVE + HARMLESS)
def test_a_line_is_judged_by_its_wording(wording, template):
    assert (wording(template) > 0) == (template in GRAVE)


def test_a_level_or_a_status_outweighs_calm_words():
    assert severity(Kind("", Level.INFO, Outcome.SUCCESS), -9) < 0
    assert severity(Kind("", Level.ERROR, Outcome.NONE), -9) > 0
    assert severity(Kind("", Level.INFO, Outcome.FAILED), -9) > 0
    assert severity(Kind("", Level.DEBUG, Outcome.NONE), 3) < 0
