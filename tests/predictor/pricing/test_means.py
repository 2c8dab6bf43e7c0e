"""The priced distribution has the forecast's expected scores, in every sport."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import simulated

import leagues
import predictor
from leagues.sports import SPORTS, get_sport
from predictor.pricing.scores import compute_score_matrices
from predictor.pricing.shifts import shift_forecasts


def compute_priced_means(forecast, sport):
    """Return the mean margin and total from prices alone, as sums of tail probabilities."""
    lines = np.arange(0.5, 2 * (forecast["expected_home"] + forecast["expected_away"]) + 90)
    table = predictor.markets(forecast, sport, totals=lines, handicaps=[*lines, *-lines])
    covers = table[table["line"] < 0].groupby("selection")["p_win"].sum()
    return covers["home"] - covers["away"], table["p_win"][table["selection"] == "over"].sum()


@cache
def build_forecasts(sport, model_name):
    """Return a model's forecasts of every pairing in a simulated league."""
    matches = simulated("nfl" if sport == "nba" else sport)
    if sport == "nba":
        scores = matches[["date", "season", "home", "away", "home_score", "away_score"]]
        scores = scores[scores["home_score"] != scores["away_score"]]
        scores = scores.assign(home_score=scores["home_score"] + 85, away_score=scores["away_score"] + 85)
        matches = leagues.read(scores, sport="nba")
    fixtures = matches.drop_duplicates(["home", "away"]).assign(
        date=matches["date"].max(), season=matches["season"].max()
    )
    return predictor.make_model(model_name).fit(matches).predict(fixtures).reset_index(drop=True)


@pytest.mark.parametrize("model_name", ["kalman", "ensemble"])
@pytest.mark.parametrize("sport", SPORTS)
@settings(max_examples=20)
@given(row_index=st.integers(0, 55), adjustment=st.just(0.0) | st.floats(-3, 3))
def test_priced_means_equal_expected_scores(sport, model_name, row_index, adjustment):
    forecasts = build_forecasts(sport, model_name)
    margin_std = get_sport(sport).margin_deviation or 1.7
    change = np.array([adjustment * margin_std])
    forecast = shift_forecasts(forecasts.iloc[[row_index]], change, get_sport(sport), margin_std).iloc[0]
    home, away = forecast["expected_home"], forecast["expected_away"]
    tolerance = 0.01 * (home + away)
    assert compute_priced_means(forecast, sport) == pytest.approx((home - away, home + away), abs=tolerance)
    if get_sport(sport).is_known:
        assert compute_score_matrices(forecast, sport).expected == pytest.approx(
            (home, away), abs=tolerance / 2
        )


def test_nhl_expected_scores_include_the_overtime_goal():
    matches = simulated("nhl")
    forecasts = build_forecasts("nhl", "kalman")
    observed_total = (matches["home_score"] + matches["away_score"]).mean()
    regulation_total = sum(leagues.markets.regulation_scores(matches, leagues.sports.NHL))
    expected_total = (forecasts["expected_home"] + forecasts["expected_away"]).mean()
    assert abs(expected_total - observed_total) < abs(expected_total - np.nanmean(regulation_total))


@pytest.mark.parametrize(
    ("sport", "home", "away"), [("nfl", 23.5, 18.4), ("nfl", 35, 9), ("nba", 121, 104), ("nhl", 3.4, 2.2)]
)
def test_scores_from_rates_keeps_the_rates(sport, home, away):
    scores = predictor.scores_from_rates(home, away, sport=sport)
    pmf = scores.final if scores.regulation is None else scores.regulation
    points = np.arange(len(pmf))
    assert (pmf.sum(axis=1) @ points, pmf.sum(axis=0) @ points) == pytest.approx((home, away))


@pytest.mark.parametrize("sport", ["soccer", "nfl", "nhl", "nba"])
@pytest.mark.parametrize(("home", "away"), [(0, 0), (0, 3), (60, 60), (200, 0), (1, 1)])
def test_contradictory_forecast_keeps_its_result_probabilities(sport, home, away):
    forecast = {"expected_home": home, "expected_away": away, "p_home": 0.9, "p_draw": 0.0, "p_away": 0.1}
    pmf = compute_score_matrices(pd.Series(forecast), sport).final
    assert np.isfinite(pmf).all()
    assert np.tril(pmf, -1).sum() == pytest.approx(0.9, abs=0.01)


def test_real_nfl_totals_are_priced_from_the_printed_scores(nfl):
    forecast = predictor.predict(nfl, as_of="2025-12-02", match=("KC", "HOU"), stakes=False).table.iloc[0]
    home, away = forecast["expected_home"], forecast["expected_away"]
    assert compute_priced_means(forecast, "nfl") == pytest.approx((home - away, home + away), abs=0.001)
