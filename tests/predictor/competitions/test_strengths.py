"""Strength variance and mean reversion during a simulated season, against closed-form values."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import kurtosis

import leagues
import predictor
from leagues.as_of.view import AsOfView
from leagues.rules.loading import load_rules
from leagues.sports import GENERIC, NFL, SOCCER
from predictor.competitions.schedule import build_season_state
from predictor.competitions.strengths import HOME, Matchups, StrengthProcess

OPENING_DAY = pd.Timestamp("2023-09-01")
RATING_STD = 0.4


class OneLogOddsModel:
    """A is stronger than B by one unit of log-odds at any venue."""

    def update(self, matches):
        pass

    def predict(self, fixtures):
        home, away = (1.0 * (fixtures[side] == "A") for side in ("home", "away"))
        p_home = expit(home - away)
        ratings = {"home_rating": home, "away_rating": away, "home_deviation": RATING_STD}
        return pd.DataFrame({"p_home": p_home, "p_draw": 0.0, "p_away": 1 - p_home, **ratings})


def build_season(sport, last_day=100):
    """Return last year's win for B, and fixtures on the opening day and `last_day` days later."""
    rows = {
        "date": [
            OPENING_DAY - pd.Timedelta(days=365),
            OPENING_DAY,
            OPENING_DAY + pd.Timedelta(days=last_day),
        ],
        "home": ["B", "A", "B"],
        "away": ["A", "B", "A"],
        "home_score": [1, None, None],
        "away_score": [0, None, None],
        "season": [2022, 2023, 2023],
    }
    return leagues.read(pd.DataFrame(rows), sport=sport.name)


def build_strengths(sport):
    matches = build_season(GENERIC)
    state = build_season_state(
        AsOfView.build(matches, OPENING_DAY), 2023, load_rules(GENERIC, "generic", 2023)
    )
    state.sport = sport
    return StrengthProcess(state, OneLogOddsModel(), matches["date"].max(), fixed=False), matches[1:]


def test_playoff_game_marginalizes_to_the_model_forecast():
    strengths, fixtures = build_strengths(NFL)
    log_odds = Matchups(strengths, fixtures["date"].max(), fixtures[:0], playoff=True).log_odds
    shifts = strengths.sample_shifts(200_000, np.random.default_rng(0))[:, -1]
    team, opponent = (strengths.state.teams.index(name) for name in "AB")
    p_win = expit(log_odds.win[HOME, team, opponent] + shifts[:, team] - shifts[:, opponent]).mean()
    assert p_win == pytest.approx(expit(1), abs=0.005)


@pytest.mark.parametrize(("fixed_strengths", "late_log_odds"), [(False, 0.5), (True, 1.0)])
def test_late_league_game_reverts_once_unless_strengths_are_fixed(
    monkeypatch, fixed_strengths, late_log_odds
):
    monkeypatch.setitem(vars(GENERIC), "mean_reversion", 0.5)
    monkeypatch.setitem(vars(GENERIC), "season_start", (OPENING_DAY.month, OPENING_DAY.day))
    starting_ratings = {"A": 1500 + 400 / np.log(10), "B": 1500}
    model = predictor.Elo(k=1e-6, home_advantage=0, draw_rate=0, starting_ratings=starting_ratings)
    table = predictor.simulate(
        build_season(GENERIC), model, as_of=OPENING_DAY, runs=40_000, fixed_strengths=fixed_strengths
    ).table
    shares = table.set_index("team")["expected_points"] / table["expected_points"].sum()
    assert shares["A"] == pytest.approx((expit(1) + expit(late_log_odds)) / 2, abs=0.008)


@pytest.mark.parametrize(
    ("sport", "variance", "excess_kurtosis"),
    [
        (GENERIC, RATING_STD**2, 0),
        (NFL, RATING_STD**2 / 2 + NFL.excess_strength_std**2, 0),
        (SOCCER, RATING_STD**2 / 2 + SOCCER.excess_strength_std**2, 3),
    ],
)
def test_strength_shifts_have_the_variance_and_kurtosis_of_the_sport(sport, variance, excess_kurtosis):
    shifts = build_strengths(sport)[0].sample_shifts(200_000, np.random.default_rng(0))[:, -1, 0]
    assert shifts.var() == pytest.approx(variance, rel=0.02)
    assert kurtosis(shifts) == pytest.approx(excess_kurtosis, abs=0.3)
