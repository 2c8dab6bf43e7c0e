"""Simulated games of points, as the NBA and as a sport that the model does not know."""

import numpy as np
import pandas as pd
import pytest

import backtests
import leagues
import predictor

PROBABILITY_COLUMNS = ["p_home", "p_draw", "p_away"]
SCORE_COLUMNS = ["expected_home", "expected_away", "margin_deviation", "total_deviation"]


def simulate_basketball(match_count=1500):
    """Return games without draws, and their expected margins and totals. The residual stds are 12 and 18."""
    rng = np.random.default_rng(0)
    strength, pace = rng.normal(0, 5, 12), rng.normal(0, 4, 12)
    home = rng.integers(0, 12, match_count)
    away = (home + rng.integers(1, 12, match_count)) % 12
    margin, total = 3 + strength[home] - strength[away], 210 + pace[home] + pace[away]
    actual_margin, actual_total = rng.normal(margin, 12), rng.normal(total, 18)
    home_score, away_score = (
        ((actual_total + actual_margin) / 2).round(),
        ((actual_total - actual_margin) / 2).round(),
    )
    return (
        pd.DataFrame(
            {
                "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(match_count) // 6, "D"),
                "season": 2020,
                "home": [f"T{index}" for index in home],
                "away": [f"T{index}" for index in away],
                "home_score": home_score + (home_score == away_score),
                "away_score": away_score,
            }
        ),
        margin,
        total,
    )


def walk_forward(table, model=None):
    return (model or predictor.Kalman()).walk_forward(table, np.arange(len(table) + 1))


@pytest.mark.parametrize("scale", [0.01, 1, 1000])
def test_an_unknown_sport_learns_its_scores_on_any_scale(scale):
    games, margin, total = simulate_basketball()
    table = leagues.read(games)
    table[["home_score", "away_score"]] *= scale
    home, away, margin_deviation, total_deviation = (
        (walk_forward(table)[SCORE_COLUMNS][500:] / scale).to_numpy().T
    )
    assert np.abs(home - away - margin[500:]).mean() < 2.5
    assert np.abs(home + away - total[500:]).mean() < 0.8 * np.abs(total - total.mean()).mean()
    assert margin_deviation.mean() == pytest.approx(12, rel=0.1)
    assert total_deviation.mean() == pytest.approx(18, rel=0.1)


def test_the_draw_probability_decays_while_no_draw_occurs():
    table = leagues.read(simulate_basketball(200)[0])
    draw = walk_forward(table)["p_draw"]
    assert draw[1:].max() < 0.02
    assert draw[20:].max() < 0.003
    assert draw.min() > 0  # A first draw must not cost an infinite loss.
    assert walk_forward(table, predictor.Kalman(draw_rate=0.1))["p_draw"][:10].min() > 0.03


def test_an_unknown_sport_with_draws_keeps_them(demo):
    table = leagues.read(demo[["date", "home", "away", "home_score", "away_score"]].dropna())
    drawn = table["home_score"] == table["away_score"]
    assert walk_forward(table)["p_draw"].mean() == pytest.approx(drawn.mean(), abs=0.02)


def test_results_alone_give_no_scores():
    games = simulate_basketball(30)[0]
    results = games[["date", "home", "away"]].assign(
        result=np.where(games.home_score > games.away_score, "H", "A")
    )
    assert not set(SCORE_COLUMNS) & set(walk_forward(leagues.read(results)))


def test_the_nba_has_no_draws_and_learns_from_lines_without_odds():
    games, margin, total = simulate_basketball(120)
    table = leagues.read(games.assign(handicap_line=-margin.round(), total_line=total.round()), sport="nba")
    errors = {}
    for inputs in ("results", "odds"):
        forecasts = backtests.run(table, predictor.Kalman(), start="2020-01-11", inputs=inputs).by_model[
            "kalman"
        ]
        assert (forecasts["p_draw"] == 0).all()
        home, away = forecasts["expected_home"], forecasts["expected_away"]
        errors[inputs] = np.abs([home - away - margin[60:], home + away - total[60:]]).mean(axis=1)
    assert (errors["odds"] < errors["results"]).all()


def test_a_back_to_back_game_weakens_an_nba_team():
    model = predictor.Kalman().fit(leagues.read(simulate_basketball(60)[0], sport="nba"))
    fixtures = pd.DataFrame(
        {"date": ["2020-03-01", "2020-03-02"], "home": "T0", "away": "T1", "away_rest": 3}
    )
    tired, rested = model.predict(fixtures.assign(home_rest=[1, 3]))["p_home"]
    assert tired < rested - 0.01


@pytest.mark.parametrize("spec", ["elo", "elo:preset=none", "trueskill:preset=none", "kalman:preset=none"])
def test_no_model_gives_the_nba_a_draw(spec):
    forecasts = walk_forward(
        leagues.read(simulate_basketball(30)[0], sport="nba"), predictor.make_model(spec)
    )
    assert (forecasts["p_draw"] == 0).all()
    np.testing.assert_allclose(forecasts[PROBABILITY_COLUMNS].sum(axis=1), 1)
