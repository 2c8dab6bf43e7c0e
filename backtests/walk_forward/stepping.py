"""The walk-forward loop: each period is forecast from the periods before it, and from nothing else."""

from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from backtests.tasks import get_task
from backtests.walk_forward.capabilities import SupportsWalkForward
from backtests.walk_forward.ordering import sort_for_learning
from backtests.walk_forward.protocols import Forecaster, clone_model, has_fast_path
from leagues import before_match, is_played
from leagues.arrays import BoolArray, IntArray
from leagues.as_of.day_numbers import to_day_numbers
from leagues.as_of.odds_timing import get_collection_days
from leagues.errors import require_choice
from leagues.schema.declarations import with_zero_horizon
from leagues.schema.metadata import get_metadata, with_metadata
from leagues.schema.ordering import find_period_starts

PERIODS = ("match", "day", "half-week", "week")
Bounds = NDArray[np.int64]
"""The index of the first event of each period, followed by the event count."""


def to_week_numbers(dates: pd.Series) -> IntArray:
    """Return the week of each of `dates`. Weeks run from Tuesday to Monday, to keep a round together."""
    return (to_day_numbers(dates) + 2) // 7


def compute_period_bounds(events: pd.DataFrame, period: str = "day", first: int = 0) -> Bounds:
    """Split `events` into periods.

    Args:
        events: A row for each match or contest, in date order.
        period: One of `PERIODS`. With "match", events whose order is not known from their times or rounds
            share a period.
        first: The first event to forecast. Everything before its period is merged into one training period.
    """
    require_choice("period", period, PERIODS)
    if period == "match":
        starts = find_period_starts(events)
    else:
        numbering = {"day": to_day_numbers, "half-week": get_collection_days, "week": to_week_numbers}[period]
        numbers = numbering(events["date"])
        starts = np.flatnonzero(numbers[1:] != numbers[:-1]) + 1
    starts = starts[max(np.searchsorted(starts, first, side="right") - 1, 0) :]
    return np.concatenate([[0], starts, [len(events)]]).astype(np.int64)


def run_walk_forward(
    model: Forecaster, table: pd.DataFrame, bounds: Bounds, label: str, first: int = 0
) -> pd.DataFrame:
    """Forecast each period and then learn from it, through the model's fast path if it has one.

    Args:
        model: The model. It is updated in place, so pass a clone.
        table: Matches or contests, in date order.
        bounds: The periods.
        label: The model's name in errors.
        first: The first event whose forecast is returned.

    Raises:
        ForecastError: The model returned invalid forecasts.
    """
    if not (has_fast_path(model) and isinstance(model, SupportsWalkForward)):
        return run_stepwise(model, table, bounds, label, first)
    task = get_task(table)
    forecasts = task.validate_forecasts(model.walk_forward(task.table.copy(deep=False), bounds), label)
    return forecasts.iloc[task.get_forecast_offset(first) :].reset_index(drop=True)


def run_stepwise(
    model: Forecaster, table: pd.DataFrame, bounds: Bounds, label: str, first: int = 0
) -> pd.DataFrame:
    """Do `run_walk_forward` through `predict` and `update` alone, with each period's results hidden."""
    task = get_task(table)
    played = is_played(task.table)
    visible = before_match(task.table)
    # A DataFrame that is built from another has no metadata, some of which describe later matches.
    fixtures = with_metadata(pd.DataFrame(visible), known_before=get_metadata(visible).known_before)
    forecasts = []
    for start, stop in pairwise(bounds.tolist()):
        rows = slice(task.get_row_offset(start), task.get_row_offset(stop))
        if stop > first:
            period_fixtures = fixtures.iloc[rows].reset_index(drop=True)
            output = model.predict(with_zero_horizon(period_fixtures.copy()))
            skip_count = max(task.get_forecast_offset(first) - task.get_forecast_offset(start), 0)
            forecasts.append(
                get_task(period_fixtures).validate_forecasts(output, label).iloc[skip_count:].copy()
            )
        if played[rows].any():
            results = task.table.iloc[rows][played[rows]].reset_index(drop=True)
            model.update(sort_for_learning(results).table.copy())
    return pd.concat(forecasts, ignore_index=True)


def forecast_selected_events(
    model: Forecaster, table: pd.DataFrame, event_mask: BoolArray, period: str, label: str
) -> pd.DataFrame:
    """Return the walk-forward forecasts, by a clone of `model`, of the events of `table` in `event_mask`."""
    event_mask = trim_trailing_false(event_mask)
    task = get_task(table).truncate(len(event_mask))
    first = int(event_mask.argmax())
    bounds = compute_period_bounds(task.events, period, first)
    forecasts = run_walk_forward(clone_model(model), task.table, bounds, label, first)
    return select_rows(forecasts, task.to_forecast_mask(event_mask)[task.get_forecast_offset(first) :])


def trim_trailing_false(mask: BoolArray) -> BoolArray:
    """Return `mask` up to and including its last true entry."""
    return mask[: len(mask) - int(mask[::-1].argmax())]


def select_rows(table: pd.DataFrame, mask: BoolArray) -> pd.DataFrame:
    """Return `table[mask]` with a new index. If the rows are a suffix of the table, they are not copied."""
    first = int(mask.argmax())
    return (table.iloc[first:] if mask[first:].all() else table[mask]).reset_index(drop=True)
