"""The pages in a real browser, and names that must stay text."""

import io

import pandas as pd
import pytest
from browsing import chromium
from samples import simulated

import backtests
import predictor
from backtests import plots

MARKUP_NAMES = [
    "<script>document.title='x'</script>",
    "$x^$",
    "[red]",
    "=1+1",
    "<img src=x>",
    "a|b",
    "@here",
    "\x1b[2J",
]


@pytest.fixture(scope="module")
def markup_csv(tmp_path_factory):
    table, path = simulated("soccer", seasons=2), tmp_path_factory.mktemp("report") / "matches.csv"
    names = dict(zip(table["home"].unique(), MARKUP_NAMES, strict=True))
    table.assign(home=table["home"].map(names), away=table["away"].map(names), league=MARKUP_NAMES[0]).to_csv(
        path, index=False
    )
    return path


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def open_page(browser, path, width):
    page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("script, img:not([src^='data:'])").count() == 0
    return page


def test_the_report(browser, cli, markup_csv, tmp_path):
    options = ["-m", "kalman", "-m", "elo", "--trust", "1"]  # Without trust there is no bet to plot.
    assert cli("compare", markup_csv, *options, "--report", tmp_path / "r.html").code == 0
    for width in (360, 1200):
        page = open_page(browser, tmp_path / "r.html", width)
        assert MARKUP_NAMES[0] in page.inner_text("h1")
        assert "lowest log loss" in page.inner_text(".verdict")
        headings = [
            "Ranking",
            "Calibration",
            "Underdog bias",
            "Running log loss",
            "Ratings over time",
            "Bankroll",
        ]
        assert page.locator("h2").all_inner_texts() == [*headings, "To reproduce"]
        assert page.evaluate("[...document.images].map(x => x.naturalWidth > 0)") == [True] * 8


def test_the_page_of_predictions(browser, cli, markup_csv, write):
    html = cli("predict", markup_csv, "--as-of", "2020-09-01", "--format", "html").out
    assert MARKUP_NAMES[0] in open_page(browser, write(html, "p.html"), 360).inner_text(".scroll table")


def test_names_stay_text_in_the_terminal_csv_and_markdown(cli, markup_csv):
    output = cli("ratings", markup_csv).out
    assert "[red]" in output
    assert "\x1b" not in output
    assert "'=1+1" in set(pd.read_csv(io.StringIO(cli("ratings", markup_csv, "--format", "csv").out))["team"])
    markdown = cli("predict", markup_csv, "--as-of", "2020-09-01", "--format", "markdown").out
    assert r"\<script\>" in markdown
    assert r"a\|b" in markdown


def test_names_stay_text_in_plots_and_notebooks(markup_csv, cli, tmp_path):
    result = backtests.run(pd.read_csv(markup_csv), dict.fromkeys(MARKUP_NAMES[:4], predictor.Elo()))
    assert "<script>" not in result._repr_html_()
    for plot in (plots.plot_ranking, plots.plot_running_loss):
        plots.save_figure(plot(result), tmp_path / "plot.svg")
        assert "$x^$" in (tmp_path / "plot.svg").read_text()
    assert cli("simulate", markup_csv, "--runs", 10, "--plot", tmp_path / "places.png").code == 0


def test_the_verdict_names_the_market_first_and_the_models_that_learned_from_odds(demo):
    models = [predictor.Kalman(), predictor.Elo()]
    result = backtests.run(demo, models, start="2020-07-01")
    losses = result.scores.set_index("model")["log_loss"]
    assert losses.idxmin() == "market"
    assert result.verdict[0].startswith(f"The market scored best, with a log loss of {losses['market']:.4f}.")
    assert "kalman learned from the odds of earlier matches, and elo did not" in result.verdict[0]
    assert "odds" not in backtests.run(demo, models, start="2020-07-01", inputs="results").verdict[0]
    assert "market" not in backtests.run(demo.filter(regex="^(?!.*odds)"), models).verdict[0]


@pytest.mark.parametrize("command", [["ratings"], ["simulate", "--runs", "50"]], ids=lambda words: words[0])
def test_ratings_and_projections_as_pages_and_markdown(browser, cli, markup_csv, write, command):
    page = open_page(browser, write(cli(*command, markup_csv, "--format", "html").out, "page.html"), 360)
    assert page.locator("table").first.locator("tbody tr").count() == len(MARKUP_NAMES)
    assert MARKUP_NAMES[0] in page.locator("table").first.inner_text()
    markdown = cli(*command, markup_csv, "--format", "markdown").out
    assert len(markdown.splitlines()) == 2 + len(MARKUP_NAMES)
    assert r"\<script\>" in markdown


@pytest.mark.parametrize(
    ("window", "first", "last"),
    [
        ([], "2024-08", "2026-02"),
        (["--to", "2022-06-30"], "2020-08", "2022-05"),
        (["--from", "2020-01-01"], "2020-01", "2026-02"),
    ],
)
def test_a_plot_of_ratings_has_two_seasons_by_default(cli, monkeypatch, tmp_path, window, first, last):
    figures = []
    monkeypatch.setattr(plots, "save_figure", lambda figure, _: figures.append(figure))
    assert cli("ratings", "demo", "-m", "elo", "--plot", tmp_path / "ratings.png", *window).code == 0
    days = pd.to_datetime(figures[0].axes[0].lines[0].get_xdata())
    assert (f"{days.min():%Y-%m}", f"{days.max():%Y-%m}") == (first, last)


def test_the_report_scores_the_requested_markets(cli, tmp_path):
    markets = ["--market", "total", "--market", "handicap"]
    run = cli(
        "backtest", "demo", "--season", 2024, *markets, "--report", tmp_path / "r.html", "--format", "csv"
    )
    page = (tmp_path / "r.html").read_text()
    assert "<h2>Total: Ranking</h2>" in page
    assert "<h2>Handicap: Calibration</h2>" in page
    assert "Result: " not in page
    assert "price on the total is there for 380 of 380" in page
    for log_loss in run.table["log_loss"]:
        assert f">{log_loss:.4f}<" in page


def test_the_report_omits_remedies(tmp_path):
    class Uniform:
        def update(self, matches):
            pass

        def predict(self, fixtures):
            return [(0.4, 0.3, 0.3)] * len(fixtures)

    matches = simulated("soccer", seasons=2).filter(regex="^(?!.*odds)").assign(league="epl")
    result = backtests.run(matches, Uniform())
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "no market to compare with." in page
    assert "copied as it is" in page
    for remedy in ("provider=", "a file of odds", "fresh()"):
        assert remedy in " ".join(result.notes)
        assert remedy not in page
