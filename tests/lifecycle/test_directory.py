"""The model directory: whole or refused, and holding nothing that it should not."""

import json
import shutil
import socket
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from tests import samples
from vobert_model import directory
from vobert_model.columns import Array
from vobert_model.directory import Model, check_writable, pack_model, write_model
from vobert_model.errors import VobertError
from vobert_workers.pipeline.config import load_config
from vobert_workers.pipeline.opening import open_model
from vobert_workers.pipeline.scan import scan
from vobert_workers.pipeline.training.train import train


@dataclass
class Part:
    name: str
    weights: Array


def small(name):
    encoder = {"config.json": name.encode(), "tokenizer.json": b"{}", "model.safetensors": b"weights"}
    return pack_model({}, {"part": Part(name, np.full(3, len(name), np.float32))}, encoder)


@pytest.fixture
def folder(tmp_path):
    write_model(tmp_path / "model", small("old"))
    return tmp_path / "model"


def test_parts_come_back_as_they_were_written(folder):
    part = Model(folder).part("part", Part)
    assert (part.name, part.weights.tolist(), part.weights.dtype) == ("old", [3, 3, 3], np.float32)
    assert Model(folder).id == small("old").id != small("newer").id


@pytest.mark.parametrize("written", range(6))
def test_a_writer_that_dies_at_any_file_leaves_the_old_model(folder, monkeypatch, written):
    replace, calls = Path.replace, iter(range(6))

    def replace_or_die(path, target):
        if next(calls) == written:
            raise KeyboardInterrupt
        replace(path, target)

    monkeypatch.setattr(Path, "replace", replace_or_die)
    with pytest.raises(KeyboardInterrupt):
        write_model(folder, small("newer"))
    assert Model(folder).held().part("part", Part).name == "old"
    assert not list(folder.rglob(".*"))


def test_a_new_model_removes_the_old_one_and_nothing_else(folder):
    held = Model(folder).held()
    (folder / "notes.txt").write_text("mine")
    write_model(folder, small("newer"))
    found = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    assert found == {*small("newer").files(), "notes.txt"}
    assert (held.encoder / "config.json").read_text() == "old"


@pytest.mark.parametrize("name", list(small("old").files()))
@pytest.mark.parametrize("harm", ["lost", "empty", "cut", "changed"])
def test_damage_to_any_file_is_named(folder, name, harm):
    data = (folder / name).read_bytes()
    (folder / name).unlink()
    if harm != "lost":
        (folder / name).write_bytes({"empty": b"", "cut": data[:-1], "changed": b"\xff" + data[1:]}[harm])
    with pytest.raises(VobertError, match=r"(damaged|no model in).*; "):
        Model(folder).held()


def test_a_later_format_is_told_from_damage_whatever_it_holds(folder):
    (folder / "model.json").write_text(json.dumps({"vobert_model_format": directory.FORMAT + 1, "id": [1]}))
    with pytest.raises(VobertError, match="later vobert; upgrade"):
        Model(folder)


@pytest.mark.parametrize("entry", ["parts", "arrays", "encoder"])
def test_a_manifest_cannot_point_outside_its_folder(folder, entry):
    manifest = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(manifest | {entry: f"../model/{manifest[entry]}"}))
    with pytest.raises(VobertError, match="damaged"):
        Model(folder)


def test_training_refuses_a_place_that_is_not_its_own(tmp_path):
    (tmp_path / "model.json").write_text('{"format": "layers-model"}')
    with pytest.raises(VobertError, match="not vobert's"):
        check_writable(tmp_path)
    with pytest.raises(VobertError, match="cannot write"):
        check_writable(tmp_path / "model.json" / "below")


def test_a_model_holds_no_secret_of_the_configuration_or_of_the_logs(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2-token")
    (config := tmp_path / "vobert.toml").write_text(
        '[kafka]\nusername = "me"\npassword = "hunter2-kafka"\n[input]\ndrop = {message = "${TOKEN}"}\n'
        '[[sinks]]\nkind = "splunk"\nurl = "https://splunk.example"\ntoken = "${TOKEN}"\n'
    )
    records = samples.base(600)
    records[50]["message"] = "connecting with password=hunter2-log to the store"
    train([samples.write(tmp_path / "log", records)], tmp_path / "model", load_config(config))
    files = Model(tmp_path / "model").files()
    assert {Path(name).suffix for name in files} == {".json", ".safetensors"}
    assert any(b"connecting with password" in data for data in files.values())
    assert not any(b"hunter" + b"2-" in data for data in files.values())


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_copy_reads_new_lines_with_no_network(base_model, tmp_path, monkeypatch, in_memory):
    monkeypatch.setenv("VOBERT_MODEL_ENCODER", "absent")
    monkeypatch.setattr(socket, "socket", None)
    model, config = open_model(shutil.copytree(base_model, tmp_path / "copy"))
    if in_memory:
        model = model.held()
        shutil.rmtree(model.folder)
    assert samples.ODD in str(
        list(scan([samples.write(tmp_path / "log", samples.probe())], model, config, True))
    )
