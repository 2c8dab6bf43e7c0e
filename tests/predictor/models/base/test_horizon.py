"""Mean reversion of strengths over the forecast horizon."""

import numpy as np
import pandas as pd
import pytest
from samples import fixture, games, simulated
from scipy.special import logit

import backtests
import leagues
import predictor
from predictor.models.registry import get_registered_models, list_supported_sports

LAST_RESULT = pd.Timestamp("2020-10-01")
NFL_RETENTION = 0.74
"""Of a difference in strength, after 100 days."""


def make_results(**columns):
    return games(("KC", "NYJ", 40, 0), sport="nfl", date=[LAST_RESULT], **columns)


def make_elo():
    return predictor.Elo(preset="none", k=400, home_advantage=50)


def predict_log_odds(model, days_ahead, **columns):
    forecast = model.predict(fixture("KC", "NYJ", LAST_RESULT + pd.Timedelta(days=days_ahead), **columns))
    return np.log(forecast["p_home"] / forecast["p_away"]).item()


@pytest.mark.parametrize(
    ("days_ahead", "retention"), [(7, 1), (14, 1), (50, NFL_RETENTION**0.5), (100, NFL_RETENTION)]
)
def test_log_odds_revert_at_the_sports_rate(days_ahead, retention):
    model = make_elo().fit(make_results())
    assert predict_log_odds(model, days_ahead) == pytest.approx(retention * predict_log_odds(model, 1))


def test_a_saved_model_reverts_after_loading(tmp_path):
    model = make_elo().fit(make_results())
    model.save(tmp_path / "model")
    loaded = predictor.load(tmp_path / "model")
    assert predict_log_odds(loaded, 100) == pytest.approx(NFL_RETENTION * predict_log_odds(model, 1))


def test_home_advantage_does_not_revert():
    model = make_elo().fit(make_results())
    near, far = (
        predict_log_odds(model, days, neutral=False) - predict_log_odds(model, days) for days in (1, 100)
    )
    assert far == pytest.approx(near)


def test_the_off_season_does_not_count_toward_the_horizon():
    model = make_elo().fit(make_results())
    days_to_opening = (pd.Timestamp("2021-09-07") - LAST_RESULT).days
    opening, late = (predict_log_odds(model, days_to_opening + days, season=2021) for days in (0, 100))
    assert opening == pytest.approx(predict_log_odds(model, 1))
    assert late == pytest.approx(NFL_RETENTION * opening)


def test_predict_one_reverts_as_predict_does():
    model = make_elo().fit(make_results())
    date = LAST_RESULT + pd.Timedelta(days=100)
    forecast = model.predict_one("KC", "NYJ", date=date, neutral=True)
    assert np.log(forecast["p_home"] / forecast["p_away"]) == pytest.approx(predict_log_odds(model, 100))


def test_the_first_round_after_a_suspension_does_not_revert():
    resumption = LAST_RESULT + pd.Timedelta(days=90)
    matches = games(*[("KC", "NYJ", 40, 0)] * 2, sport="nfl", date=[LAST_RESULT, resumption])
    forecast = predictor.predict(matches, make_elo(), as_of=resumption).table
    assert np.log(forecast["p_home"] / forecast["p_away"]).item() == pytest.approx(
        predict_log_odds(make_elo().fit(make_results()), 1)
    )


def test_stepping_equals_the_fast_path_across_long_breaks():
    matches = simulated("nfl", teams=6, seasons=3)
    matches["date"] += pd.Timedelta(days=120)
    assert backtests.check_contract(predictor.Elo(), matches) is None


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, model_class in get_registered_models().items()
        if "nba" in list_supported_sports(model_class) and name != "base-rate"
    ],
)
def test_every_model_reverts(name):
    matches = games(
        *[("BOS", "DET", 120, 100)] * 20, sport="nba", date=pd.date_range("2020-11-01", periods=20)
    )
    model = predictor.make_model(name).fit(matches)
    near, far = (
        model.predict(fixture("BOS", "DET", date))["p_home"].item() for date in ("2020-12-04", "2021-02-28")
    )
    assert 0 < logit(far) <= 0.87 * logit(near) + 1e-3  # The NBA loses 13% in 100 days.


@pytest.mark.parametrize("sport", ["nfl", "nhl"])
def test_explanation_and_expected_scores_revert_with_the_probabilities(sport):
    matches = simulated(sport, seasons=2)
    matches["date"] += pd.Timedelta(days=70)
    model = predictor.Kalman().fit(matches)
    fixtures = leagues.before_match(matches.tail(4)).assign(
        date=matches["date"].max() + pd.Timedelta(days=100)
    )
    forecasts, explanation = model.predict(fixtures), model.explain(fixtures)
    margins = forecasts["expected_home"] - forecasts["expected_away"]
    parts = explanation.loc[:, "league_strength":"statistics"]
    assert parts.sum(axis=1).tolist() == pytest.approx(margins.tolist())
    assert forecasts[["p_home", "p_draw", "p_away"]].sum(axis=1).tolist() == pytest.approx([1] * 4)


def test_week_17_from_the_preseason_is_the_models_own_forecast(nfl):
    table = predictor.predict(nfl, as_of="2025-09-02", round=17, stakes=False).table
    model = predictor.Kalman().fit(nfl[nfl["date"] < "2025-09-02"])
    fixtures = table[["date", "home", "away", "sport", "league", "season", "neutral", "playoff"]]
    late, early = (
        model.predict(x.assign(neutral=True)) for x in (fixtures, fixtures.assign(date="2025-09-07"))
    )
    late_margin, early_margin = (
        (x["expected_home"] - x["expected_away"]).abs().mean() for x in (late, early)
    )
    assert late_margin < NFL_RETENTION * early_margin
    assert table["p_home"].tolist() == pytest.approx(model.predict(table)["p_home"].tolist())
