"""Predictions of the upcoming fixtures."""

import numpy as np
import pandas as pd
import pytest
import simulated_sources
from samples import simulated

import backtests
import leagues
import predictor

PROBABILITY_COLUMNS = ["p_home", "p_draw", "p_away"]


@pytest.fixture
def nfl_file(write):
    return write(simulated_sources.build_nfl_games(), "games.csv")


@pytest.fixture
def nfl(nfl_file):
    return leagues.read(nfl_file)


def test_a_week_can_be_named(cli, nfl_file):
    by_days = cli("predict", nfl_file, "--as-of", "2025-12-02", "--format", "csv").table
    by_week = cli("predict", nfl_file, "--as-of", "2025-12-02", "--week", 14, "--format", "csv").table
    assert by_days["round"].tolist() == [14] * 16
    assert by_days["stake"].between(0, 0.02).all()
    pd.testing.assert_frame_equal(by_days, by_week)


@pytest.mark.parametrize("sport", ["soccer", "nfl", "nhl"])
def test_a_past_day_equals_the_backtest(sport):
    table = simulated(sport)
    day = table["date"].iat[len(table) // 2]
    forecasts = predictor.predict(table, as_of=day, days=1).table
    np.testing.assert_allclose(
        forecasts[PROBABILITY_COLUMNS],
        backtests.run(table, predictor.Kalman(), start=day, end=day).forecasts[PROBABILITY_COLUMNS],
    )


def test_the_past_is_forecast_without_later_starters_results_or_closing_prices(nfl):
    later = nfl["date"] >= "2024-11-05"
    changed = nfl.assign(
        home_starter=nfl["home_starter"].mask(later, "Nobody"),
        home_score=nfl["home_score"] + later,
        odds_home=nfl["odds_home"] + later,
    )
    expected, actual = (predictor.predict(x, as_of="2024-11-05").table for x in (nfl, changed))
    pd.testing.assert_frame_equal(expected, actual)
    assert expected["odds_home"].isna().all()


def test_a_starter_can_be_overridden(cli, nfl_file):
    arguments = ("predict", nfl_file, "--as-of", "2025-12-02", "--match", "KC", "HOU", "--format", "csv")
    named = cli(*arguments, "--starter", "KC=gardner minshew").table
    assert named["home_starter"][0] == "Gardner Minshew"
    assert (
        cli(*arguments, "--starter", "KC=Nobody At All").table["p_home"][0]
        < cli(*arguments).table["p_home"][0]
    )
    assert "Gardner Minshew" in cli(*arguments, "--starter", "KC=Gardner Minshu").error


def test_a_users_fixtures_and_prices(cli, write):
    path = write(
        "Home;Away;Odds Home;Odds Draw;Odds Away\namber herons;Jade"
        " Swifts;9,0;3,4;1,6\nNew Town;Coral Swifts;;;\n"
    )
    run = cli("predict", "demo", "--fixtures", path, "--trust", 1, "--format", "csv")
    first, second = run.table.iloc[0], run.table.iloc[1]
    assert (first["bet"], first["edge"], first["stake"]) == (
        "home",
        pytest.approx(9 * first["p_home"] - 1),
        0.02,
    )
    assert second["new_team"]
    assert "New Town" in run.err
    assert (
        "Amber Herons"
        in cli("predict", "demo", "--fixtures", write("home,away\nAmbr Herons,Jade Swifts\n")).error
    )


def test_prices_typed_for_one_match(cli, nfl_file):
    row = cli(
        "predict",
        nfl_file,
        "--as-of",
        "2025-12-02",
        "--match",
        "KC",
        "HOU",
        "--prices",
        "-150,+130",
        "--format",
        "csv",
    ).table
    assert (row["odds_home"][0], row["odds_away"][0]) == pytest.approx((1 + 1 / 1.5, 2.3))


def test_notes_give_the_next_match_day_and_the_missing_results(cli):
    assert "resumes on 2024-08-10" in cli("predict", "demo", "--as-of", "2024-07-01").err
    assert "results are missing" in cli("predict", "demo", "--as-of", "2026-03-20").err
