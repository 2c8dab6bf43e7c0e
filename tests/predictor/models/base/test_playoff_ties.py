"""An NFL playoff game cannot end in a tie."""

import pandas as pd
import pytest
from samples import fixture, simulated
from sklearn.linear_model import LogisticRegression

import backtests
import leagues
import predictor

PROBABILITY_COLUMNS = ["p_home", "p_draw", "p_away"]
MODELS = [predictor.Elo(), predictor.Kalman(), predictor.make_model("base-rate"), predictor.Ensemble()]


def predict_regular_and_playoff(model, sport):
    """Return the fitted model, and its forecasts of one pairing in the regular season and the playoffs."""
    matches = simulated(sport)
    last = matches[leagues.is_played(matches)].iloc[-1]
    day = last["date"] + pd.Timedelta(days=7)
    fixtures = [
        fixture(last["home"], last["away"], day, season=last["season"], playoff=x) for x in (False, True)
    ]
    fitted = model.fresh().fit(matches)
    return fitted, fitted.predict(pd.concat(fixtures, ignore_index=True))


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_only_a_playoff_game_loses_its_tie(model):
    fitted, forecasts = predict_regular_and_playoff(model, "nfl")
    regular, playoff = forecasts.to_dict("records")
    assert regular["p_draw"] > 0
    assert playoff["p_draw"] == 0
    assert playoff["p_home"] + playoff["p_away"] == pytest.approx(1)
    context = {"date": playoff["date"], "season": playoff["season"], "neutral": True, "playoff": True}
    single = fitted.predict_one(playoff["home"], playoff["away"], **context)
    assert [single[name] for name in PROBABILITY_COLUMNS] == pytest.approx(
        [playoff[name] for name in PROBABILITY_COLUMNS]
    )


def test_the_odds_between_the_teams_are_unchanged():
    _, forecasts = predict_regular_and_playoff(predictor.Elo(), "nfl")
    regular, playoff = forecasts["p_home"] / forecasts["p_away"]
    assert playoff == pytest.approx(regular)


def test_a_classifier_that_has_seen_ties_gives_none_in_the_playoffs():
    matches = simulated("nfl")
    matches.loc[::7, "away_score"] = matches["home_score"]
    matches["playoff"] = matches["home_score"] > matches["away_score"] + 10
    forecasts = backtests.run(matches, predictor.Classifier(LogisticRegression())).forecasts
    in_playoffs = forecasts.merge(
        matches[["date", "home", "playoff"]], on=["date", "home"], suffixes=("_", "")
    )
    max_draw_probability = in_playoffs.groupby("playoff")["p_draw"].max()
    assert max_draw_probability[True] == 0
    assert max_draw_probability[False] > 0.02


def test_a_soccer_playoff_may_be_drawn():
    _, forecasts = predict_regular_and_playoff(predictor.Elo(), "soccer")
    assert (forecasts["p_draw"] > 0.1).all()
