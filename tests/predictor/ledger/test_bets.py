"""Bets that were advised and placed, from entry to settlement."""

import json
import sqlite3

import numpy as np
import pandas as pd
import pytest
import simulated_sources

import backtests
import leagues
import predictor

COLUMNS = ["date", "home", "away", "home_score", "away_score"]
PAST = [
    ("2024-08-10", "Ash", "Birch", 2, 0),
    ("2024-08-10", "Cedar", "Damson", 1, 1),
    ("2024-08-17", "Birch", "Cedar", 0, 1),
    ("2024-08-17", "Damson", "Ash", 1, 3),
]
EVEN_ODDS = {"odds_home": 3.0, "odds_draw": 3.0, "odds_away": 3.0}
CLOSING_ODDS = EVEN_ODDS | {"odds_over": 1.9, "odds_under": 1.9, "total_line": 2.5}
CLOSING_ODDS |= {"odds_handicap_home": 1.9, "odds_handicap_away": 1.9, "handicap_line": -0.25}


def build_league(*matches, sport="soccer", **options):
    rows = [dict(zip(COLUMNS, row, strict=True)) for row in PAST]
    return leagues.read(pd.DataFrame([*rows, *matches]).assign(season=2024), sport=sport, **options)


def build_fixture(date="2024-09-07", home="Ash", away="Cedar", score=(None, None), **extra):
    return dict(zip(COLUMNS, (date, home, away, *score), strict=True)) | extra


def record_predictions(ledger, matches, day, **options):
    return ledger.predict(matches, predictor.Elo(), as_of=day, **options)


@pytest.fixture
def forecast_ledger(ledger, clock):
    """A ledger with a forecast of Ash v Cedar, two days before the match."""
    clock("2024-09-05")
    record_predictions(ledger, build_league(build_fixture()), "2024-09-05")
    return ledger


def test_a_ledger_without_bets_prints_a_note(forecast_ledger, cli):
    assert "holds no bet yet" in cli("bet", forecast_ledger.path).err
    assert cli("bet", forecast_ledger.path, "--format", "csv").table.empty


def test_placed_bets_settle_by_plain_arithmetic(forecast_ledger, clock, cli):
    for selection, line, price in (("home", None, 3.3), ("over", 2.5, 2.1), ("away", 0.75, 1.8)):
        extra = ["--line", line] if line else []
        terms = ["--selection", selection, "--price", price, "--stake", 10, *extra]
        assert cli("bet", forecast_ledger.path, "--match", "Ash", "Cedar", *terms).code == 0
    assert "still open: 3" in cli("score", forecast_ledger.path).err
    clock("2024-09-09")
    record_predictions(
        forecast_ledger, build_league(build_fixture(score=(2, 1), **CLOSING_ODDS)), "2024-09-09"
    )
    bets = cli("score", forecast_ledger.path, "--show", "bets", "--format", "csv").table
    assert bets["result"].tolist() == ["won", "won", "half lost"]
    np.testing.assert_allclose(bets["profit"], [23, 11, -5])
    np.testing.assert_allclose(bets["clv"][:2], [3.3 / 3 - 1, 2.1 / 2 - 1], atol=1e-6)
    assert bets["clv"].notna().all()
    summary = cli("score", forecast_ledger.path, "--show", "betting", "--format", "csv").table
    assert summary[["model", "staked"]].to_numpy().tolist() == [["elo", 0], ["placed", 30]]
    assert summary["yield"][1] == pytest.approx(29 / 30)
    assert "placed" in cli("score", forecast_ledger.path).out


@pytest.mark.parametrize(
    ("later", "aliases", "result", "profit"),
    [
        (build_fixture("2024-11-20", score=(2, 0), **CLOSING_ODDS), None, "won", 10),
        (
            build_fixture(home="Cedar", away="Ash", score=(0, 2), **CLOSING_ODDS | {"handicap_line": 0.25}),
            None,
            "won",
            10,
        ),
        (build_fixture(score=(1, 1), **CLOSING_ODDS), {"Ash": "Rowan"}, "half lost", -5),
        (build_fixture(status="cancelled"), None, "returned", 0),
        (build_fixture(score=(3, 0), status="awarded"), None, "returned", 0),
        (build_fixture(status="postponed"), None, "open", np.nan),
    ],
)
def test_a_bet_stays_linked_to_its_match(forecast_ledger, clock, later, aliases, result, profit):
    forecast_ledger.bet(("Ash", "Cedar"), "Ash", 2.0, 10, line=-0.25)
    clock("2024-12-01")
    record_predictions(forecast_ledger, build_league(later, aliases=aliases), "2024-12-01")
    (bet,) = forecast_ledger.bets().itertuples()
    assert (bet.result, bet.late) == (result, False)
    np.testing.assert_allclose(bet.profit, profit)
    if "odds_home" in later:  # The closing prices are even at this line, and half the stake may come back.
        assert bet.clv == pytest.approx(0, abs=1e-6)


def test_hockey_bets_count_overtime_unless_they_are_on_regulation(ledger, clock):
    clock("2024-09-05")
    matches = build_league(build_fixture(score=(3, 2), decided_in="overtime"), sport="nhl")
    for market, selection in (("result", "home"), ("regulation", "home"), ("result", "draw")):
        ledger.bet(("Ash", "Cedar"), selection, 2, 1, market=market, date="2024-09-07", matches=matches)
    assert ledger.bets()["result"].tolist() == ["won", "lost", "won"]


def test_a_late_bet_is_marked_and_kept_apart_and_a_void_one_counts_for_nothing(forecast_ledger, clock, cli):
    forecast_ledger.bet(("Ash", "Cedar"), "home", 2, 10)
    forecast_ledger.bet(("Ash", "Cedar"), "home", 2, 1000)
    assert "Bet 2 is void" in cli("bet", forecast_ledger.path, "--void", 2).err
    assert "void already" in cli("bet", forecast_ledger.path, "--void", 2).error
    assert "no bet 9" in cli("bet", forecast_ledger.path, "--void", 9).error
    clock("2024-09-09")
    record_predictions(forecast_ledger, build_league(build_fixture(score=(2, 1))), "2024-09-09")
    assert "after the start" in forecast_ledger.bet(("Cedar", "Ash"), "away", 2, 7)
    profits = forecast_ledger.betting().summary.set_index("model")["profit"].to_dict()
    assert profits == {"elo": 0, "placed": 10, "placed late": 7}
    assert forecast_ledger.betting(late=True).summary["profit"].tolist() == [0, 17]
    assert cli("bet", forecast_ledger.path, "--format", "csv").table["result"].tolist() == [
        "won",
        "voided",
        "won",
    ]
    with pytest.raises(sqlite3.IntegrityError, match="never rewritten"):
        sqlite3.connect(forecast_ledger.path).execute("DELETE FROM bets")


def test_an_unmatched_bet_is_linked_later(ledger, clock, cli):
    clock("2024-09-05")
    assert "No match is known yet" in ledger.bet(("Ash", "Cedar"), "home", 2.5, 10)
    assert "No match is known yet" in cli("score", ledger.path).err
    clock("2024-09-09")
    played = build_league(build_fixture(score=(2, 1)))
    assert ledger.betting(played).summary["profit"].tolist() == [15]
    record_predictions(ledger, played, "2024-09-09")
    assert cli("score", ledger.path, "--show", "betting", "--format", "csv").table["profit"].tolist() == [15]


def test_a_series_needs_the_date(ledger, clock):
    clock("2024-09-05")
    record_predictions(
        ledger, build_league(build_fixture(), build_fixture("2024-09-09"), sport="nhl"), "2024-09-05"
    )
    with pytest.raises(leagues.UserError, match="more than once"):
        ledger.bet(("Ash", "Cedar"), "home", 2, 1)
    assert "2024-09-09" in ledger.bet(("Ash", "Cedar"), "home", 2, 1, date="2024-09-09")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"match": ("Ashh", "Cedar")}, "Did you mean 'Ash'"),
        ({"selection": "over"}, "needs its line"),
        ({"selection": "over", "market": "result"}, "and not over"),
        ({"line": 0.3}, "multiple of 0.25"),
        ({"market": "correct score"}, "no other can be settled"),
        ({"price": 0.9}, "cannot be decimal odds"),
        ({"price": "inf"}, "is not odds"),
        ({"stake": -5}, "above 0"),
        ({"stake": "1,000"}, "is ambiguous"),
    ],
)
def test_an_invalid_bet_is_rejected(forecast_ledger, change, message):
    with pytest.raises(leagues.UserError, match=message):
        forecast_ledger.bet(
            **{"match": ("Ash", "Cedar"), "selection": "home", "price": 2, "stake": 1} | change
        )
    assert forecast_ledger.bets().empty


FILE = """My bets
Date;Event;Pick;Odds;Stake (EUR);Bookie
07.09.2024;Ash v Cedar;Over 2,5;1,90;10,50 €;Pinnacle
07.09.2024;Cedar @ Ash;Cedar +0.5/1;-125;1.000,00;
07.09.2024;Ash - Cedar;X;5/2;5;bet365
07.09.2024;Ash - Cedar;X;5/2;5;bet365

Total;;;;1020,50;
"""


def test_an_untidy_file_is_recorded_once(forecast_ledger, cli, write):
    forecast_ledger.bet(("Ash", "Cedar"), "draw", 3.5, 5, bookmaker="Bet365")
    assert (
        "3 bets added, 1 already" in cli("bet", forecast_ledger.path, "--bets", write(FILE, "bets.csv")).err
    )
    forecast_ledger.void(2)
    assert (
        "0 bets added, 4 already" in cli("bet", forecast_ledger.path, "--bets", write(FILE, "again.csv")).err
    )
    assert forecast_ledger.bets()[["market", "selection", "line", "odds", "stake"]].fillna(
        0
    ).to_numpy().tolist() == [
        ["result", "draw", 0, 3.5, 5],
        ["total", "over", 2.5, 1.9, 10.5],
        ["handicap", "away", 0.75, 1.8, 1000],
        ["result", "draw", 0, 3.5, 5],
    ]


def test_an_invalid_row_rejects_the_whole_file(forecast_ledger, cli, write):
    rows = "home,away,selection,price,stake,side,bet id\nAsh,Cedar,home,2,1,back,A1\n"
    for row, message in (
        ("Ash,Ceder,home,2,1,back,A2", "no team"),
        ("Ash,Cedar,home,2,1,lay,A2", "plain single"),
        ("Ash,Cedar,away,2,1,back,A1", "reference"),
    ):
        error = cli("bet", forecast_ledger.path, "--bets", write(rows + row, "bets.csv")).error
        assert "bets.csv, row 3" in error
        assert message in error
    assert forecast_ledger.bets().empty


def test_a_match_is_not_staked_on_twice(forecast_ledger):
    matches = build_league(build_fixture())
    arguments = {"match": ("Ash", "Cedar"), "trust": 1}
    first = record_predictions(forecast_ledger, matches, "2024-09-05", prices=(9, 2, 2), **arguments)
    assert first.bets["selection"].tolist() == ["home"]
    again = record_predictions(forecast_ledger, matches, "2024-09-06", prices=(1.2, 4, 15), **arguments)
    assert again.bets.empty
    assert any(note.startswith("Already advised: bet 1") for note in again.notes)
    forecast_ledger.void(1)
    forecast_ledger.bet(("Cedar", "Ash"), "over", 2, 50, line=2.5)
    placed = record_predictions(forecast_ledger, matches, "2024-09-06", prices=(1.2, 4, 15), **arguments)
    assert placed.bets.empty
    assert any(note.startswith("Already placed: bet 2") for note in placed.notes)
    forecast_ledger.void(2)
    assert (
        len(record_predictions(forecast_ledger, matches, "2024-09-06", prices=(1.2, 4, 15), **arguments).bets)
        == 1
    )
    assert forecast_ledger.prices().query("selection == 'home'")["odds"].tolist() == [9, 1.2]


@pytest.mark.parametrize(("priced_time", "clv"), [("22:50", 0.1), ("15:00", np.nan)])
def test_feed_odds_are_closing_odds_only_just_before_the_start(ledger, clock, write, priced_time, clv):
    outcomes = [{"name": team, "price": 1.9} for team in ("Ash", "Cedar")]
    book = {"key": "one", "last_update": f"2024-09-07T{priced_time}:00Z"}
    book["markets"] = [{"key": "h2h", "outcomes": outcomes}]
    event = {"sport_key": "icehockey_nhl", "commence_time": "2024-09-07T23:00:00Z", "bookmakers": [book]}
    reply = write(json.dumps([event | {"home_team": "Ash", "away_team": "Cedar"}]), "reply.json")
    clock(f"2024-09-07 {priced_time}")
    record_predictions(ledger, leagues.read(build_league(build_fixture(), sport="nhl"), reply), "2024-09-07")
    ledger.bet(("Ash", "Cedar"), "home", 2.2, 10)
    clock("2024-09-09")
    record_predictions(ledger, build_league(build_fixture(score=(3, 1)), sport="nhl"), "2024-09-09")
    np.testing.assert_allclose(ledger.bets()["clv"].tail(1), clv)
    assert ledger.forecasts()["odds_home"].notna().all() == (clv > 0)


def test_a_replayed_season_has_the_bets_and_profit_of_its_backtest(ledger, clock, write):
    table = leagues.read(
        [write(simulated_sources.build_football_data_season(x), f"{x}.csv") for x in (2022, 2023)]
    )
    table = table[table["date"] < "2023-10-03"]
    rules = {"price": "early", "trust": 0.5, "stake": "kelly"}
    for day in pd.date_range("2023-08-08", "2023-10-03"):
        if day.day_name() in ("Tuesday", "Friday"):
            days = 3 if day.day_name() == "Tuesday" else 4
            record_predictions(ledger, table, day, days=days, staking=backtests.Staking(**rules))
    expected = backtests.run(table, predictor.Elo(), season=2023).bet(**rules).bets
    recorded = ledger.betting(late=True, stake="kelly").bets
    assert len(expected) > 10
    columns = ["date", "home", "market", "selection", "odds", "stake", "profit", "clv"]
    expected, recorded = (
        x[columns].sort_values(columns[:3], ignore_index=True) for x in (expected, recorded)
    )
    pd.testing.assert_frame_equal(recorded, expected, check_dtype=False)


def test_an_undated_bet_skips_an_unsettled_earlier_meeting(forecast_ledger, clock):
    clock("2025-02-01")
    record_predictions(
        forecast_ledger, build_league(build_fixture(), build_fixture("2025-02-02")), "2025-02-01"
    )
    assert "2025-02-02" in forecast_ledger.bet(("Ash", "Cedar"), "home", 2, 1)


def test_score_fetches_the_seasons_that_a_file_or_a_ledger_covers(mirror, cli, ledger, write, monkeypatch):
    simulated_sources.serve_sources(mirror)
    monkeypatch.setattr("leagues.download.plans.get_newest_season", lambda: 2060)
    played = leagues.load("epl", season=2022, warm_up=False).head(3)
    forecasts = played[["date", "home", "away"]].assign(p_home=0.4, p_draw=0.3, p_away=0.3)
    ledger.add_bets(forecasts.assign(selection="home", price=2, stake=1))
    mirror.asked.clear()
    scored = cli("score", write(forecasts.to_csv(index=False)), "epl", "--format", "csv")
    assert scored.table["matches"].tolist() == [3]
    assert cli("score", ledger.path, "epl", "--show", "betting", "--format", "csv").table["bets"].sum() == 3
    assert all("/2022-23/" in path for path, _ in mirror.asked)


def test_each_of_a_days_two_games_is_staked_on_once(ledger, clock):
    clock("2024-09-05")
    games = [build_fixture(time=time, odds_home=4.0, odds_away=1.25) for time in ("12:00", "18:00")]
    matches = leagues.read(pd.DataFrame([build_fixture("2024-08-01", score=(3, 1), time="12:00"), *games]))
    assert len(record_predictions(ledger, matches, "2024-09-05", trust=1).bets) == 2
    assert record_predictions(ledger, matches, "2024-09-05", trust=1).bets.empty


def build_doubleheader(first=(None, None), second=(None, None), *, swapped=True):
    """Return Ash v Cedar at noon, and a second game that evening, with Cedar at home if `swapped`."""
    sides = {"home": "Cedar", "away": "Ash"} if swapped else {}
    games = [build_fixture(score=first, time="12:00"), build_fixture(score=second, time="18:00", **sides)]
    return leagues.read(pd.DataFrame([build_fixture("2024-08-01", score=(3, 1), time="12:00"), *games]))


@pytest.mark.parametrize("home_teams", [["Cedar"], ["Cedar", "Ash"], ["Ash", "Cedar"]])
def test_a_bet_on_a_days_return_game_is_settled_by_that_game(ledger, cli, write, home_teams):
    opponents = {"Ash": "Cedar", "Cedar": "Ash"}
    rows = [f"2024-09-07,{home},{opponents[home]},Cedar,3,10" for home in home_teams]
    bets = write("\n".join(["date,home,away,selection,price,stake", *rows]), "bets.csv")
    games = write(build_doubleheader((2, 0), (1, 0)).to_csv(index=False), "games.csv")
    assert cli("bet", ledger.path, games, "--bets", bets).code == 0
    profits = cli("bet", ledger.path, "--format", "csv").table["profit"]
    assert profits.tolist() == [20 if home == "Cedar" else -10 for home in home_teams]


@pytest.mark.parametrize("swapped", [False, True])
def test_a_forecast_made_between_a_days_games_is_of_the_second(ledger, clock, swapped):
    clock("2024-09-07 03:00")
    record_predictions(ledger, build_doubleheader((2, 0), swapped=swapped), "2024-09-07")
    clock("2024-09-09")
    record_predictions(ledger, build_doubleheader((2, 0), (5, 4), swapped=swapped), "2024-09-09")
    live = ledger.forecasts().query("not late")
    assert live[["home_score", "away_score"]].to_numpy().tolist() == [[5, 4]]


def test_a_forecast_of_a_days_return_game_alone_is_scored_by_that_game(ledger, clock):
    clock("2024-09-05")
    record_predictions(
        ledger,
        build_doubleheader(),
        "2024-09-05",
        fixtures=pd.DataFrame([build_fixture(home="Cedar", away="Ash")]),
    )
    clock("2024-09-09")
    record_predictions(ledger, build_doubleheader((2, 0), (5, 4)), "2024-09-09")
    assert ledger.forecasts()[["home_score", "away_score"]].to_numpy().tolist() == [[5, 4]]


def test_a_days_return_game_alone_is_staked_on_once(ledger, clock):
    clock("2024-09-05")
    offered = pd.DataFrame([build_fixture(home="Cedar", away="Ash", odds_home=9.0, odds_away=1.1)])
    assert (
        len(record_predictions(ledger, build_doubleheader(), "2024-09-05", fixtures=offered, trust=1).bets)
        == 1
    )
    assert record_predictions(
        ledger, build_doubleheader(), "2024-09-05", fixtures=offered, trust=1
    ).bets.empty


def test_mistyped_odds_are_reported_and_few_bets_give_no_interval(forecast_ledger, clock):
    for price in (1.9, 1.91, 19):
        forecast_ledger.bet(("Ash", "Cedar"), "over", price=price, stake=10, line=2.5)
    clock("2024-09-09")
    record_predictions(
        forecast_ledger, build_league(build_fixture(score=(2, 1), **CLOSING_ODDS)), "2024-09-09"
    )
    (warning,) = (note for note in forecast_ledger.betting().notes if "input error" in note)
    assert "bet 3" in warning
    assert "+850%" in warning
    forecast_ledger.void(3)
    placed = forecast_ledger.betting().summary.set_index("model").loc["placed"]
    assert placed["yield"] == pytest.approx(0.905)
    assert np.isnan(placed["yield_low"])
    assert not any("input error" in note for note in forecast_ledger.betting().notes)


def test_a_small_advised_stake_is_not_rounded_to_zero(ledger, clock, cli):
    clock("2024-09-05")
    matches = build_league(build_fixture(**EVEN_ODDS))
    predictions = record_predictions(
        ledger, matches, "2024-09-05", match=("Ash", "Cedar"), prices=(3.1, 2.9, 2.9)
    )
    # A quarter of Kelly's (3.1 / 3 - 1) / 2.1.
    assert predictions.bets["stake"].tolist() == pytest.approx([0.00397], abs=1e-5)
    listed = cli("bet", ledger.path)
    assert " 0.3968" in listed.out
    assert "percentages of the bankroll" in listed.err


def test_the_list_distinguishes_regulation_time_from_the_moneyline(ledger, clock):
    clock("2024-09-09")
    games = pd.DataFrame([build_fixture(score=(4, 3), decided_in="overtime")])
    matches = leagues.read(games, sport="nhl")
    for market in ("result", "regulation"):
        ledger.bet(("Ash", "Cedar"), "home", 2.0, 10, market=market, date="2024-09-07", matches=matches)
    listed = ledger.bets()[["market", "result"]].to_numpy().tolist()
    assert listed == [["result", "won"], ["regulation", "lost"]]


def test_advice_is_settled_net_of_its_own_commission(ledger, clock, cli):
    clock("2024-09-05")
    staking = backtests.Staking(stake="kelly", commission=0.05, trust=1)
    record_predictions(
        ledger,
        build_league(build_fixture()),
        "2024-09-05",
        match=("Ash", "Cedar"),
        prices=(9, 2, 2),
        staking=staking,
    )
    terms = ["--selection", "home", "--price", 3, "--stake", 10]
    assert cli("bet", ledger.path, "--match", "Ash", "Cedar", *terms, "--commission", 0.02).code == 0
    assert cli("bet", ledger.path, "--match", "Ash", "Cedar", *terms).code == 0
    clock("2024-09-09")
    record_predictions(ledger, build_league(build_fixture(score=(2, 1), **CLOSING_ODDS)), "2024-09-09")
    bets = ledger.bets()
    assert bets["commission"].tolist() == [0.05, 0.02, 0]
    np.testing.assert_allclose(bets["profit"], [0.02 * 8 * 0.95, 20 * 0.98, 20])
    np.testing.assert_allclose(bets["clv"], [8.6 / 3 - 1, 2.96 / 3 - 1, 0], atol=1e-6)
    np.testing.assert_allclose(ledger.betting().bets["profit"], [7.6, 19.6, 20])
    np.testing.assert_allclose(ledger.betting(commission=0.1).bets["profit"], [7.6, 19.6, 18])


@pytest.mark.parametrize("rate", [-0.1, 2, "nan"])
def test_a_commission_outside_its_range_is_refused(forecast_ledger, cli, rate):
    terms = ["--selection", "home", "--price", 3, "--stake", 10, "--commission", rate]
    assert "from 0 to 1" in cli("bet", forecast_ledger.path, "--match", "Ash", "Cedar", *terms).error
