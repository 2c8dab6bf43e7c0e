"""The filter, and what each kind of input adds."""

import numpy as np
import pandas as pd
import pytest
from numba import njit
from samples import games

import backtests
import leagues
import predictor
from predictor.models.kalman.filter import (
    CovarianceBlock,
    DesignEntry,
    FilterState,
    LikelihoodTerms,
    State,
    compute_predictive_moments,
    predict_states,
    update_states,
)


def compute_log_loss(table, model, **options):
    return backtests.run(table, model, **options).scores["log_loss"].iat[0]


@njit
def observe_difference(filter_state, entries, observation):
    predict_states(filter_state, entries, 0, 0)
    mean, variance = compute_predictive_moments(filter_state, entries)
    update_states(filter_state, entries, variance, LikelihoodTerms(observation - mean, 1.0))


def test_the_filter_equals_the_dense_kalman_equations():
    rng, size = np.random.default_rng(0), 6
    states, entries = State.create_array(size), DesignEntry.create_array(2)
    filter_state = FilterState(
        states,
        CovarianceBlock.create_array(2),
        np.zeros((2, size, size)),
        np.zeros((2, size), np.int32),
        np.zeros((2, size)),
    )
    mean, covariance = np.zeros(size), np.zeros((size, size))
    for _ in range(40):
        pair, observation = rng.choice(size, 2, replace=False), rng.normal()
        entries["state"], entries["block"], entries["loading"] = pair, 1, [1, -1]
        entries["coefficient"], entries["noise_variance"] = 0.9, 0.2
        observe_difference(filter_state, entries, observation)
        h, transition = np.zeros(size), np.ones(size)
        h[pair], transition[pair] = [1, -1], 0.9
        mean = transition * mean
        covariance = np.outer(transition, transition) * covariance + 0.2 * np.diag(abs(h))
        gain = covariance @ h / (h @ covariance @ h + 1)
        mean = mean + gain * (observation - h @ mean)
        covariance = covariance - np.outer(gain, h @ covariance)
    np.testing.assert_allclose(states["mean"], mean)
    slots = states["slot"]
    actual = filter_state.covariance[1][np.maximum.outer(slots, slots), np.minimum.outer(slots, slots)]
    np.testing.assert_allclose(actual, covariance, atol=1e-12)


@pytest.mark.parametrize("inputs", ["results", "stats", "odds"])
def test_rating_intervals_cover_the_truth(inputs):
    covered = []
    for seed in range(100, 105):
        result = backtests.run(
            leagues.simulate_league(seed), predictor.Kalman(), start="2020-07-01", inputs=inputs
        )
        forecasts, truth = result.by_model["kalman"], result.matches["home_true_strength"]
        covered.append((abs(forecasts["home_rating"] - truth) < 1.645 * forecasts["home_deviation"]).mean())
    assert np.mean(covered) == pytest.approx(0.9, abs=0.05)


def test_each_kind_of_input_helps(demo):
    results, stats, odds = (
        compute_log_loss(demo, predictor.Kalman(), inputs=x) for x in ("results", "stats", "odds")
    )
    assert odds < stats < results


def test_expected_goals_help(demo):
    results_only = leagues.restrict(demo, "results")
    with_xg = results_only.assign(
        **{f"{x}_xg": 0.31 * demo[f"{x}_shots_on_target"] for x in ("home", "away")}
    )
    assert compute_log_loss(with_xg, predictor.Kalman()) < compute_log_loss(results_only, predictor.Kalman())


def test_a_promoted_team_keeps_its_state(football_data):
    table = leagues.read(
        football_data / "1617/E0.csv", football_data / "1617/E1.csv", football_data / "1718/E0.csv"
    )
    forecasts = backtests.run(table, predictor.Kalman(), season=2017).forecasts
    assert not forecasts["new_team"].any()


def test_a_large_pool_takes_linear_memory():
    rng = np.random.default_rng(0)
    rows = [(f"H{a}", f"A{b}", 1, 0) for a, b in rng.integers(0, 3000, (6000, 2))]
    model = predictor.Kalman().fit(games(*rows, date=pd.date_range("2020-01-01", periods=60).repeat(100)))
    assert sum(x.nbytes for x in model.memory.arrays.values()) < 10e6
