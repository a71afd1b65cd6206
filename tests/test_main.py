import os

import pytest

from tests.samples import vobert


@pytest.mark.parametrize(
    "arguments", [["--help"], ["worker", "--help"], ["report", "-", "--out", os.devnull]]
)
def test_what_scores_nothing_does_not_import_torch(arguments):
    process = vobert(*arguments, input="", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert process.returncode == 0
    assert "vobert_workers.cli.arguments" in imported
    assert "torch" not in imported


def test_with_no_command_it_shows_them_all():
    process = vobert()
    assert process.returncode == 0
    assert "print the alerts in log files" in process.stdout


@pytest.mark.parametrize(
    ("words", "command"),
    [("train a.log --model m", "train"), ("scan a.log --al", "scan"), ("model list --out m", "model list")],
)
def test_an_unknown_option_points_to_the_help_of_its_command(words, command):
    process = vobert(*words.split())
    assert process.returncode == 2
    assert process.stderr.endswith(f"; see 'vobert {command} --help'\n")
