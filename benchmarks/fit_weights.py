"""The weights of statistics in `kalman`'s presets: a ridge regression on the filter's moving averages."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

import leagues
import predictor
from backtests.tasks import get_task
from backtests.walk_forward.stepping import compute_period_bounds
from leagues.arrays import FloatArray
from leagues.sports import Scoring, get_table_sport
from predictor.models.kalman.declarations import STARTER_PREFIX
from predictor.models.kalman.stages import Workspace
from predictor.models.kalman.statistics import AVERAGES_PER_STATISTIC
from predictor.models.kalman.storage import TRACES

Weights = dict[str, dict[str, list[float]]]
"""The settings `weights` and `priced_weights`."""
_WEIGHT_WITHOUT_ODDS = 0.25
"""The sample weight of a match without odds, whose target is far noisier."""


class TrainingSet(NamedTuple):
    """Matches that are restricted to `inputs`, and scored from `first_season` on."""

    matches: pd.DataFrame
    inputs: str
    first_season: int


def _to_settings(coefficients: FloatArray, statistics: Sequence[str]) -> Weights:
    by_regime = coefficients.reshape(2, 2, len(statistics), AVERAGES_PER_STATISTIC).round(4)
    settings: Weights = {"weights": {}, "priced_weights": {}}
    for setting, (team_weights, starter_weights) in zip(settings.values(), by_regime, strict=True):
        setting |= dict(zip(statistics, team_weights.tolist(), strict=True))
        for name, weights in zip(statistics, starter_weights, strict=True):
            if weights.any():
                setting[STARTER_PREFIX + name] = weights.tolist()
    return settings


def _build_design_matrix(trace: Workspace) -> FloatArray:
    """Return the derivative of each strength difference in each weight, with shape (match, weight)."""
    sides = trace.sides[:-1]
    loadings = sides["sign"][:, :, None] * np.eye(2)[sides["regime"]]
    # The axes are match, side, regime, owner (team or starter) and average.
    return np.einsum("msr,msoa->mroa", loadings, trace.averages[:-1]).reshape(len(sides), -1)


def _compute_normal_equations(
    model: predictor.Kalman, training_set: TrainingSet, market_weight: float
) -> tuple[FloatArray, FloatArray]:
    """Return the information matrix and the gradient of the log likelihood in the weights."""
    matches = training_set.matches
    is_scored, outcomes, market, to_scored_outcomes = get_task(matches).get_targets()
    target = outcomes + market_weight * np.nan_to_num(market - outcomes)
    encoded = model.prepare(leagues.restrict(matches, training_set.inputs))
    arrays = encoded[0].arrays
    arrays[TRACES] = []
    probabilities = to_scored_outcomes(model.rehearse(encoded, compute_period_bounds(matches)))
    row_mask = is_scored & (matches["season"] >= training_set.first_season).to_numpy()
    # A unit of strength difference changes each side's log probability by about this much.
    sensitivity = 0.85 if get_table_sport(matches).scoring is Scoring.GOALS else 0.9
    slopes = np.linspace(sensitivity, -sensitivity, probabilities.shape[1])
    gradients = ((target - probabilities) @ slopes)[row_mask]
    informations = (probabilities @ slopes**2 - (probabilities @ slopes) ** 2)[row_mask]
    sample_weights = np.where(np.isnan(market[row_mask, 0]), _WEIGHT_WITHOUT_ODDS, 1.0)
    design = _build_design_matrix(arrays[TRACES][0])[arrays["forecast_indices"]][row_mask]
    return (design.T * sample_weights * informations) @ design, design.T @ (sample_weights * gradients)


def fit_weights(
    model: predictor.Kalman,
    training_sets: Sequence[TrainingSet],
    statistics: Sequence[str],
    ridge: float,
    market_weight: float,
) -> Weights:
    """Return the weights of `statistics` that minimise the log loss of `model`, with a `ridge` penalty."""
    coefficients = np.zeros(4 * len(statistics) * AVERAGES_PER_STATISTIC)
    for _ in range(2):  # Newton's method. The problem is so nearly linear that two steps suffice.
        current = model.with_settings(**_to_settings(coefficients, statistics))
        information = ridge * np.eye(len(coefficients))
        gradient = -ridge * coefficients
        for training_set in training_sets:
            set_information, set_gradient = _compute_normal_equations(current, training_set, market_weight)
            information += set_information
            gradient += set_gradient
        coefficients = coefficients + np.linalg.solve(information, gradient)
    return _to_settings(coefficients, statistics)
