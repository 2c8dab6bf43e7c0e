"""Elo's variants, and the inputs that have broken other rating software."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from samples import by_team, fixture, games
from scipy.stats import norm, truncnorm

import backtests
import leagues
import predictor

WIN = ("A", "B", 1, 0)
PROBABILITY_COLUMNS = ["p_home", "p_draw", "p_away"]


@pytest.mark.parametrize(
    ("settings", "columns", "expected"),
    [
        ({}, {}, (1510, 1490)),
        ({"newcomer_k": 60, "newcomer_matches": 1}, {}, (1530, 1470)),
        ({"k_tiers": {1400: 10, 1600: 4}}, {}, (1505, 1495)),
        ({"floor": 1495}, {}, (1510, 1495)),
        ({"hidden_pool": 100}, {}, (1530, 1490)),
        ({"playoff_weight": 2}, {"playoff": True}, (1520, 1480)),
        ({"playoff_weight": 2}, {"playoff": False}, (1510, 1490)),
        ({}, {"importance": 3}, (1530, 1470)),
    ],
)
def test_one_even_game_under_each_variant(settings, columns, expected):
    ratings = by_team(predictor.Elo(k=20, **settings).fit(games(WIN, **columns)))
    assert (ratings["A"], ratings["B"]) == approx(expected)


def test_k_decays_with_experience():
    model = predictor.Elo(k=20, k_decay=math.log(2)).fit(games(("A", "B", 1, 1), WIN))
    assert by_team(model)["A"] == approx(1505)


def test_a_reset_restores_the_initial_rating():
    model = predictor.Elo(k=20, reset_days=3).fit(games(*[WIN] * 4))
    assert by_team(model)["A"] == approx(1510)


def test_ratings_revert_between_seasons():
    model = predictor.Elo(k=20, reversion=0.25).fit(games(WIN))
    assert model.predict(fixture("A", "B", season=2021))["home_rating"].item() == approx(1507.5)


def test_normal_curve_gives_phi_of_one_at_one_standard_deviation():
    model = predictor.Elo(curve="normal", draw_rate=0, starting_ratings={"A": 1500 + 200 * math.sqrt(2)})
    assert model.predict(fixture("A", "B"))["p_home"].item() == approx(0.841345)


def test_a_new_team_starts_from_the_stated_prior_and_is_marked():
    model = predictor.Elo(newcomer=-100).fit(games(WIN))
    forecast = model.predict(fixture("C", "A", season=2021)).iloc[0]
    assert (forecast["home_rating"], forecast["new_team"]) == (1400, True)
    assert "C" not in by_team(model)


@pytest.mark.parametrize("name", ["glicko", "glicko2"])
def test_deviation_grows_with_inactivity(name):
    model = predictor.make_model(name).fit(games(*[WIN] * 30))
    soon, late = (
        model.predict(fixture("A", "B", day))["home_deviation"].item() for day in ("2020-02-01", "2020-12-01")
    )
    assert soon < late <= 350


@pytest.mark.parametrize("name", ["elo", "glicko", "glicko2", "trueskill", "beta-elo", "pi"])
def test_a_quarter_million_even_games_stay_bounded(name):
    won = np.random.default_rng(0).integers(0, 2, 250_000)
    days = np.datetime64("1900-01-01") + np.arange(len(won)) // 7
    table = pd.DataFrame({"date": days, "home": "A", "away": "B", "home_score": won, "away_score": 1 - won})
    model = predictor.make_model(name).fit(leagues.read(table))
    assert 0.15 < model.predict(fixture("A", "B", "2000-01-01"))["p_home"].item() < 0.85
    assert (model.ratings().filter(["rating", "deviation"]).abs() < 2000).all(axis=None)
    assert (model.ratings().filter(["volatility"]) <= 0.5).all(axis=None)


def test_trueskill_is_numerically_stable_for_an_extreme_upset():
    model = predictor.TrueSkill(starting_ratings={"A": (-323.263, 2.965), "B": (-48.441, 2.190)}).fit(
        games(WIN)
    )
    assert by_team(model) == approx({"A": -273.4, "B": -75.7}, abs=0.5)
    variance = 2.965**2 + (25 / 300) ** 2
    c = math.sqrt(variance + 2.190**2 + (25 / 300) ** 2 + 2 * (25 / 6) ** 2)
    threshold = (323.263 - 48.441 + norm.ppf(0.55) * math.sqrt(2) * 25 / 6) / c
    assert by_team(model)["A"] == approx(-323.263 + variance / c * truncnorm.mean(threshold, np.inf))
    assert by_team(model, "deviation") == approx({"A": 2.68, "B": 2.08}, abs=0.01)


@pytest.mark.parametrize("model_class", [predictor.TrueSkill, predictor.TrueSkillThroughTime])
def test_an_improbable_tie_moves_the_ratings_together(model_class):
    model = model_class(draw_rate=1e-9, starting_ratings={"A": (300, 1), "B": (0, 1)}).fit(
        games(("A", "B", 3, 3))
    )
    assert 300 > by_team(model)["A"] > by_team(model)["B"] > 0


@pytest.mark.parametrize(
    "name", ["elo", "glicko", "glicko2", "trueskill", "ttt", "beta-elo", "pi", "harkness"]
)
def test_equal_teams_with_zero_deviation_draw_at_the_draw_rate(name):
    model = predictor.make_model(name).with_settings(
        draw_rate=0.25, starting_ratings={"A": (9, 0), "B": (9, 0)}
    )
    assert model.predict(fixture("A", "B"))[PROBABILITY_COLUMNS].iloc[0].tolist() == approx(
        [0.375, 0.25, 0.375]
    )


def test_an_unknown_sport_learns_home_advantage_and_draws(demo):
    forecasts = backtests.run(demo.assign(sport="generic"), predictor.Elo(), season=2024).forecasts
    frequencies = backtests.run(demo, predictor.Elo()).forecasts["outcome"].value_counts(normalize=True)
    assert forecasts[PROBABILITY_COLUMNS].mean().tolist() == approx(
        frequencies[["home", "draw", "away"]].tolist(), abs=0.03
    )


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("elo:k=-1", "k must be"),
        ("elo:kk=1", "no setting"),
        ("eol", "no model"),
        ("elo:k", "key=value"),
        ("elo:k=nan", "k must"),
    ],
)
def test_invalid_settings_raise_on_construction(spec, message):
    with pytest.raises(predictor.SettingError, match=message):
        predictor.make_model(spec)


def test_settings_are_frozen():
    with pytest.raises(AttributeError):
        predictor.Elo().k = 3
