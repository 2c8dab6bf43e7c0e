"""The Dixon-Coles fit, compared with reference implementations on a simulated season."""

import numpy as np
import pandas as pd
import pytest

import predictor

PROBABILITY_COLUMNS = ["p_home", "p_draw", "p_away"]


@pytest.fixture(scope="module")
def one_season(demo):
    return demo[demo["season"] == 2022]


def test_plain_poisson_equals_statsmodels(one_season):
    import statsmodels.api as sm
    import statsmodels.formula.api as smf

    weighted = one_season.assign(
        weight=np.exp(-0.002 * (one_season["date"].max() - one_season["date"]).dt.days)
    )
    team_rows = pd.concat(
        weighted.assign(
            goals=weighted[f"{a}_score"], team=weighted[a], opponent=weighted[b], is_home=a == "home"
        )
        for a, b in (("home", "away"), ("away", "home"))
    )
    fit = smf.glm(
        "goals ~ is_home + team + opponent",
        team_rows.reset_index(),
        family=sm.families.Poisson(),
        var_weights=team_rows["weight"].to_numpy(),
    ).fit()
    model = predictor.DixonColes(preset="none", xi=0.002, low_scores=False, ridge=1e-6).fit(one_season)
    forecasts = model.predict(one_season.assign(date=one_season["date"].max() + pd.Timedelta(days=1)))
    np.testing.assert_allclose(
        np.append(forecasts["expected_home"], forecasts["expected_away"]), fit.fittedvalues, rtol=1e-4
    )


def test_dixon_coles_equals_penaltyblog(one_season):
    penaltyblog = pytest.importorskip("penaltyblog")
    goals = (one_season[x].to_numpy(dtype=int) for x in ("home_score", "away_score"))
    weights = penaltyblog.models.dixon_coles_weights(one_season["date"], 0.002)
    peer = penaltyblog.models.DixonColesGoalModel(
        *goals, list(one_season["home"]), list(one_season["away"]), weights=weights
    )
    peer.fit()
    forecasts = predictor.DixonColes(preset="none", xi=0.002, ridge=1e-6).fit(one_season).predict(one_season)
    expected = [peer.predict(x.home, x.away).home_draw_away for x in one_season.itertuples()]
    np.testing.assert_allclose(forecasts[PROBABILITY_COLUMNS], expected, atol=0.02)
    # The remaining difference is because the peer's optimiser stops early: our likelihood is higher.
    score_matrices = (
        predictor.scores_from_rates(x.expected_home, x.expected_away, x.rho).final
        for x in forecasts.itertuples()
    )
    score_probabilities = [
        matrix[int(x.home_score), int(x.away_score)]
        for matrix, x in zip(score_matrices, one_season.itertuples(), strict=True)
    ]
    assert 0 <= weights @ np.log(score_probabilities) - peer.loglikelihood < 0.1
