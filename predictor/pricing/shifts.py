"""Shifts of a forecast's expected margin, for the forecasts of any model."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, ndtri

from backtests.walk_forward.protocols import PROBABILITY_COLUMNS
from leagues.arrays import FloatArray
from leagues.markets.regulation import compute_overtime_share, share_overtime
from leagues.sports import Scoring, Sport
from predictor.models.kernels.goals import OVERTIME_SKILL

_SCORE_COLUMNS = ["expected_home", "expected_away"]
_REGULATION_COLUMNS = [f"{name}_reg" for name in PROBABILITY_COLUMNS]
_MIN_SCORE_FRACTION = 0.02
"""The fraction of the expected total that the weaker side keeps."""


def shift_forecasts(
    forecasts: pd.DataFrame, margin_change: FloatArray, sport: Sport, default_margin_std: float
) -> pd.DataFrame:
    """Return `forecasts` with each expected margin shifted, and the result probabilities updated to match.

    Args:
        forecasts: The forecasts to shift.
        margin_change: The shift in goals or points. Half is added to the home score, and half is subtracted
            from the away score.
        sport: Goals shift by the ratio of Skellam probabilities, and points on the probit scale.
        default_margin_std: The margin's standard deviation, for forecasts without `margin_deviation`.
    """
    row_mask = margin_change != 0
    subset, margin_change = forecasts[row_mask], margin_change[row_mask]
    scores = subset.reindex(columns=_SCORE_COLUMNS).to_numpy(dtype=float)
    if sport.scoring is Scoring.GOALS:
        scores = np.nan_to_num(scores, nan=sport.usual_score)
    new_scores = _shift_scores(scores, margin_change)
    has_overtime = _REGULATION_COLUMNS[0] in forecasts
    names = _REGULATION_COLUMNS if has_overtime else PROBABILITY_COLUMNS
    probabilities = subset[names].to_numpy(dtype=float)
    if sport.scoring is Scoring.GOALS and (has_overtime or not sport.regulation_time):
        weights = probabilities * _compute_skellam_result(new_scores) / _compute_skellam_result(scores)
        probabilities = weights / weights.sum(axis=1, keepdims=True)
    else:
        margin_std = subset.reindex(columns=["margin_deviation"]).fillna(default_margin_std).to_numpy()[:, 0]
        probabilities = _shift_probits(probabilities, margin_change / margin_std)
    columns = dict(zip(names, probabilities.T, strict=True))
    if has_overtime:
        overtime_share = compute_overtime_share(subset["p_home"], subset["p_home_reg"], subset["p_draw_reg"])
        log_ratio_change = np.log(new_scores[:, 0] / new_scores[:, 1] * scores[:, 1] / scores[:, 0])
        final = share_overtime(
            probabilities, expit(logit(overtime_share) + OVERTIME_SKILL * log_ratio_change)
        )
        columns |= dict(zip(PROBABILITY_COLUMNS, final.T, strict=True))
    if _SCORE_COLUMNS[0] in forecasts:
        columns |= dict(zip(_SCORE_COLUMNS, new_scores.T, strict=True))
    forecasts = forecasts.astype(dict.fromkeys(columns, float))
    forecasts.loc[row_mask, list(columns)] = np.column_stack(list(columns.values()))
    return forecasts


def _shift_scores(scores: FloatArray, margin_change: FloatArray) -> FloatArray:
    """Move the margin by the whole `margin_change`. The total rises only where a score would fall too low."""
    new_scores = scores + margin_change[:, None] * [0.5, -0.5]
    floor = np.minimum(_MIN_SCORE_FRACTION * scores.sum(axis=1), scores.min(axis=1))
    return new_scores + np.maximum(floor - new_scores.min(axis=1), 0)[:, None]


def _compute_skellam_result(rates: FloatArray) -> FloatArray:
    """Return the home, draw and away probabilities of Poisson goals at `rates`, of shape (match, 2)."""
    from scipy.stats import skellam  # This import would add half a second to every forecast.

    home, away = rates.T
    probabilities = [skellam.sf(0, home, away), skellam.pmf(0, home, away), skellam.cdf(-1, home, away)]
    return np.maximum(np.transpose(probabilities), 1e-300)


def _shift_probits(probabilities: FloatArray, standardized_change: FloatArray) -> FloatArray:
    home = ndtr(ndtri(probabilities[:, 0]) + standardized_change)
    away = ndtr(ndtri(probabilities[:, 2]) - standardized_change)
    draw = np.where(probabilities[:, 1] > 0, np.maximum(1 - home - away, 0), 0.0)
    return np.column_stack([home, draw, away])
