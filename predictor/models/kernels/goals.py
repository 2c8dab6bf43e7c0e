"""Compiled result probabilities from the two sides' Poisson goal rates, for the models' recursions."""

import math

from predictor.models.kernels.jit import jit_function, jit_inline
from predictor.models.kernels.link_functions import OutcomeProbabilities, compute_logistic

_MAX_GOAL_RATE = 60.0
OVERTIME_SKILL = 0.6
"""The slope of the log-odds of winning NHL overtime or a shootout on the log ratio of the goal rates."""


@jit_inline
def _normalize(win: float, draw: float, loss: float) -> OutcomeProbabilities:
    total = win + draw + loss
    return OutcomeProbabilities(win / total, draw / total, loss / total)


@jit_function
def _sum_poisson_outcomes(home: float, away: float) -> OutcomeProbabilities:
    """Return the result probabilities for independent Poisson goals at the `home` and `away` rates."""
    home_pmf, away_pmf = math.exp(-home), math.exp(-away)
    home_cdf, away_cdf = home_pmf, away_pmf
    win = loss = 0.0
    draw = home_pmf * away_pmf
    for goals in range(1, 200):
        inverse_goals = 1 / goals
        home_pmf *= home * inverse_goals
        away_pmf *= away * inverse_goals
        win += home_pmf * away_cdf
        draw += home_pmf * away_pmf
        loss += away_pmf * home_cdf
        home_cdf += home_pmf
        away_cdf += away_pmf
        if home_cdf + away_cdf > 2 - 1e-11:
            break
    return _normalize(win, draw, loss)


@jit_inline
def _clip_rho(home: float, away: float, rho: float) -> float:
    """Clip the Dixon-Coles `rho` to the bounds within which every score's probability is positive."""
    return min(max(rho, -0.999 / max(home, away, 1e-9)), 0.999 / max(home * away, 1.0))


@jit_inline
def compute_low_score_weight(home: float, away: float) -> float:
    """Return P(1-1). The Dixon-Coles correction moves rho times this from 0-0 and 1-1 to 1-0 and 0-1."""
    return home * away * math.exp(-home - away)


@jit_inline
def compute_poisson_probabilities(
    home: float, away: float, draw_inflation: float, regulation_time: float
) -> OutcomeProbabilities:
    """Return the result probabilities at two goal rates. `draw_inflation` is minus the Dixon-Coles rho.

    With `regulation_time`, tied teams play for overtime, so `draw_inflation` is instead added to the log-odds
    of a tie.
    """
    win, draw, loss = _sum_poisson_outcomes(home, away)
    if regulation_time:
        return _normalize(win, draw * math.exp(draw_inflation), loss)
    correction = _clip_rho(home, away, -draw_inflation) * compute_low_score_weight(home, away)
    return OutcomeProbabilities(win + correction, draw - 2 * correction, loss + correction)


@jit_inline
def compute_overtime_win_probability(log_ratio: float) -> float:
    """Return the home team's probability of winning overtime, from the log ratio of the goal rates."""
    return compute_logistic(OVERTIME_SKILL * log_ratio)


@jit_inline
def compute_goal_rates(log_ratio: float, log_scoring_rate: float) -> tuple[float, float]:
    """Return the home and away goal rates from their log ratio and mean log, clipped to a safe range."""
    home, away = math.exp(log_scoring_rate + log_ratio / 2), math.exp(log_scoring_rate - log_ratio / 2)
    return min(max(home, 1e-4), _MAX_GOAL_RATE), min(max(away, 1e-4), _MAX_GOAL_RATE)
