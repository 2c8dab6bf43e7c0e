"""A covariate that leaks its own match's result is rejected."""

import numpy as np
import pandas as pd
import pytest

import leagues


@pytest.fixture(scope="module")
def games():
    rng = np.random.default_rng(0)
    edge = rng.normal(0, 0.8, 200)
    table = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=200), "home": "Ants", "away": "Bees"})
    table["home_score"] = rng.poisson(1.5 * np.exp(edge))
    table["away_score"] = rng.poisson(1.2 * np.exp(-edge))
    table["home_shots"] = rng.poisson(12, 200)
    table["away_shots"] = rng.poisson(10, 200)
    return leagues.read(table).assign(edge=edge)


@pytest.mark.parametrize(
    "formula",
    [
        "home_score - away_score",
        "100 - 3 * (home_score + away_score)",
        "home_score > away_score",
        "home_score == away_score",
        "away_score",
        "home_shots / 90",
    ],
)
def test_covariate_derived_from_its_own_match_is_rejected(games, formula):
    with pytest.raises(leagues.UserError, match="'mine' has a correlation of"):
        leagues.declare(games.assign(mine=games.eval(formula)), "mine")


def test_cumulative_pair_that_includes_its_own_match_is_rejected(games):
    before = np.arange(len(games))
    table = games.assign(home_tally=before + games["home_score"], away_tally=before + games["away_score"])
    with pytest.raises(leagues.UserError, match="own margin"):
        leagues.declare(table, "tally")
    assert "home_tally" in leagues.declare(table, statistics="tally")


def test_the_true_edge_and_the_last_margin_are_allowed(games):
    table = games.assign(last=(games["home_score"] - games["away_score"]).shift())
    assert {"edge", "last"} <= set(leagues.before_match(leagues.declare(table, ["edge", "last"])))


def test_correlation_in_a_small_sample_is_allowed(games):
    table = games.head(10).assign(mine=games["home_score"])
    assert "mine" in leagues.before_match(leagues.declare(table, "mine"))


def test_header_of_a_standard_statistic_is_not_reported_as_missing(write):
    file = write("date,home,away,home_score,away_score,home_sh,away_sh\n2024-01-01,A,B,1,0,12,7\n")
    with pytest.raises(leagues.UserError, match="'home_sh' is a known header"):
        leagues.read(file, statistics="sh")
