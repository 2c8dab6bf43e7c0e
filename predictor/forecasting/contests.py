"""Forecasts of upcoming contests, which have more than two competitors."""

from itertools import pairwise

import numpy as np
import pandas as pd

import leagues
from backtests.betting.blend import pool_logarithmically
from backtests.betting.staking import compute_edge
from backtests.odds_columns import add_fair_odds
from backtests.tasks import get_task
from backtests.tasks.contests import build_side_table, compute_market_win_probabilities
from backtests.walk_forward.capabilities import get_model_name
from backtests.walk_forward.descriptions import describe_forecasts
from backtests.walk_forward.protocols import Forecaster, clone_for_contests
from leagues.arrays import FloatArray
from leagues.as_of.view import AsOfView
from leagues.diagnostics import join_diagnostics
from leagues.errors import UserError
from leagues.schema.contests import CONTEST_SPORT, compute_contest_layout, drop_non_runners
from leagues.synthetic.league import describe_simulated_data
from predictor.forecasting.result import Predictions
from predictor.forecasting.warnings import describe_empty_window
from predictor.models.registry import create_default_model


def predict_contests(
    view: AsOfView,
    model: Forecaster | None,
    days: int,
    fixtures: pd.DataFrame | None,
    inputs: str,
    trust: float | None,
) -> Predictions:
    """Fit a copy of `model` to the contests before `view.day`, and forecast the upcoming ones.

    Args:
        view: The table of contests as of the forecast day.
        model: The model, or None for the default.
        days: The forecast window, if `fixtures` is None.
        fixtures: The user's list of contests, which replaces the table's.
        inputs: The input level that the model learns from.
        trust: The model's weight in the blend with the market. None means 0.

    Raises:
        UserError: `fixtures` is not a table of contests.
    """
    if fixtures is not None and not leagues.is_contests(fixtures):
        raise UserError("The fixtures of contests need the columns date, event and entrant.")
    history = leagues.restrict(view.history, inputs)
    table = drop_non_runners(view.matches if fixtures is None else fixtures)
    upcoming = table[table["date"] >= view.day]
    selected = (
        upcoming[upcoming["date"] < view.day + pd.Timedelta(days=days)] if fixtures is None else upcoming
    )
    selected = selected.reset_index(drop=True)
    fitted = clone_for_contests(create_default_model(history) if model is None else model)
    fitted.update(history[leagues.is_played(history)].reset_index(drop=True))
    label = get_model_name(fitted)
    layout = compute_contest_layout(selected)
    output = get_task(selected).validate_forecasts(fitted.predict(leagues.before_match(selected)), label)
    forecasts = build_side_table(selected, layout).assign(
        model=label, **output.filter(["p_win", "p_place", "rating"])
    )
    notes = describe_simulated_data(history)
    if "odds" in selected and not leagues.is_played(selected).any():
        forecasts = forecasts.assign(**_compute_edges(selected, forecasts["p_win"].to_numpy(), trust or 0))
        if trust is None:
            notes.append("Edges are by the market alone: a model of contests earns no weight in the blend.")
    forecasts = add_fair_odds(forecasts.take(np.lexsort((-forecasts["p_win"], layout.event_of_side))))
    if len(selected):
        notes.append(join_diagnostics(describe_forecasts(fitted, label, history, view.day, tuned=False)))
    else:
        notes += describe_empty_window(upcoming, table, view.day, days)
    return Predictions(forecasts.reset_index(drop=True), notes, view.day, fitted, inputs, CONTEST_SPORT)


def _compute_edges(contests: pd.DataFrame, p_model: FloatArray, model_weight: float) -> dict[str, FloatArray]:
    """Return each side's market and blended win probability, odds and edge."""
    layout = compute_contest_layout(contests)
    p_market = compute_market_win_probabilities(contests, layout)
    p_blend = np.empty(len(p_model))
    for start, stop in pairwise(layout.events):
        p_blend[start:stop] = pool_logarithmically(
            p_market[start:stop], p_model[start:stop], np.array(model_weight)
        )
    odds = contests["odds"].to_numpy()[layout.side_start_rows]
    return {"market_win": p_market, "blend_win": p_blend, "odds": odds, "edge": compute_edge(p_blend, odds)}
