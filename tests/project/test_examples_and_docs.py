"""The examples and the code in the manual run."""

import re
import runpy
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import sgot
from sgot.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(script):
    runpy.run_path(str(script))
    assert Path(f"{script.stem}.png").stat().st_size > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_page(page):
    """Python blocks share one namespace, and `sgot` lines in shell blocks run as commands."""
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
        else:
            for line in re.findall(r"^sgot (.*)", code, re.MULTILINE):
                main(shlex.split(line, comments=True))
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_the_api_page_lists_every_public_name():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    modules = [sgot, *(getattr(sgot, name) for name in sgot._SUBMODULES)]
    names = [name for module in modules for name in module.__all__]
    names += [
        name for kind in (sgot.Spectrum, sgot.Spectra) for name in dir(kind) if name[0] != "_"
    ]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", text)] == []
