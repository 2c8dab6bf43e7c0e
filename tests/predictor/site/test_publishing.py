"""What a site may say, and what becomes of its directory."""

import errno
import html
import re
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import simulated_sources
from hypothesis import given
from hypothesis import strategies as st
from samples import games, random_games, simulated
from seasons import hide_results

import leagues
import predictor
from leagues.as_of.view import AsOfView
from leagues.errors import UserError
from leagues.teams import get_full_name
from predictor.ledger import database
from predictor.site import section_builder
from predictor.site.attribution import can_show_odds, list_credits
from predictor.site.formatting import build_slugs, format_percent
from predictor.site.output_directory import write_site
from predictor.site.projections import ProjectionView
from predictor.site.section_builder import select_announced_fixtures
from predictor.site.teams import format_win_loss_record, group_by_team

GENERATOR_TAG = '<meta name="generator" content="sports-predictor site">'


def read_page_text(file):
    body = file.read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def read_tree(directory):
    return {str(x.relative_to(directory)): x.is_file() and x.read_bytes() for x in directory.rglob("*")}


def publish_with_elo(matches, directory, **options):
    return predictor.publish(matches, directory, predictor.Elo(), runs=20, **options)


@pytest.fixture(autouse=True)
def short_projection_history(monkeypatch):
    monkeypatch.setattr(section_builder, "_HISTORY_POINT_RANGE", (1, 1))


@pytest.fixture(scope="module")
def small():
    return simulated("soccer", teams=4, seasons=5)


def test_a_run_removes_its_old_pages_and_nothing_else(tmp_path):
    write_site(
        tmp_path, {"index.html": GENERATOR_TAG, "old/index.html": GENERATOR_TAG, "gone.html": GENERATOR_TAG}
    )
    (tmp_path / "CNAME").write_text("mine")
    (tmp_path / "saved.html").write_text(GENERATOR_TAG)
    write_site(tmp_path, {"index.html": GENERATOR_TAG + "new"})
    assert set(read_tree(tmp_path)) == {"index.html", "CNAME", "saved.html", ".pages"}
    assert (tmp_path / "index.html").read_text().endswith("new")


@pytest.mark.parametrize("name", ["index.html", "thesis.txt", ".pages"])
def test_another_directory_is_refused(cli, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert "not a site from sports-predictor" in cli("publish", "demo", "--output", tmp_path).error
    assert read_tree(tmp_path) == {name: b"mine"}


def test_a_users_page_is_never_replaced_or_removed(tmp_path):
    write_site(tmp_path, {"index.html": GENERATOR_TAG, "ratings.html": GENERATOR_TAG})
    (tmp_path / "ratings.html").write_text("mine")
    with pytest.raises(UserError, match="would be overwritten"):
        write_site(tmp_path, {"index.html": GENERATOR_TAG, "ratings.html": GENERATOR_TAG})
    write_site(tmp_path, {"index.html": GENERATOR_TAG})
    assert (tmp_path / "ratings.html").read_text() == "mine"


@pytest.mark.parametrize("step", range(4))
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()], ids=repr)
def test_a_failure_at_any_step_leaves_the_old_site(tmp_path, monkeypatch, step, error):
    write_site(tmp_path, {"index.html": GENERATOR_TAG, "a.html": GENERATOR_TAG, "gone.html": GENERATOR_TAG})
    monkeypatch.chdir(tmp_path)  # The working directory is renewed page by page.
    before = read_tree(tmp_path)
    steps, replace = iter(range(99)), Path.replace

    def replace_or_fail(path, target):
        if next(steps) == step:
            raise error
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", replace_or_fail)
    with pytest.raises((UserError, KeyboardInterrupt)):
        write_site(tmp_path, dict.fromkeys(["index.html", "a.html", "new/index.html"], GENERATOR_TAG + "new"))
    assert read_tree(tmp_path) == before


@given(st.sets(st.text(max_size=80) | st.sampled_from(["a b", "A-b", "CON", "../x", "é", "e"])))
def test_file_names_are_plain_and_distinct(names):
    slugs = build_slugs(names)
    assert len(set(slugs.values())) == len(names)
    assert all(re.fullmatch("[a-z0-9][a-z0-9-]{0,60}", x) and x != "con" for x in slugs.values())


def test_names_stay_text(small, tmp_path):
    hostile_names = ["<script>x</script>", "../../up", "{{ 7 * 7 }}", '" onclick="x']
    names = dict(zip(small["home"].unique(), hostile_names, strict=True))
    table = small.assign(home=small["home"].map(names), away=small["away"].map(names), league="<b>&")
    day = table["date"].max()
    site = predictor.publish(table, tmp_path / "site", as_of=day, title="<i>", runs=20)
    assert {page.parent for page in tmp_path.rglob("*.html")} == {tmp_path / "site"}
    for page in site.pages:
        assert not re.search('<script|<b>&[^a-z]|<i>|" onclick', page.read_text(encoding="utf-8"))
    assert all(name in read_page_text(tmp_path / "site/ratings.html") for name in hostile_names)


def test_prices_are_passed_on_only_where_every_provider_allows_it(write):
    nflverse = write(simulated_sources.build_nfl_games(), "games.csv")
    user_table = pd.DataFrame([{"date": "2025-12-07", "home": "KC", "away": "LV", "home_score": None}])
    user_table["away_score"] = None
    assert can_show_odds(leagues.read(nflverse), "nfl")
    assert can_show_odds(leagues.read(nflverse, user_table), "nfl")
    assert not can_show_odds(leagues.read(nflverse, user_table.assign(odds_home=1.5, odds_away=2.7)), "nfl")
    assert not can_show_odds(leagues.read(leagues.read(nflverse)), "nfl")
    assert list_credits(leagues.read(nflverse, user_table)) == ["nflverse (CC BY 4.0)"]


def test_downloads_name_their_providers_from_the_cache_too(mirror):
    simulated_sources.serve_sources(mirror)
    for offline in (False, True):
        epl = leagues.load("epl", season=2024, provider="football-data", warm_up=False, offline=offline)
        assert (list_credits(epl), can_show_odds(epl, "epl")) == (["Football-Data"], False)
        assert list_credits(leagues.load("nhl", season=2024, warm_up=False, offline=offline)) == ["NHL"]


def test_no_page_depends_on_a_coming_price_that_may_not_be_passed_on(small, tmp_path):
    day = small["date"][~leagues.is_played(small)].min()
    user_table = small.assign(league="club")
    moved = user_table.copy()
    moved.loc[user_table["date"] >= day, user_table.filter(regex="odds_(home|draw|away)").columns] *= 0.97
    notes = publish_with_elo(user_table, tmp_path / "a", as_of=day).notes
    publish_with_elo(moved, tmp_path / "b", as_of=day)
    assert read_tree(tmp_path / "a") == read_tree(tmp_path / "b")
    assert any("market's view is left out" in note for note in notes)
    assert "Market's chances" in read_page_text(publish_with_elo(small, tmp_path / "c").index)


def test_a_past_day_shows_nothing_later(small, tmp_path):
    day = pd.Timestamp("2023-08-27")
    later = small["date"] >= day
    changed = small.assign(home_score=small["home_score"].mask(later, small["home_score"] + 3))
    for name, table in {"a": small, "b": changed}.items():
        predictor.publish(table, tmp_path / name, as_of=day, runs=20)
    assert read_tree(tmp_path / "a") == read_tree(tmp_path / "b")


def test_stakes_are_shown_only_on_request(small, tmp_path, monkeypatch):
    trusting = partial(predictor.predict, trust=1)
    monkeypatch.setattr(section_builder, "predict", trusting)
    table = trusting(small, predictor.Elo()).table
    bets = table[table["stake"] > 0]
    with_stakes = read_page_text(publish_with_elo(small, tmp_path, stakes=True).index)
    assert with_stakes.count("of the bankroll") == len(bets) > 0
    assert f" at {bets['odds'].iat[0]:.2f}" in with_stakes
    assert "bankroll" not in read_page_text(publish_with_elo(small, tmp_path).index)
    user_table = publish_with_elo(
        small.assign(league="club"), tmp_path, stakes=True, as_of=table["date"].min()
    )
    assert "of the bankroll" in read_page_text(user_table.index)
    assert not re.search(r" at \d", read_page_text(user_table.index))


def test_an_off_season_and_a_league_without_an_outlook(tmp_path):
    site = publish_with_elo(random_games(0), tmp_path, as_of="2020-07-01")
    assert "No match is listed for the next 7 days" in read_page_text(site.index)
    assert "The last results" in read_page_text(site.index)
    assert not (tmp_path / "outlook.html").exists()
    assert any("no outlook page" in note for note in site.notes)
    assert not any("--" in read_page_text(page) for page in site.pages)


def test_a_league_before_its_first_match(tmp_path):
    rows = [("A", "B", 1, 0), ("A", "B", None, None), ("B", "C", None, None)]
    table = games(*rows, league=["old", "new", "new"])
    site = publish_with_elo(table, tmp_path, as_of="2020-01-02", league="new")
    assert "2 matches in the next 7 days" in read_page_text(site.index)
    assert not (tmp_path / "record.html").exists()


def test_several_sports_each_get_a_directory(cli, small, write, tmp_path):
    soccer = write(small.assign(league="../Sunday League").to_csv(index=False), "soccer.csv")
    nfl = write(simulated("nfl", teams=4).to_csv(index=False), "nfl.csv")
    run = cli(
        "publish", soccer, nfl, "-m", "elo", "--as-of", "2022-08-25", "--runs", 20, "-o", tmp_path / "s"
    )
    assert str(tmp_path / "s/index.html") in run.err
    links = re.findall('<h2><a href="(.*?)"', (tmp_path / "s/index.html").read_text(encoding="utf-8"))
    assert links == ["sunday-league/index.html", "nfl/index.html"]
    assert all((tmp_path / "s" / link).is_file() for link in links)


def test_the_record_is_live_only_for_forecasts_made_before_the_start(small, tmp_path, monkeypatch):
    ledger = predictor.Ledger(tmp_path / "ledger.db")
    day = pd.Timestamp("2023-08-18")
    as_of_table = leagues.read(hide_results(small, day).drop(columns="status"))
    predictions = predictor.predict(as_of_table, predictor.Elo(k=60), as_of=day)
    ledger.record(predictions, as_of_table)
    publish_with_elo(small, tmp_path / "site", ledger=ledger.path)
    assert "This is a backtest" in read_page_text(tmp_path / "site/record.html")

    ledger = predictor.Ledger(tmp_path / "live.db")
    monkeypatch.setattr(database, "_get_current_time", lambda: "2023-08-18T06:00:00+00:00")
    ledger.record(predictions, as_of_table)
    publish_with_elo(small, tmp_path / "site", ledger=ledger.path)
    record = read_page_text(tmp_path / "site/record.html")
    assert "This is a live record" in record
    assert len(predictions.table) == 2
    for row in predictions.table.itertuples():
        assert f"{row.p_home:.0%} {row.p_draw:.0%} {row.p_away:.0%}" in record


def test_a_mistyped_option_is_an_error_and_no_missing_page(small, tmp_path):
    with pytest.raises(UserError, match="no team 'Nobody'"):
        publish_with_elo(small, tmp_path / "site", deductions={"Nobody": 3})
    with pytest.raises(UserError, match=r"not a ledger|does not exist"):
        publish_with_elo(small, tmp_path / "site", ledger=tmp_path / "none.db")
    assert read_tree(tmp_path) == {}


def test_a_hockey_record_counts_overtime_losses_separately():
    endings = ["regulation", "overtime", "shootout", "regulation"]
    rows = [("A", "B", 3, 1), ("A", "B", 1, 2), ("B", "A", 3, 2), ("B", "A", 4, 0)]
    sides = group_by_team(games(*rows, sport="nhl", decided_in=endings))
    assert format_win_loss_record(sides["A"], leagues.sports.NHL, has_draws=False) == "1–1–2"
    assert format_win_loss_record(sides["B"], leagues.sports.NHL, has_draws=False) == "3–1–0"


def test_percentages_and_team_names_are_formatted_for_readers():
    assert [format_percent(x) for x in (0, 0.004, 0.5, 0.996, 1)] == ["<1%", "<1%", "50%", ">99%", ">99%"]
    assert get_full_name("KC", "nfl") == "Kansas City Chiefs"
    assert get_full_name("GSW", "nba") == "Golden State Warriors"
    assert get_full_name("Nott'm Forest", "soccer") == "Nottingham Forest"
    assert get_full_name("KC", "generic") == "KC"


def test_a_team_has_no_fixture_that_is_undetermined_or_of_a_far_season():
    rows = [("A", "B", 1, 0), ("A", "C", 1, 0), ("A", "D", 1, 0), ("B", "A", 1, 0)]
    table = games(*rows, playoff=[False, True, True, False])
    table["season"] = [2020, 2020, 2020, 2021]
    table["date"] = pd.to_datetime(["2020-01-01", "2020-01-08", "2020-01-15", "2020-09-01"])
    assert select_announced_fixtures(AsOfView.build(table, "2020-01-05"))["away"].tolist() == ["C"]
    assert select_announced_fixtures(AsOfView.build(table, "2020-02-05"))["away"].tolist() == ["A"]


def test_the_playoffs_list_only_those_who_are_in_them():
    table = pd.DataFrame(
        {"p_first_pick": [0, 0, 1], "p_final": [1, 1, 0], "p_title": [0.6, 0.4, 0]}, [*"ABC"]
    )
    certain = pd.DataFrame("", table.index, table.columns).mask(table == 0, "out")
    projection = ProjectionView(SimpleNamespace(table=table.reset_index(names="team"), certain=certain))
    assert list(projection.columns) == ["p_final", "p_title"]
    assert projection.groups[""].index.tolist() == ["A", "B"]
