"""The commands and code of the manual and the notebooks, run as they stand."""

import json
import re
import runpy
import shlex
from pathlib import Path

import pytest
import simulated_sources

import leagues

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RELEASED = sorted(ROOT.glob("tests/stored/manual-*/*.txt"))
"""The examples of each release, which must keep running as they stand. They are never edited."""
COMMANDS = {"sh": r"^predictor (.*)", "text": r"(?:^\$ |bin/)predictor ([^>&\n]*)"}
"""Text may be a transcript, or a line for cron. The Odds API's examples run beside its server's tests."""


def parse_examples(page):
    """Return a page's runnable steps as (kind, value). A block with a name after its language is a file."""
    steps = []
    blocks = re.findall(
        r"^```(\w+) ?(\S*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )
    for language, file_name, text in blocks:
        if file_name:
            steps.append(("file", (file_name, text)))
        elif language == "python":
            steps.append(("python", text))
        elif language in COMMANDS:
            lines = re.findall(COMMANDS[language], text, re.MULTILINE)
            steps += [("command", shlex.split(line, comments=True)) for line in lines]
    return steps


def select_pages():
    """Return the current pages with examples, and each released page that no current page starts with.

    A step may depend on the earlier steps of its page, so a page that differs runs whole.
    """
    current = {page: steps for page in PAGES if (steps := parse_examples(page))}
    released = {page: parse_examples(page) for page in RELEASED}
    return list(current) + [
        page
        for page, steps in released.items()
        if not any(current_steps[: len(steps)] == steps for current_steps in current.values())
    ]


@pytest.fixture
def working_directory(mirror, invented_today, tmp_path, monkeypatch):
    simulated_sources.serve_sources(mirror)
    simulated_sources.write_files(tmp_path / "data")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", select_pages(), ids=lambda page: str(page.relative_to(ROOT)))
def test_examples(page, working_directory, cli):
    names = {}
    for kind, value in parse_examples(page):
        if kind == "file":
            file_name, text = value
            Path(file_name).write_text(text, encoding="utf-8")
        elif kind == "python":
            exec(value, names)
        else:
            run = cli(*value)
            assert run.code == 0, f"{shlex.join(value)}: {run.err}"


@pytest.mark.parametrize(
    ("name", "options", "matches"),
    [
        ("nfl", {}, 32 * 17 // 2),
        ("nhl", {}, 32 * 82 // 2),
        ("epl", {}, 20 * 19),
        ("epl", {"provider": "football-data"}, 20 * 19),
    ],
)
def test_the_simulated_leagues_have_whole_seasons(working_directory, name, options, matches):
    table = leagues.load(name, season=2024, warm_up=False, **options)
    assert leagues.is_played(table)[table["season"] == 2024].sum() == matches


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in list_anchors(target)


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("file", ["commands.md", "api.md"])
def test_the_reference_is_current(file):
    write = runpy.run_path(ROOT / "docs/write_reference.py")["PAGES"][file]
    assert (ROOT / "docs" / file).read_text(encoding="utf-8") == write(), "Run `make reference`."


def test_the_legend_explains_every_column_of_the_demo(cli):
    for command in ("backtest", "predict"):
        run = cli(command, "demo", "--legend")
        explained = re.findall(r"^  (\w+(?:, \w+)*)  ", run.err, re.MULTILINE)
        columns = set(run.out.splitlines()[0].split()) - {"date", "home", "away"}
        assert set(", ".join(explained).split(", ")) == columns


def list_output_types(notebook):
    """Return the MIME types of the outputs of each cell."""
    cells = json.loads(notebook)["cells"]
    return [[sorted(output.get("data", ())) for output in cell.get("outputs", ())] for cell in cells]


@pytest.mark.parametrize("notebook", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_is_stored_with_its_outputs(notebook):
    stored = notebook.read_text(encoding="utf-8")
    fresh = runpy.run_path(ROOT / "notebooks/refresh.py")["execute_notebook"](notebook)
    assert list_output_types(stored) == list_output_types(fresh), "Run `make notebooks`."
    assert "image/png" in stored
    assert len(stored) < 150_000
