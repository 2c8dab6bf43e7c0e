"""The backtest of season projections, on a simulated league."""

import pandas as pd
import pytest
from seasons import ConstantModel, build_season, get_day_after_round, hide_results

import backtests
import leagues
import predictor
from leagues.errors import UserError


def build_seasons(*years):
    return pd.concat(build_season("simulated", 8, year=year) for year in years).assign(sport="soccer")


def evaluate(table, **options):
    return predictor.judge_outlooks(leagues.read(table), {"even": ConstantModel()}, runs=1000, **options)


def test_equal_teams_have_the_closed_form_brier_score():
    record = evaluate(build_seasons(2021, 2022, 2023), shares=[0])
    assert "2021 is left out" in record.notes[1]  # Nothing precedes it.
    scores = record.scores("chance").query("model == 'even'").set_index("chance")
    for event, places in {"p_title": 1, "p_relegation": 3}.items():
        assert scores.loc[event, "brier"] == pytest.approx(places / 8 * (1 - places / 8), abs=0.01)
        assert scores.loc[event, "chances"] == 16
    band = record.calibration().query("model == 'even'").iloc[0]
    assert (band["forecast"], band["observed"]) == pytest.approx((1 / 8, 1 / 8))


def test_later_results_change_outcomes_but_not_probabilities():
    table = build_seasons(2022, 2023)
    changed = table.assign(home_score=table["home_score"].mask(table["date"] > get_day_after_round(7), 9))
    first, second = (evaluate(x, seasons=[2023], shares=[0.5]).chances for x in (table, changed))
    assert first["as_of"].unique().tolist() == [get_day_after_round(8) - pd.Timedelta(days=1)]
    pd.testing.assert_frame_equal(first.drop(columns="happened"), second.drop(columns="happened"))


def test_unfinished_season_is_not_evaluated():
    with pytest.raises(UserError, match="not finished"):
        evaluate(hide_results(build_seasons(2022, 2023), get_day_after_round(13)), seasons=[2023])


def test_aliases_apply_to_arguments_and_external_forecasts():
    matches = leagues.read(build_seasons(2022, 2023), aliases={"The Aces": "Club AAA"})
    options = {"as_of": get_day_after_round(1), "runs": 10}
    baseline = predictor.simulate(matches, ConstantModel(), **options).table.set_index("team")
    opponent = matches["away"][matches["home"] == "Club AAA"].iat[-1]
    changed = predictor.simulate(
        matches, ConstantModel(), deductions={"The Aces": 10}, results=f"The Aces 1-0 {opponent}", **options
    ).table.set_index("team")
    assert changed.loc["Club AAA", "points"] == baseline.loc["Club AAA", "points"] - 10 + 3
    forecasts = matches[["date", "home", "away"]].astype(str).replace("Club AAA", "The Aces")
    result = backtests.score(forecasts.assign(p_home=0.4, p_draw=0.3, p_away=0.3), matches)
    assert len(result.matches) == len(matches)
