"""Football-Data's Pinnacle odds from July 2025 are stale: they are kept, but bet at only on request."""

import json

import pytest

import leagues

HEADER = "Div,Date,HomeTeam,AwayTeam,FTHG,FTAG,B365H,B365D,B365A,PSH,PSD,PSA,PSCH,PSCD,PSCA\n"
ODDS = "2.0,3.6,3.7,2.25,3.5,3.5,2.3,3.5,3.4"


@pytest.fixture
def results(write):
    days = ["10/05/2025", "17/05/2025", "16/08/2025", "23/08/2025"]
    pairs = ["Arsenal,Chelsea", "Chelsea,Arsenal"] * 2
    rows = [f"E0,{day},{pair},1,0,{ODDS}\n" for day, pair in zip(days, pairs, strict=True)]
    return write(HEADER + "".join(rows), "E0.csv")


def test_stale_odds_are_kept_but_are_neither_consensus_nor_closing(results, cli, write):
    matches = leagues.read(results)
    assert matches["pinnacle_odds_home"].tolist() == [2.3] * 4
    assert matches["odds_source"].tolist() == ["PSC", "PSC", "B365", "B365"]
    assert matches["early_odds_home"].tolist() == [2.25, 2.25, 2.0, 2.0]
    exported = write(cli("matches", results, "--format", "csv").out, "exported.csv")
    for table in (matches, leagues.read(exported)):
        offers = leagues.offers(table)
        expected = (offers["bookmaker"] == "pinnacle") & (offers["date"] > "2025-07-01")
        assert offers["stale"].tolist() == expected.tolist()


def test_a_backtest_bets_at_stale_odds_only_on_request_and_warns(results, cli):
    arguments = [
        "backtest",
        results,
        "--from",
        "2025-08-01",
        "--stake",
        "flat",
        "--trust",
        "0",
        "--show",
        "bets",
    ]
    by_name = cli(*arguments, "--price", "early-pinnacle", "--format", "csv")
    assert set(by_name.table["odds"]) == {2.25}
    assert "stale, and 2 matches here have them" in by_name.err
    assert "could not have been had" in by_name.err
    assert cli(*arguments, "--price", "early-best", "--format", "csv").table.empty
    assert "no best prices" in cli(*arguments, "--price", "best").err


def test_predict_shows_no_edge_at_stale_odds_unless_requested(results, cli):
    arguments = ["predict", results, "--as-of", "2025-08-22", "--show", "offers", "--format", "csv"]
    offers = cli(*arguments, "--price", "best").table
    assert offers["edge"].isna().tolist() == (offers["bookmaker"] == "pinnacle").tolist()
    assert offers["stake"].sum() == 0
    by_name = cli(*arguments, "--price", "pinnacle")
    assert by_name.table["stake"].sum() > 0
    assert "reported to be stale" in by_name.err


def test_a_live_price_from_pinnacle_is_not_stale(write):
    fixtures = write(f"{HEADER}E0,30/08/2025,Arsenal,Chelsea,,,2.0,3.6,3.7,2.25,3.5,3.5,,,\n", "E0.csv")
    prices = {"Arsenal": 2.1, "Draw": 3.6, "Chelsea": 3.7}
    market = {"key": "h2h", "outcomes": [{"name": name, "price": price} for name, price in prices.items()]}
    book = {"key": "pinnacle", "last_update": "2025-08-29T10:00:00Z", "markets": [market]}
    event = {"sport_key": "soccer_epl", "commence_time": "2025-08-30T14:00:00Z", "bookmakers": [book]}
    response = write(json.dumps([event | {"home_team": "Arsenal", "away_team": "Chelsea"}]), "response.json")
    offers = leagues.offers(leagues.read([fixtures, response]))
    assert offers["odds"][offers["bookmaker"] == "pinnacle"].tolist() == [2.1, 3.6, 3.7]
    assert not offers["stale"].any()


def test_a_real_season_keeps_its_stale_odds(football_data, cli):
    run = cli("backtest", football_data / "2526/E0.csv", "--stake", "flat", "--price", "pinnacle")
    assert "there for 210 of 380 matches" in run.err
    assert "could not have been had" in run.err


@pytest.mark.parametrize(("price", "is_warned"), [("pinnacle", True), ("b365", False)])
def test_a_ledger_report_warns_of_bets_at_stale_odds(results, cli, tmp_path, price, is_warned):
    ledger = tmp_path / "ledger.db"
    cli("predict", results, "--as-of", "2025-08-22", "--price", price, "--trust", "1", "--ledger", ledger)
    for options in ([], ["--show", "betting"]):
        stderr = cli("score", ledger, "--late", *options).err
        assert "those that the ledger first advised" in stderr
        assert ("stale, and 1 match here has them" in stderr) == is_warned
