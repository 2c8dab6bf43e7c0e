"""Sites of simulated leagues in a browser, compared with the output of the commands."""

import json
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urldefrag

import pandas as pd
import pytest
import simulated_sources
from browsing import chromium

from predictor.cli import main
from predictor.site import section_builder

RUNS = ["--runs", "300"]
FRAME = """async url => {
    const frame = document.createElement("iframe");
    frame.style = "border: 0; height: 700px; width: 360px; visibility: hidden";
    frame.src = url;
    await new Promise(loaded => { frame.onload = loaded; document.body.replaceChildren(frame); });
    return frame;
}"""
"""Opens a page in a frame, which is laid out like a window, and spares the cost of a tab and of painting."""
ROWS = """(page, selector) => [...page.querySelectorAll(selector)].map(row => Object.fromEntries([
    ["name", row.querySelector("th a")?.textContent],
    ...[...row.querySelectorAll("[data-figure]")].map(x => [x.dataset.figure, x.textContent]),
]))"""
TEXTS = "(page, selector) => [...page.querySelectorAll(selector)].map(x => x.innerText)"
INSPECT = """page => {
    const root = page.documentElement;
    const overflows = {};
    for (const width of [360, 1200]) {
        page.defaultView.frameElement.style.width = `${width}px`;
        overflows[root.clientWidth] = root.scrollWidth - root.clientWidth;
    }
    return {
        overflows,
        links: [...page.links].map(x => x.href),
        ids: [...page.querySelectorAll("[id]")].map(x => x.id),
        text: page.body.innerText,
        scripts: page.scripts.length,
    };
}"""


class League(NamedTuple):
    sources: list
    day: str
    teams: int
    directory: Path


@pytest.fixture(scope="module")
def browser():
    with chromium("--allow-file-access-from-files") as launched:
        yield launched


@pytest.fixture(scope="module", params=["soccer", "nfl", "nhl"])
def league(request, tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    day, teams = "2025-12-02", 32
    if request.param == "soccer":
        files = {f"{year}.csv": simulated_sources.build_football_data_season(year) for year in (2023, 2024)}
        day, teams = "2024-09-20", 20
    elif request.param == "nfl":
        files = {"games.csv": simulated_sources.build_nfl_games()}
    else:
        files = {f"{week}.json": reply for week, reply in simulated_sources.build_nhl_weeks().items()}
        day = "2024-10-20"
    for name, content in files.items():
        (data / name).write_bytes(content)
    directory = tmp_path_factory.mktemp("site")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(section_builder, "_HISTORY_POINT_RANGE", (2, 2))
        if request.param != "soccer":  # Their earlier outlooks are slow, and are drawn alike.
            patch.setattr(section_builder, "build_projection_history", lambda *_, **__: None)
        assert main(["publish", str(data), "--as-of", day, *RUNS, "--output", str(directory)]) == 0
    return League([data, "--as-of", day], day, teams, directory)


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    holder = tmp_path_factory.mktemp("holder") / "holder.html"
    holder.write_text("<!doctype html><body>")
    opened = browser.new_page(viewport={"width": 100, "height": 100})
    opened.goto(holder.as_uri())
    return opened


def evaluate_page(page, url, page_function, selector=None):
    """Return the result of `page_function` on the page at `url`, with every match expanded."""
    script = f"""async ([url, selector]) => {{
        const page = (await ({FRAME})(url)).contentDocument;
        page.querySelectorAll("details").forEach(x => x.open = true);
        return JSON.stringify(({page_function})(page, selector));
    }}"""
    return json.loads(page.evaluate(script, [url, selector]))


def test_every_link_at_both_widths(page, league):
    errors = []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on(
        "request", lambda x: x.url.startswith((league.directory.as_uri(), "data:")) or errors.append(x.url)
    )
    pending, ids, links = [(league.directory / "index.html").as_uri()], {}, set()
    while pending:
        url = pending.pop()
        if url in ids:
            continue
        inspection = evaluate_page(page, url, INSPECT)
        assert (inspection["overflows"], inspection["scripts"]) == ({"360": 0, "1200": 0}, 0), url
        assert len(inspection["text"]) > 200, url
        assert not {"nan", "nan%", "None", "--refresh"} & set(inspection["text"].split()), url
        ids[url] = {"", *inspection["ids"]}
        new = {urldefrag(link) for link in set(inspection["links"])} - links
        links |= new
        pending += [link.url for link in new]
    assert errors == []
    assert set(ids) == {file.as_uri() for file in league.directory.glob("*.html")}
    assert len(ids) == 4 + league.teams
    assert [link for link in links if link.fragment not in ids[link.url]] == []


def get_rows(page, league, file, selector):
    return evaluate_page(page, (league.directory / file).as_uri(), ROWS, selector)


def get_texts(page, league, file, selector):
    return evaluate_page(page, (league.directory / file).as_uri(), TEXTS, selector)


def parse_number(text):
    return float(text.replace("−", "-").strip("%<>"))


def is_rounded(text, value):
    """Return whether `text` is `value`, rounded to as many decimals as `text` has."""
    if text[0] in "<>":
        return value < 0.005 if text[0] == "<" else value >= 0.995
    scaled = 100 * value if text.endswith("%") else value
    return abs(parse_number(text) - scaled) <= 0.5 * 10 ** -len(text.partition(".")[2]) + 1e-9


FULL_NAMES = {"KC": "Kansas City Chiefs", "Man City": "Manchester City", "Boston Bruins": "Boston Bruins"}


def test_the_week_is_that_of_predict_explain_and_odds(page, league, cli):
    cards = get_rows(page, league, "index.html", ".match summary")
    table = cli("predict", *league.sources, "--format", "csv").table
    assert len(cards) == len(table) > 5
    for card, row in zip(cards, table.to_dict("records"), strict=True):
        outcomes = [x for x in ("home", "draw", "away") if f"p_{x}" in card]
        assert all(is_rounded(card[f"p_{x}"], row[f"p_{x}"]) for x in outcomes)
        assert card["Fair odds"] == " · ".join(f"{row[f'fair_{x}']:.2f}" for x in outcomes)
        assert card["Expected score"] == f"{row['expected_home']:.1f} – {row['expected_away']:.1f}"
        assert parse_number(card["Total"]) == round(row["model_total"], 2)
        if card["Spread"] != "Level":
            team, _, line = card["Spread"].rpartition(" ")
            home_line = parse_number(line) if team in (row["home"], card["home"]) else -parse_number(line)
            assert home_line == round(row["model_spread"], 2)
    assert {card[side] for card in cards for side in ("home", "away")} & set(FULL_NAMES.values())

    first = ["--match", *table.loc[0, ["home", "away"]], "--format", "csv"]
    parts = cli("explain", *league.sources, *first).table
    margin = get_texts(page, league, "index.html", "#match-1 .reasons .sum td")
    assert margin[int(parts["expected_margin"].iat[0] < 0)] == f"{abs(parts['expected_margin'].iat[0]):.2f}"
    prices = {f"{x:.2f}" for x in cli("odds", *league.sources, *first).table["fair_odds"]}
    shown = get_texts(page, league, "index.html", "#match-1 .markets tbody td:last-child")
    assert len(shown) >= 6
    assert set(shown) <= prices


def test_the_ratings_are_those_of_ratings(page, league, cli):
    shown = get_rows(page, league, "ratings.html", "tbody tr")
    now = cli("ratings", *league.sources, "--format", "csv").table.set_index("team")
    week_ago = f"{pd.Timestamp(league.day) - pd.Timedelta(days=7):%Y-%m-%d}"
    before = cli("ratings", league.sources[0], "--as-of", week_ago, "--format", "csv").table.set_index("team")
    now["change"] = now["rating"] - before["rating"]
    assert len(shown) == len(now) == league.teams
    for row, (team, expected) in zip(shown, now.iterrows(), strict=True):
        assert row["name"] == FULL_NAMES.get(team, row["name"])
        assert all(is_rounded(row[x], expected[x]) for x in ("rating", "change", "attack", "defence"))


def test_the_outlook_is_that_of_simulate(page, league, cli):
    shown = {row["name"]: row for row in get_rows(page, league, "outlook.html", ".chances tbody tr")}
    ranked = [row["name"] for row in get_rows(page, league, "ratings.html", "tbody tr")]
    names = dict(zip(cli("ratings", *league.sources, "--format", "csv").table["team"], ranked, strict=True))
    table = cli("simulate", *league.sources, *RUNS, "--format", "csv").table
    assert len(shown) == len(table)
    for expected in table.to_dict("records"):
        row = shown[names[expected["team"]]]
        assert "p_title" in row
        for column in row.keys() - {"name"}:
            text = {"✓certain": "100%", "–impossible": "0%"}.get(row[column], row[column])
            assert is_rounded(text, expected[column]), (expected["team"], column)


def test_the_record_is_that_of_backtest(page, league, cli):
    assert "This is a backtest" in get_texts(page, league, "record.html", ".lead")[0]
    previous_day = f"{pd.Timestamp(league.day) - pd.Timedelta(days=1):%Y-%m-%d}"
    options = ["--season", league.day[:4], "--to", previous_day, "-m", "kalman", "--format", "csv"]
    scores = cli("backtest", league.sources[0], *options).table.query("model != 'base-rate'")
    expected = [f"{row.matches} {row.log_loss:.4f} {row.brier:.4f}" for row in scores.itertuples()]
    shown = get_texts(page, league, "record.html", ".scorecard tbody tr")
    assert [" ".join(text.split()[-3:]) for text in shown] == expected


@pytest.fixture(scope="module")
def without_scripts(browser):
    return browser.new_page(
        java_script_enabled=False, color_scheme="dark", viewport={"width": 360, "height": 300}
    )


def test_a_match_opens_by_keyboard_without_scripts(without_scripts, league):
    page = without_scripts
    page.goto((league.directory / "index.html").as_uri())
    assert not page.is_visible("#match-1 .markets")
    for key in ["Tab"] * 6 + ["Enter"]:  # Past the link that skips, and the four pages.
        page.keyboard.press(key)
    assert page.is_visible("#match-1 .markets")


def test_a_frame_shows_overflow_and_console_errors(page, tmp_path):
    faulty = tmp_path / "faulty.html"
    faulty.write_text('<!doctype html><body style="margin: 0"><p style="width: 400px"><img src="none.png">')
    with page.expect_console_message(), page.expect_request("**/none.png"):
        assert evaluate_page(page, faulty.as_uri(), INSPECT)["overflows"] == {"360": 40, "1200": 0}
