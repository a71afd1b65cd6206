import pytest

from tests import samples
from vobert_workers.pipeline.opening import open_model
from vobert_workers.pipeline.scan import scan


@pytest.fixture
def scanned(tmp_path):
    """A function that scans some records with a model, and gives the documents."""

    def run(model, records, everything=False):
        log = samples.write(tmp_path / "scanned.jsonl", records)
        return [document for batch in scan([log], *open_model(model), everything) for document in batch]

    return run
