"""The contract checks: invariants that every model must satisfy, including a user-defined one."""

import copy
from itertools import pairwise

import numpy as np
import pandas as pd

import leagues
from backtests.backtest import run
from backtests.tasks import Task, get_task
from backtests.walk_forward.capabilities import SupportsClone
from backtests.walk_forward.protocols import Forecaster, ForecastError, clone_model, select_variant
from backtests.walk_forward.stepping import compute_period_bounds, run_stepwise, run_walk_forward
from leagues.arrays import FloatArray
from leagues.schema.columns import swap_sides
from leagues.schema.visibility import restrict_for_models

_TOLERANCE = 1e-8


def check_contract(model: Forecaster, matches: pd.DataFrame | None = None) -> None:
    """Check a model for look-ahead, side effects, asymmetry and dependence on the batching of updates.

    Args:
        model: An unfitted model.
        matches: A table of matches or of contests to test it on. The default is a simulated league.

    Raises:
        ForecastError: The model violates an invariant. The message describes the failure.
    """
    if matches is None:
        matches = leagues.simulate_league(teams=8, seasons=4, rounds_to_play=2)
    task = get_task(restrict_for_models([model], leagues.as_table(matches), "odds"))
    model = select_variant(model, task.table)
    results, fixtures = _split_train_test(task)
    if not leagues.is_contests(task.table):
        _check_neutral_symmetry(model, results, fixtures)
    _check_no_look_ahead(model, task)
    _check_predict_is_pure(model, results, fixtures)
    _check_incremental_updates(model, results, fixtures)
    _check_fast_path(model, task)
    if isinstance(model, SupportsClone):
        _check_clone_is_unfitted(model, task.table)
    _check_tables_are_unchanged(model, task.table, results, fixtures)


def _assert_close(actual: FloatArray, expected: FloatArray, failure: str) -> None:
    difference = np.abs(actual - expected).max()
    if not difference <= _TOLERANCE:
        raise ForecastError(f"Contract violation: {failure} (probabilities differ by {difference:.2g}).")


def _walk_forward(
    model: Forecaster, table: pd.DataFrame, period: str = "day", *, stepwise: bool = False
) -> FloatArray:
    """Return validated walk-forward probabilities from a clone of `model`."""
    task = get_task(table)
    walk = run_stepwise if stepwise else run_walk_forward
    forecasts = walk(clone_model(model), table, compute_period_bounds(task.events, period), "model")
    return forecasts[task.probability_columns].to_numpy()


def _predict(model: Forecaster, fixtures: pd.DataFrame) -> FloatArray:
    """Return validated probabilities of `fixtures`."""
    task = get_task(fixtures)
    return task.validate_forecasts(model.predict(fixtures.copy()), "model")[
        task.probability_columns
    ].to_numpy()


def _split_train_test(task: Task) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the results before a day two thirds through the table, and up to 20 following fixtures."""
    dates = task.table["date"]
    is_training = dates < dates.iat[2 * len(dates) // 3]
    test = get_task(task.table[~is_training])
    fixtures = leagues.before_match(test.truncate(min(20, len(test.events))).table)
    return task.table[is_training & leagues.is_played(task.table)], fixtures


def _fit_clone(model: Forecaster, *batches: pd.DataFrame) -> Forecaster:
    clone = clone_model(model)
    for batch in batches:
        clone.update(batch.copy())
    return clone


def _check_neutral_symmetry(model: Forecaster, results: pd.DataFrame, fixtures: pd.DataFrame) -> None:
    fitted = _fit_clone(model, results)
    neutral = fixtures.assign(neutral=True)
    mirrored = _predict(fitted, swap_sides(neutral, np.ones(len(neutral), bool)))[:, ::-1]
    failure = "swapping the teams at a neutral venue did not mirror the forecast"
    _assert_close(_predict(fitted, neutral), mirrored, failure)


def _check_no_look_ahead(model: Forecaster, task: Task) -> None:
    """Perturb the results, statistics and odds from a day on, and separately drop the later rows."""
    original = _walk_forward(model, task.table)
    dates = task.events["date"]
    for day in dates.iloc[[len(dates) // 3, 3 * len(dates) // 4]]:
        truncated = _walk_forward(model, task.truncate(int((dates <= day).sum())).table)
        perturbed = _walk_forward(model, task.perturb_results((task.table["date"] >= day).to_numpy()))
        failure = (
            "look-ahead: a forecast changed although no result, statistic or price before its day changed"
        )
        _assert_close(perturbed[: len(truncated)], original[: len(truncated)], failure)
        _assert_close(
            truncated, original[: len(truncated)], "a forecast changed when later rows were removed"
        )


def _check_predict_is_pure(model: Forecaster, results: pd.DataFrame, fixtures: pd.DataFrame) -> None:
    training = get_task(results)
    middle_row = training.get_row_offset(len(training.events) // 2)
    first_half, second_half = results.iloc[:middle_row], results.iloc[middle_row:]
    queried = _fit_clone(model, first_half)
    _predict(queried, get_task(fixtures).with_unseen_names())
    _predict(queried, fixtures)
    queried.update(second_half.copy())
    control = _fit_clone(model, first_half, second_half)
    _assert_close(
        _predict(queried, fixtures), _predict(control, fixtures), "predict modified the model's state"
    )


def _check_incremental_updates(model: Forecaster, results: pd.DataFrame, fixtures: pd.DataFrame) -> None:
    training = get_task(results)
    day_bounds = compute_period_bounds(training.events)
    day_count = len(day_bounds) - 1
    split_days = np.unique([0, 1, day_count // 3, day_count // 3 + 1, day_count - 1, day_count])
    split_rows = map(training.get_row_offset, day_bounds[split_days])
    incremental = _fit_clone(model, *(results.iloc[start:stop] for start, stop in pairwise(split_rows)))
    failure = "updating in batches of whole days differs from a single update"
    _assert_close(_predict(incremental, fixtures), _predict(_fit_clone(model, results), fixtures), failure)


def _check_fast_path(model: Forecaster, task: Task) -> None:
    head = task.truncate(min(60, len(task.events))).table
    for period, table in (("day", task.table), ("week", task.table), ("match", head)):
        failure = f"walk_forward differs from calling predict and update for each {period}"
        fast = _walk_forward(model, table, period)
        _assert_close(fast, _walk_forward(model, table, period, stepwise=True), failure)


def _check_clone_is_unfitted(model: Forecaster, table: pd.DataFrame) -> None:
    fitted = _fit_clone(model, table[leagues.is_played(table)])
    _assert_close(
        _walk_forward(fitted, table),
        _walk_forward(model, table),
        "fresh() returned a model with fitted state",
    )


def _check_tables_are_unchanged(
    model: Forecaster, table: pd.DataFrame, results: pd.DataFrame, fixtures: pd.DataFrame
) -> None:
    arguments = (table, results, fixtures)
    originals = copy.deepcopy(arguments)
    run(table, model)
    clone = clone_model(model)
    clone.update(results)
    clone.predict(fixtures)
    if not all(map(pd.DataFrame.equals, arguments, originals)):
        raise ForecastError("Contract violation: the model modified an input table.")
