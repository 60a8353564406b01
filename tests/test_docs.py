"""Every Python and shell example in the manual runs, page by page and in order."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
# The public data sets that examples read.
PUBLIC = re.compile(r"\b(online_retail|groceries|superstore|connect|chess|mushroom|retail)\w*\.\w")


@pytest.fixture
def examples(page, request, tmp_path, monkeypatch):
    """A page's examples, in a folder with the files that they read."""
    examples = EXAMPLE.findall(page.read_text())
    if any(PUBLIC.search(code) for _, code in examples):
        for file in request.getfixturevalue("data").iterdir():
            (tmp_path / file.name).symlink_to(file)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return examples


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text()) and page != TUTORIAL],
    ids=lambda page: page.name,
)
def test_examples(page, examples):
    names = {}
    for language, code in examples:
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        else:
            done = subprocess.run(
                ["bash", "-ec", code], capture_output=True, text=True, timeout=600
            )
            assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", [TUTORIAL], ids=["tutorial.md"])
def test_the_tutorial_as_a_notebook(examples):
    cells = [code if language == "python" else f"%%bash -e\n{code}" for language, code in examples]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.execute(notebook, kernel_name="python3", timeout=600)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.outputs]
    tables = [own["text/html"] for own in shown if "<table" in own.get("text/html", "")]
    assert any("ALARM CLOCK BAKELIKE GREEN, ALARM CLOCK BAKELIKE RED" in own for own in tables)
    (plot,) = (own[kind] for own in shown if (kind := "application/vnd.plotly.v1+json") in own)
    assert plot["data"][0]["type"] == "bar"


def test_the_reference_follows_the_code():
    maker = runpy.run_path(str(ROOT / "docs/make_reference.py"))
    assert maker["PAGE"].read_text(encoding="utf-8") == maker["page"](), "Run: make reference"


def test_the_readme_shows_real_output(tmp_path):
    readme = (ROOT / "README.md").read_text()
    code, shown = re.search(r"```python\n(.*?)```\s+```text\n(.*?)```", readme, re.DOTALL).groups()
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, cwd=tmp_path)
    assert done.stdout.decode() == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not heading or heading in anchors(target), f"{name}#{heading}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
