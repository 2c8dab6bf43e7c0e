"""Forecasts and stakes from saved replies of The Odds API."""

import json
import re

import pandas as pd
import pytest
from samples import simulated

import leagues
import predictor
from backtests import Staking

START = pd.Timestamp("2026-03-07 15:00", tz="UTC")


def build_book(name, updated_at, prices):
    outcomes = [{"name": x, "price": y} for x, y in zip(("Alder", "Draw", "Birch"), prices, strict=True)]
    return {
        "key": name,
        "markets": [{"key": "h2h", "last_update": updated_at.isoformat(), "outcomes": outcomes}],
    }


def write_reply(write, *books):
    event = {"sport_key": "soccer_epl", "commence_time": START.isoformat(), "bookmakers": books}
    return write(json.dumps([event | {"home_team": "Alder", "away_team": "Birch"}]), "reply.json")


@pytest.fixture
def league_file(write):
    rows = ["date,league,home,away,home_score,away_score", "2026-03-07,epl,Alder,Birch,,"]
    rows += [f"2026-02-{day},epl,Alder,Birch,1,{day % 3}" for day in range(10, 28, 4)]
    return write("\n".join(rows))


@pytest.mark.parametrize("content", ["[]", '{"timestamp": "2026-03-06T10:00:00Z", "data": []}'])
@pytest.mark.parametrize("sport", ["soccer", "nhl"])
def test_empty_reply_gives_forecasts_without_prices(cli, write, sport, content):
    columns = ["date", "home", "away", "home_score", "away_score"]
    matches = simulated(sport)
    as_of = f"{matches['date'][~leagues.is_played(matches)].min():%Y-%m-%d}"
    arguments = ["predict", write(matches[columns].to_csv(index=False)), "--sport", sport, "--as-of", as_of]
    expected = cli(*arguments, "--format", "csv").table
    table = cli(*arguments, write(content, "reply.json"), "--format", "csv").table
    assert len(table) == 4
    assert table["p_home"].tolist() == expected["p_home"].tolist()
    assert table["market_home"].isna().all()


@pytest.mark.parametrize(("lag_hours", "is_kept"), [(2, True), (30, False), (19 * 24, False)])
def test_each_book_is_aged_by_its_own_timestamp(league_file, write, lag_hours, is_kept):
    taken = START - pd.Timedelta(hours=28)
    lagging = build_book("alpha", taken - pd.Timedelta(hours=lag_hours), (3.1, 3.4, 2.3))
    reply = write_reply(write, lagging, build_book("beta", taken, (2.25, 3.5, 3.2)))
    matches = leagues.read(league_file, reply, sport="soccer")
    home_prices = leagues.offers(matches).query("selection == 'home'").set_index("bookmaker")["odds"]
    assert home_prices["best"] == (3.1 if is_kept else 2.25)
    if not is_kept:
        assert home_prices.to_dict() == {"average": 2.25, "best": 2.25, "beta": 2.25}
        staking = Staking(stake="kelly", price="best")
        assert predictor.predict(matches, as_of="2026-03-06", staking=staking).bets.empty


@pytest.mark.parametrize("feed_name", ["Birch", "Silverwood Town"])
def test_reply_as_fixture_list_may_reverse_and_rename_a_match(league_file, write, feed_name):
    reply = write_reply(write, build_book("alpha", START - pd.Timedelta(hours=28), (2.25, 3.5, 3.2)))
    content = reply.read_text().replace(
        '"home_team": "Alder", "away_team": "Birch"', '"home_team": "Birch", "away_team": "Alder"'
    )
    reply.write_text(content.replace("Birch", feed_name))
    table = predictor.predict(
        leagues.read(league_file, sport="soccer"), as_of="2026-03-06", fixtures=reply
    ).table
    assert table[["home", "away", "odds_home"]].to_numpy().tolist() == [["Alder", "Birch", 2.25]]


def test_a_book_is_closing_only_by_its_own_timestamp(write):
    early = build_book("alpha", START - pd.Timedelta(hours=5), (3.1, 3.4, 2.3))
    closing = build_book("beta", START - pd.Timedelta(minutes=5), (2.25, 3.5, 3.2))
    offers = leagues.offers(leagues.read(write_reply(write, early, closing)))
    assert set(offers.query("time == 'closing' and selection == 'home'")["odds"]) == {2.25}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [[], ["--price", "best", "--market", "total"]])
def test_offers_footer_names_the_top_edge(cli, data, nfl_file, options):
    sources = [nfl_file, data / "nfl/stats_team", data / "odds_api/nfl_2025-11-30_pregame.json"]
    run = cli("predict", *sources, "--as-of", "2025-11-30", "--show", "offers", "--format", "csv", *options)
    assert re.findall(r"best edge is (\S+),", run.err) == [f"{run.table['edge'].max():+.1%}"]
