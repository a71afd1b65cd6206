"""A model directory of each released format still opens, whole, and scores as it did.

The fixture of a released format never changes. REWRITE=1 writes that of the present one, if it has none.
"""

import json
import os
import string
from contextlib import chdir
from pathlib import Path

import pytest

import vobert
from tests import samples
from tests.profiles.offices import Office, word, write
from vobert_model.directory import FORMAT
from vobert_model.scoring.detector import Detector
from vobert_model.training import Summary
from vobert_workers.cli.main import main

OFFICE = Office(accounts=15, roles=3, rate=12)
NOISE = "fan sensor unreadable"


def tiny_encoder(folder):
    """Of random weights, so that the fixture is small."""
    import torch
    from tokenizers import BertWordPieceTokenizer
    from transformers import BertConfig, BertModel

    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters]
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(tokens), max_position_embeddings=48, initializer_range=0.5, **sizes)
    torch.manual_seed(0)
    BertModel(config, add_pooling_layer=False).save_pretrained(folder)
    BertWordPieceTokenizer({token: n for n, token in enumerate(tokens)}).save(str(folder / "tokenizer.json"))
    return str(folder)


def alerts_of(log, folder):
    return [alert for batch in vobert.scan(log, *vobert.open_model(folder)) for alert in batch]


def write_fixture(folder, scratch):
    """With every part that a model can have: rates, profiles, a verdict and the head that it teaches."""
    config = vobert.load_config(model={"encoder": tiny_encoder(scratch / "encoder")})
    later = [record | {"@timestamp": 1_772_409_600 + n} for n, record in enumerate(samples.base())]
    logs = [samples.write(scratch / "base", later), write(scratch / "office", OFFICE.counts(0, 6))]
    vobert.train(logs, folder, config)
    noise = samples.write(scratch / "noise", [samples.record(0, NOISE, level="error")])
    (scratch / "alert").write_text(json.dumps(alerts_of(noise, folder)[0]))
    main(["feedback", str(scratch / "alert"), "--benign", "--model", str(folder), "--who", "kim"])
    vobert.train(logs, folder, config)


@pytest.fixture(scope="module", params=range(1, FORMAT + 1))
def stored(request, tmp_path_factory):
    folder = Path(__file__).with_name(f"model-{request.param}")
    if os.environ.get("REWRITE") and request.param == FORMAT and not folder.exists():
        with chdir(tmp_path_factory.mktemp("scratch")):  # so that it holds no path of this machine
            write_fixture(folder, Path())
    return folder


def test_every_part_opens(stored):
    model, _ = vobert.open_model(stored)
    assert model.files()
    assert model.examples()
    assert model.part("summary", Summary).lines > 4000
    assert [anchor.template for anchor in model.part("detector", Detector).head.anchors] == [NOISE]


def test_it_finds_a_failure_and_a_step_out_of_order_and_heeds_its_verdict(stored, tmp_path):
    records = samples.base(400)
    records[100] |= {"message": samples.ODD, "level": "error"}
    records[300]["message"], records[302]["message"] = records[302]["message"], records[300]["message"]
    records.append(samples.record(400, NOISE, "web-2", level="error"))
    failure, order = alerts_of(samples.write(tmp_path / "log", records), stored)
    assert failure["event"]["reason"] == f"new line reports a failure: {samples.ODD}"
    assert order["event"]["reason"].startswith("step out of order")
    assert order["vobert"]["signals"]["sequence"] == pytest.approx(2.14e-5, rel=0.05), "as when it was stored"


def test_it_finds_an_account_in_another_role(stored, tmp_path):
    alerts = alerts_of(write(tmp_path / "log", OFFICE.counts(6, 9, [(0, 7, 1)])), stored)
    assert [a["vobert"]["entity"] for a in alerts if "profile" in a["vobert"]["signals"]] == [word(0)]
