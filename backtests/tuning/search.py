"""Hyperparameter optimisation: Gauss-Newton minimisation of the walk-forward log loss."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from os import cpu_count
from typing import Any

import numpy as np
import pandas as pd

import leagues
from backtests.metrics.scoring_rules import compute_deviance_residuals, compute_log_loss
from backtests.tasks import get_task
from backtests.walk_forward.capabilities import SupportsEncodedPrediction, SupportsTuning, get_model_name
from backtests.walk_forward.protocols import Forecaster, has_fast_path, select_variant
from backtests.walk_forward.stepping import compute_period_bounds, forecast_selected_events
from backtests.walk_forward.window import exclude_burn_in
from leagues.arrays import FloatArray
from leagues.errors import UserError
from leagues.progress import show_progress
from leagues.schema.visibility import restrict_for_models

_PRIOR_INVERSE_STD = 3.0
"""Each setting has a normal prior at its initial value, with a standard deviation of a third of its range."""


@dataclass(frozen=True)
class Tuned:
    """The result of `tune`.

    Attributes:
        model: An unfitted model with the tuned hyperparameters.
        settings: Those hyperparameters.
        fitted_until: The day of the last training result.
        matches: The number of results that were scored.
        log_loss_before: The mean log loss with the initial settings.
        log_loss: The same with the tuned ones. It is in-sample, so evaluate the model on later matches.
    """

    model: Any
    settings: dict[str, float]
    fitted_until: pd.Timestamp
    matches: int
    log_loss_before: float
    log_loss: float


def tune(
    matches: pd.DataFrame | Sequence[pd.DataFrame],
    model: Forecaster,
    *,
    period: str = "day",
    inputs: str | Sequence[str] = "odds",
    market_weight: float = 0.0,
    steps: int = 10,
) -> Tuned:
    """Fit the hyperparameters that the user has not set, by walk-forward log loss.

    Args:
        matches: The training data, whose first season is only a burn-in. Several tables share one fit.
        model: A model with `tunable` and `with_settings`.
        period: The step of the walk, as for `run`.
        inputs: The input level, as for `run`. Several levels share one fit.
        market_weight: The closing market's weight in the target. It is far less noisy than the result.
        steps: The maximum iteration count. The search then returns the best settings so far.

    Returns:
        The tuned model and settings, with the in-sample log loss.

    Raises:
        UserError: The model has nothing to tune, there are too few results, or `market_weight` is invalid.
    """
    tables = list(map(leagues.as_table, [matches] if isinstance(matches, pd.DataFrame) else matches))
    model = select_variant(model, tables[0])
    if not isinstance(model, SupportsTuning):
        raise UserError(
            f"{model!r} cannot be tuned: it needs tunable(matches) and with_settings(**settings)."
        )
    if not 0 <= market_weight <= 1:
        raise UserError(f"market_weight must be between 0 and 1, not {market_weight}.")
    levels = [inputs] if isinstance(inputs, str) else inputs
    objectives = [
        _Objective(model, table, period, level, market_weight) for table, level in product(tables, levels)
    ]
    ranges = {name: bounds for x in objectives for name, bounds in model.tunable(x.visible).items()}
    if not ranges:
        raise UserError(f"{get_model_name(model)} has no unset hyperparameter to tune.")
    low, initial, high = np.array(list(ranges.values()), dtype=float).T

    def to_settings(point: FloatArray) -> dict[str, float]:
        return dict(zip(ranges, np.clip(low + (point - 1) * (high - low), low, high).tolist(), strict=True))

    def compute_residuals(point: FloatArray) -> FloatArray:
        candidate = model.with_settings(**to_settings(point))
        prior_residuals = _PRIOR_INVERSE_STD * (point - initial_point)
        return np.concatenate([*(x.compute_residuals(candidate) for x in objectives), prior_residuals])

    # Each range maps to [1, 2], where the optimiser's relative steps are the same for every setting.
    initial_point = 1 + np.clip((initial - low) / (high - low), 0.01, 0.99)
    optimum = _solve_least_squares(compute_residuals, initial_point, steps, threads=has_fast_path(model))
    rounded = [float(f"{round(value, 9):.4g}") for value in to_settings(optimum).values()]
    settings = dict(zip(ranges, np.clip(rounded, low, high).tolist(), strict=True))
    tuned_model = model.with_settings(**settings)
    event_count = sum(int(objective.event_mask.sum()) for objective in objectives)
    return Tuned(
        tuned_model,
        settings,
        fitted_until=max(table["date"][leagues.is_played(table)].max() for table in tables),
        matches=event_count // len(levels),
        log_loss_before=sum(objective.sum_log_loss(model) for objective in objectives) / event_count,
        log_loss=sum(objective.sum_log_loss(tuned_model) for objective in objectives) / event_count,
    )


def _solve_least_squares(
    compute_residuals: Callable[[FloatArray], FloatArray],
    initial_point: FloatArray,
    steps: int,
    *,
    threads: bool,
) -> FloatArray:
    """Minimise the sum of squared residuals within [1, 2], with a finite-difference Jacobian."""
    from scipy.optimize import least_squares

    with (
        show_progress("Tuning", steps * (len(initial_point) + 1)) as advance,
        ThreadPoolExecutor(cpu_count() if threads else 1) as executor,
    ):

        def evaluate(point: FloatArray) -> FloatArray:
            advance(1)
            return compute_residuals(point)

        return least_squares(
            evaluate,
            initial_point,
            bounds=(1, 2),
            diff_step=1e-4,
            ftol=2e-6,
            xtol=1e-3,
            max_nfev=steps,
            workers=executor.map,
        ).x


class _Objective:
    """The loss on one table at one input level, prepared for evaluation with many settings."""

    def __init__(
        self, model: Forecaster, table: pd.DataFrame, period: str, inputs: str, market_weight: float
    ) -> None:
        task = get_task(table)
        is_scorable, observed, market, self.to_scored_form = task.get_targets()
        self.event_mask = exclude_burn_in(task.events, is_scorable)
        forecast_mask = task.to_forecast_mask(self.event_mask)
        self.observed = observed[forecast_mask]
        self.target = self.observed + market_weight * np.nan_to_num(market[forecast_mask] - self.observed)
        self.visible = restrict_for_models([model], task.table, inputs)
        self.probability_columns = task.probability_columns
        self.period = period
        self.bounds = compute_period_bounds(task.events, period, int(self.event_mask.argmax()))
        self.encoded = None
        if isinstance(model, SupportsEncodedPrediction) and has_fast_path(model):
            self.encoded = model.prepare(self.visible)

    def _predict(self, model: Any, *, approximate: bool) -> FloatArray:
        if self.encoded is not None:
            predict_encoded = model.sketch if approximate else model.rehearse
            return self.to_scored_form(predict_encoded(self.encoded, self.bounds)[self.event_mask])
        forecasts = forecast_selected_events(model, self.visible, self.event_mask, self.period, "the model")
        return self.to_scored_form(forecasts[self.probability_columns].to_numpy(dtype=float))

    def compute_residuals(self, model: Forecaster) -> FloatArray:
        """Return the deviance residuals, whose sum of squares is twice the log loss plus a constant."""
        return compute_deviance_residuals(self.target, self._predict(model, approximate=True))

    def sum_log_loss(self, model: Forecaster) -> float:
        return float((self.observed * compute_log_loss(self._predict(model, approximate=False))).sum())
