"""The manual's Python example, settings and links agree with the product."""

import re
import runpy
import tomllib
from pathlib import Path

import msgspec
import pytest

from tests import samples
from tests.manual.pages import PAGES, ROOT, blocks
from vobert_workers.pipeline.config import load_config


def test_the_python_example_finds_the_failure(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    samples.write(Path("yesterday.log"), samples.base())
    samples.write(Path("today.log"), samples.probe())
    Path("example.py").write_text(blocks(ROOT / "docs/python.md", "python")[0])
    runpy.run_path("example.py", run_name="__main__")
    assert capsys.readouterr().out == f"4 templates\nweb-1: new line reports a failure: {samples.ODD}\n"


def test_every_setting_is_listed_with_its_default():
    sections = re.findall(
        r"^## `\[(\w+)\]`(.*?)(?=^## )", (ROOT / "docs/configuration.md").read_text(), re.S | re.M
    )
    listed = {
        section: tomllib.loads(
            "\n".join(map(" = ".join, re.findall(r"^\| `(\w+)` \| `(.*?)` \|", text, re.M)))
        )
        for section, text in sections
    }
    actual = {name: value for name, value in vars(load_config()).items() if name not in ("sinks", "stated")}
    assert listed == msgspec.json.decode(msgspec.json.encode(actual))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
