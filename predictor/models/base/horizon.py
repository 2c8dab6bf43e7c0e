"""Mean reversion of strengths over the forecast horizon, shared by every built-in model of matches."""

import numpy as np
import pandas as pd

from backtests.walk_forward.protocols import PROBABILITY_COLUMNS
from leagues.arrays import FloatArray
from leagues.as_of.day_numbers import to_day_numbers
from leagues.schema.columns import SIDES
from leagues.schema.metadata import get_metadata
from leagues.schema.visibility import hide_covariates
from leagues.sports import Scoring, Sport
from predictor.models.base.model import Columns
from predictor.models.base.state import ModelState
from predictor.models.kernels.goals import compute_poisson_probabilities

REVERSION_DAYS = 100
"""The horizon at which a difference in strength has lost the fraction `Sport.mean_reversion`."""
NEXT_ROUND_DAYS = 14
"""Presets are fitted on each team's next match, so a forecast within this horizon needs no reversion."""
_REGULATION_PROBABILITIES = [f"{name}_reg" for name in PROBABILITY_COLUMNS]
_MIN_PROBABILITY = 1e-12


def compute_reversion(state: ModelState, fixtures: pd.DataFrame) -> FloatArray:
    """Return the fraction of the difference in strength that is lost by each fixture's date.

    The horizon starts at the last result learned, or at the season's usual start if that is later: models
    have their own transition between seasons. If the metadata have an as-of day, it starts no more than
    `NEXT_ROUND_DAYS` before that day, so the first round after a suspension is forecast as in a backtest.
    """
    sport = state.sport
    if state.last_day is None or not sport.mean_reversion or not state.has_horizon_reversion:
        return np.zeros(len(fixtures))
    month, day_of_month = sport.season_start
    start_months = (12 * (fixtures["season"].to_numpy() - 1970) + month - 1).astype("datetime64[M]")
    start_days = start_months.astype("datetime64[D]").astype(np.int64) + day_of_month - 1
    origin_days = np.maximum(start_days, state.last_day)
    if as_of := get_metadata(fixtures).forecast_as_of:
        as_of_day = np.datetime64(as_of, "D").astype(np.int64)
        origin_days = np.maximum(origin_days, as_of_day - NEXT_ROUND_DAYS)
    horizon_days = to_day_numbers(fixtures["date"]) - origin_days
    # Phased in linearly, and complete from twice NEXT_ROUND_DAYS, so that forecasts are continuous in time.
    effective_days = np.minimum(horizon_days, 2 * (horizon_days - NEXT_ROUND_DAYS)).clip(0)
    return 1 - (1 - sport.mean_reversion) ** (effective_days / REVERSION_DAYS)


def remove_match_effects(fixtures: pd.DataFrame) -> pd.DataFrame:
    """Return `fixtures` without home advantage, rest days and covariates, which do not revert."""
    rest_columns = [f"{side}_rest" for side in SIDES]
    return hide_covariates(fixtures.drop(columns=rest_columns, errors="ignore")).assign(neutral=True)


def apply_reversion(
    forecasts: Columns, neutral_forecasts: Columns, reversion: FloatArray, sport: Sport
) -> Columns:
    """Subtract the fraction `reversion` of the neutral-ground log-odds and margin from `forecasts`.

    Args:
        forecasts: The model's forecasts at current strengths.
        neutral_forecasts: The same for the fixtures after `remove_match_effects`.
        reversion: The result of `compute_reversion`.
        sport: Where its results follow from two goal rates, the probabilities follow the reverted rates.
    """
    reverted = dict(forecasts)
    for names in (PROBABILITY_COLUMNS, _REGULATION_PROBABILITIES):
        if names[0] not in forecasts:
            continue
        home, _, away = (np.maximum(neutral_forecasts[name], _MIN_PROBABILITY) for name in names)
        factors = (away / home) ** np.outer([0.5, 0, -0.5], reversion)
        weights = factors * [forecasts[name] for name in names]
        totals = np.where(reversion > 0, weights.sum(axis=0), 1.0)
        reverted |= dict(zip(names, weights / totals, strict=True))
    if "expected_home" in forecasts:
        margin_loss = reversion * (neutral_forecasts["expected_home"] - neutral_forecasts["expected_away"])
        reverted["expected_home"] = forecasts["expected_home"] - margin_loss / 2
        reverted["expected_away"] = forecasts["expected_away"] + margin_loss / 2
    if "rho" in forecasts and sport.scoring is Scoring.GOALS and not sport.regulation_time:
        ratios = _compute_rate_probabilities(reverted) / _compute_rate_probabilities(forecasts)
        weights = ratios * [forecasts[name] for name in PROBABILITY_COLUMNS]
        totals = np.where(reversion > 0, weights.sum(axis=0), 1.0)
        reverted |= dict(zip(PROBABILITY_COLUMNS, weights / totals, strict=True))
    return reverted


def _compute_rate_probabilities(forecasts: Columns) -> FloatArray:
    """Return the Dixon-Coles result probabilities at the expected scores, with shape (3, matches)."""
    rows = zip(*(forecasts[name].tolist() for name in ("expected_home", "expected_away", "rho")), strict=True)
    probabilities = [compute_poisson_probabilities(home, away, -rho, False) for home, away, rho in rows]
    return np.maximum(np.transpose(probabilities), _MIN_PROBABILITY)
