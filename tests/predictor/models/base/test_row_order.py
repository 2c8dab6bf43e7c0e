"""No forecast, rating or history depends on the order of one day's rows. All data are simulated."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import games, random_games, simulated
from sklearn.linear_model import LogisticRegression

import backtests
import leagues
import predictor
from backtests.walk_forward.ordering import sort_for_learning
from backtests.walk_forward.stepping import compute_period_bounds, run_stepwise, run_walk_forward
from leagues.synthetic.contests import simulate_contests
from predictor.models.registry import get_registered_models, list_supported_sports

PROBABILITIES = ["p_home", "p_draw", "p_away"]
SEEDS = st.integers(0, 2**32 - 1)
few_examples = settings(max_examples=3, deadline=None, derandomize=True, database=None)


def shuffle_within_days(matches, seed):
    """Return `matches` in another order, with the index labels that they had."""
    return matches.sample(frac=1, random_state=seed).sort_values("date", kind="stable")


def walk_by_day(model, matches, walk_function=run_walk_forward):
    forecasts = walk_function(model.fresh(), matches, compute_period_bounds(matches), "model")
    return forecasts[PROBABILITIES].set_axis(matches.index).sort_index()


def assert_order_invariant(model, matches, seed):
    shuffled = shuffle_within_days(matches, seed)
    for compute in (
        lambda table: walk_by_day(model, table),
        lambda table: model.fit(table).ratings(),
        model.history,
    ):
        pd.testing.assert_frame_equal(compute(shuffled), compute(matches), rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", get_registered_models())
@few_examples
@given(seed=SEEDS)
def test_a_league_is_order_invariant(name, seed):
    matches = simulated(list_supported_sports(get_registered_models()[name])[0], seasons=2)
    assert_order_invariant(predictor.make_model(name), matches, seed)


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, model_class in get_registered_models().items()
        if "generic" in list_supported_sports(model_class)
    ],
)
@few_examples
@given(seed=SEEDS)
def test_a_ladder_with_rematches_on_one_day_is_order_invariant(name, seed):
    assert_order_invariant(predictor.make_model(name), random_games(seed, players=4, per_day=15), seed)


def test_a_classifier_is_order_invariant():
    assert_order_invariant(predictor.Classifier(LogisticRegression()), simulated("soccer", seasons=3), seed=0)


def test_stepping_and_tuning_learn_in_the_same_order():
    matches = shuffle_within_days(random_games(0, players=4, per_day=15), seed=0)
    model = predictor.Elo()
    expected = walk_by_day(model, matches)
    pd.testing.assert_frame_equal(walk_by_day(model, matches, run_stepwise), expected)
    from_encoded = model.rehearse(model.prepare(matches), compute_period_bounds(matches))
    assert from_encoded == pytest.approx(expected.loc[matches.index].to_numpy())


@pytest.mark.parametrize("name", get_registered_models(contests=True))
@few_examples
@given(seed=SEEDS)
def test_contests_are_order_invariant(name, seed):
    contests = simulate_contests(events=20, players=12, sides=4)
    event_codes = pd.factorize(contests["event"])[0]
    positions = np.random.default_rng(seed).permutation(20)[event_codes]
    shuffled = leagues.read(contests.drop(columns="side").iloc[np.lexsort((positions, contests["date"]))])
    model = get_registered_models(contests=True)[name]()
    actual, expected = (
        run_walk_forward(model.fresh(), table, np.arange(0, 21, 5), name)["p_win"]
        .set_axis(pd.MultiIndex.from_frame(table[["event", "entrant"]]))
        .sort_index()
        for table in (shuffled, contests)
    )
    pd.testing.assert_series_equal(actual, expected, rtol=0, atol=1e-8)
    pd.testing.assert_frame_equal(model.fit(shuffled).ratings(), model.fit(contests).ratings())


def test_rounds_take_precedence_over_names():
    matches = games(("A", "B", 1, 0), ("B", "C", 1, 0), date="2020-01-01", round=["F", "SF"])
    assert sort_for_learning(matches.sort_values("home")).table["round"].tolist() == ["SF", "F"]


def test_a_long_table_is_sorted_by_date_and_pair():
    rng = np.random.default_rng(0)
    home = rng.integers(0, 300, 110_000)
    away = (home + rng.integers(1, 300, len(home))) % 300
    dates = np.datetime64("2000-01-01") + np.arange(len(home)) // 50
    columns = {"date": dates, "home": home.astype(str), "away": away.astype(str)}
    matches = leagues.read(pd.DataFrame(columns).assign(home_score=rng.poisson(2, len(home)), away_score=1))
    table, forecast_indices = sort_for_learning(matches)
    pairs = np.sort(table[["home", "away"]].to_numpy(), axis=1)
    assert pd.MultiIndex.from_arrays([table["date"], *pairs.T]).is_monotonic_increasing
    pd.testing.assert_frame_equal(table.take(forecast_indices).reset_index(drop=True), matches)


def test_equal_results_of_one_pair_are_interleaved():
    matches = games(*[("A", "B", 1, 0)] * 10, *[("A", "B", 0, 1)] * 10, date="2020-01-01")
    assert (np.diff(sort_for_learning(matches).table["home_score"]) != 0).all()


@pytest.mark.parametrize(
    ("columns", "expected_bounds"),
    [
        ({}, [0, 3]),
        ({"round": ["SF", "F", "SF"]}, [0, 2, 3]),
        ({"time": ["20:00", "15:00", "15:00"]}, [0, 2, 3]),
        ({"time": ["20:00", None, "15:00"]}, [0, 3]),
    ],
)
def test_matches_of_unknown_order_share_a_period(columns, expected_bounds):
    matches = games(("A", "B", 1, 0), ("A", "C", 1, 0), ("C", "D", 1, 0), date="2020-01-01", **columns)
    assert compute_period_bounds(matches, "match").tolist() == expected_bounds


def test_a_backtest_by_match_does_not_learn_the_final_first(data):
    matches = leagues.read(data / "tennis/atp_matches_2020.csv")
    assert backtests.run(matches, predictor.Kalman(), period="match").scores["log_loss"].iat[0] > 0.645
