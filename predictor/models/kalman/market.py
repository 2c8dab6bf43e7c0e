"""Closing odds, inverted to the strength difference, log scoring rate and draw inflation that they imply."""

import math

import numpy as np
import pandas as pd

from leagues.arrays import FloatArray
from leagues.markets import market_probabilities
from leagues.schema.prices import HANDICAP_ODDS, TOTAL_ODDS, OddsColumns
from leagues.sports import Scoring, Sport
from predictor.models.kernels.encoding import get_optional_column, to_readonly_array
from predictor.models.kernels.goals import (
    compute_low_score_weight,
    compute_overtime_win_probability,
    compute_poisson_probabilities,
)
from predictor.models.kernels.jit import jit_inline, jit_kernel

# The expected total and the draw inflation where the odds do not determine them.
_DEFAULTS_WITH_DRAWS = (2.6, 0.06)
_DEFAULTS_WITH_OVERTIME = (5.5, 0.4)
_MEAN_OVERTIME_GOALS = 0.23


def compute_implied_predictors(matches: pd.DataFrame, sport: Sport) -> FloatArray:
    """Return the three linear predictors that the closing odds imply, or NaN, with shape (3, match)."""
    implied = np.full((3, len(matches)), np.nan)
    if matches.empty or matches.columns.intersection(["odds_home", "handicap_line", "total_line"]).empty:
        return implied
    probabilities = to_readonly_array(market_probabilities(matches))
    total_lines = get_optional_column(matches, "total_line")
    over_probabilities = to_readonly_array(_compute_first_probability(matches, TOTAL_ODDS))
    if sport.scoring is Scoring.GOALS:
        _invert_goal_odds(probabilities, total_lines, over_probabilities, sport.regulation_time, implied)
        return implied
    from scipy.special import ndtri

    differences, log_rates, _ = implied
    home, draw, _ = probabilities.T
    differences[:] = ndtri(home + draw / 2)
    if sport.scoring is Scoring.POINTS:
        margin_std = sport.priced_deviation or sport.margin_deviation
        cover_quantiles = ndtri(_compute_first_probability(matches, HANDICAP_ODDS))
        spread_margins = margin_std * cover_quantiles - get_optional_column(matches, "handicap_line")
        margins = pd.DataFrame({"moneyline": margin_std * differences, "spread": spread_margins})
        differences[:] = margins.mean(axis=1) / sport.margin_deviation
        totals = total_lines + sport.margin_deviation * ndtri(over_probabilities)
        log_rates[:] = np.log(np.where(total_lines > 10, totals, np.nan).clip(2) / 2)
    return implied


def has_usable_odds(matches: pd.DataFrame, sport: Sport) -> bool:
    """Return whether `compute_implied_predictors` can invert the odds of any of the `matches`."""
    if sport.scoring is Scoring.POINTS:  # Only here does a line count without moneyline odds.
        return not np.isnan(compute_implied_predictors(matches, sport)).all()
    return not np.isnan(market_probabilities(matches)).all()


def _compute_first_probability(matches: pd.DataFrame, columns: OddsColumns) -> FloatArray:
    """Return the probability of the first of two outcomes, without overround. Without odds it is 1/2."""
    first, second = (get_optional_column(matches, name) for name in columns.prices)
    return np.nan_to_num(second / (first + second), nan=0.5).clip(0.02, 0.98)


@jit_inline
def _solve_expected_total(line: float, over_probability: float) -> float:
    """Return the Poisson mean at which the over has this probability, conditional on no push.

    Newton's steps are clipped and few, so that outlying odds stay within six goals of their `line`.
    """
    total = line + 0.2
    for _ in range(6):
        mass = math.exp(-total)
        under = push = derivative = 0.0
        for goals in range(int(line) + 1):
            winning_fraction = min(2 * (line - goals), 1.0)
            under += winning_fraction * mass
            push += (1 - winning_fraction) * mass
            derivative = mass
            mass *= total / (goals + 1)
        step = (over_probability - 1 + under / (1 - push)) / derivative * (1 - push)
        total = max(total + min(max(step, -1.0), 1.0), 0.1)
        if abs(step) < 1e-3:
            break
    return total


@jit_kernel
def _invert_goal_odds(
    probabilities: FloatArray,
    total_lines: FloatArray,
    over_probabilities: FloatArray,
    has_overtime: bool,
    implied: FloatArray,
) -> None:
    """Fill `implied` by fixed-point iteration on the Poisson model.

    Odds that no goal rates explain end at the bounds, and the observation model downweights such outliers.
    """
    for index in range(len(probabilities)):
        market_home, market_draw, market_away = probabilities[index]
        if math.isnan(market_home):
            continue
        total, draw_inflation = _DEFAULTS_WITH_OVERTIME if has_overtime else _DEFAULTS_WITH_DRAWS
        has_total = 0.5 <= total_lines[index] <= 12
        if has_total:
            total = _solve_expected_total(total_lines[index], over_probabilities[index])
            total = max(total - (_MEAN_OVERTIME_GOALS if has_overtime else 0.0), 0.1)
        target_log_odds = math.log(market_home / market_away)
        difference = target_log_odds / 1.7
        for _ in range(20):  # The log-odds are nearly proportional to the difference, so few steps run.
            home_rate = total / (1 + math.exp(-difference))
            away_rate = total - home_rate
            home, draw, away = compute_poisson_probabilities(
                home_rate, away_rate, draw_inflation, has_overtime
            )
            draw_error = market_draw - draw
            if has_overtime:
                home += draw * compute_overtime_win_probability(difference)
                away = 1 - home
                draw_error = 0.0
            elif has_total:
                step = draw_error / (2 * compute_low_score_weight(home_rate, away_rate))
                draw_inflation = min(max(draw_inflation + step, -0.4), 0.5)
            else:
                total = min(max(total * (draw / market_draw) ** 1.2, 0.5), 9.0)
            log_odds = math.log(home / away)
            if abs(log_odds) > 1e-9:
                difference = min(max(difference * target_log_odds / log_odds, -6.0), 6.0)
            if abs(log_odds - target_log_odds) < 1e-3 and abs(draw_error) < 3e-4:
                break
        implied[0, index] = difference
        if has_total or not has_overtime:
            implied[1, index] = math.log(total / (2 * math.cosh(difference / 2)))
        if has_total and not has_overtime:
            implied[2, index] = draw_inflation
