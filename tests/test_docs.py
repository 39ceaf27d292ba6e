"""Runs each page's `console` and `python` blocks in order, in one folder. A block with a title is a file.

Output shown under a command must match to 8 decimals, and a `text` block after one must be part of its output.
`sh` blocks need make or a cluster, and are not run.
"""

import re
import shlex
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import gpexp
from gpexp.analysis.tables import TABLE_NAMES, table_named
from gpexp.experiments import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def rounded(text):
    return re.sub(r"\d+\.\d{9,}", lambda number: str(round(float(number[0]), 8)), text)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if re.search("```(console|python)", page.read_text())], ids=lambda page: page.name
)
def test_a_page_runs(page, command, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    names, printed = {"__name__": "page"}, ""
    for language, title, body in BLOCK.findall(page.read_text()):
        if title:
            Path(title).write_text(body)
        elif language == "python":
            exec(body, names)
        elif language == "text" and printed:
            assert body in printed
        for line, shown in re.findall(r"^\$ gpexp (.*)\n([^$]*)", body, re.MULTILINE) if language == "console" else ():
            finished = command(*shlex.split(line.partition(" > ")[0]))
            assert finished.status == 0, finished.err
            assert not shown or rounded(finished.out) == shown
            printed = finished.out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            assert anchor in [
                title.lower().replace(" ", "-").rstrip("?")
                for title in re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            ]


def test_the_manual_names_everything():
    def page(name):
        return (ROOT / "docs" / name).read_text()

    assert [name for name in gpexp.catalogue().name if f"`{name}`" not in page("settings.md")] == []
    assert [name for name in TABLE_NAMES if ", ".join(table_named(name).columns.split()) not in page("tables.md")] == []
    assert [name for name in gpexp.__all__ if not re.search(rf"[`.]{name}\b", page("commands.md"))] == []
    assert [name for name in cli.app.commands if f"| `gpexp {name}" not in page("commands.md")] == []
    assert [each.name for each in PAGES[1:] if f"(docs/{each.name})" not in PAGES[0].read_text()] == []
    for name in ("CHANGELOG.md", "CITATION.cff"):
        assert gpexp.__version__ in (ROOT / name).read_text()


def test_the_examples_run(command, tmp_path):
    assert command("record", ROOT / "examples" / "quartic.py", "--no-report").status == 0
    assert command("table", "results/quartic", "runs").table.evaluations.tolist() == [500 * 51]
    for name in ("my_problem", "my_operator"):
        assert (
            command("run", ROOT / "examples" / f"{name}.toml", "--no-report", "--set", "runs=1", "--jobs", 1).status
            == 0
        )
        assert "exact" in set(command("table", f"results/{name}", "verdicts", "--jobs", 1).table.theorem)


@pytest.mark.parametrize("name", ["schema_theorem", "bloat"])
def test_a_lecture_runs_with_no_warning(name, tmp_path):
    notebook = nbformat.read(ROOT / "examples" / f"{name}.ipynb", 4)

    def printed():
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
        assert [output.text for output in outputs if output.get("name") == "stderr"] == []
        return "".join(output.get("text", "") for output in outputs)

    saved = printed()
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert printed() == saved != ""
    assert (
        sum("image/svg+xml" in out.get("data", ()) for cell in notebook.cells for out in cell.get("outputs", ())) >= 3
    )
