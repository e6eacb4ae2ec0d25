"""Runs the Python examples of the manual, and checks that it and the docstrings cover the package."""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from reference import ROOT

import posenc
import posenc.torch

PUBLIC = [name for name in dir(posenc._core) if not name.startswith("_")] + ["Cache", "LayerNorm", "RmsNorm"]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.filterwarnings("ignore::posenc.ModelWarning")
@pytest.mark.parametrize("page", ["README.md", "python/README.md", "docs/python.md", "docs/reference.md"])
def test_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    for example in examples(ROOT / page):
        exec(compile(example, page, "exec"), names)


def test_every_name_has_a_docstring_and_a_place_in_the_manual():
    manual = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("python.md", "reference.md"))
    assert [name for name in PUBLIC if not re.search(rf"[`.]{name}\b", manual)] == []
    assert [name for name in PUBLIC if not getattr(posenc, name).__doc__] == []


def test_the_description_has_no_link_that_breaks_on_pypi():
    links = re.findall(r"\]\((.*?)\)", metadata.metadata("posenc").get_payload())
    assert links and all(link.startswith("https://") for link in links)


def test_the_command_is_of_the_same_version():
    output = subprocess.check_output([Path(sys.executable).with_name("posenc"), "--version"], text=True)
    assert posenc.__version__ in output
