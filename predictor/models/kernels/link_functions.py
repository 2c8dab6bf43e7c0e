"""Link functions, from a difference in strength to the probabilities of a win, a draw and a loss."""

import math
from typing import NamedTuple

from predictor.models.kernels.jit import jit_inline

_MAX_PROBABILITY = 1 - 1e-12


class OutcomeProbabilities(NamedTuple):
    home: float
    draw: float
    away: float


@jit_inline
def compute_expected_score(probabilities: OutcomeProbabilities) -> float:
    """Return the home team's expected score, in which a draw counts as half a win."""
    return probabilities.home + probabilities.draw / 2


@jit_inline
def compute_logistic(log_odds: float) -> float:
    """Return 1 / (1 + exp(-log_odds)). Near 0 a Padé approximant, accurate to 1e-13, avoids the slow exp."""
    if not abs(log_odds) < 2.5:
        return 1 / (1 + math.exp(-log_odds))
    x = log_odds * log_odds
    square = x * x  # Estrin's scheme shortens the chain of dependent multiplications.
    odd = (0.5 + x * (1 / 60)) + square * (1 / 9360 + x * (1 / 7207200))
    even = (1 + x * (7 / 60)) + square * (1 / 624 + x * (1 / 205920) + square * (1 / 518918400))
    return 0.5 + 0.5 * log_odds * odd / even


@jit_inline
def compute_logistic_normal_mean(log_odds: float, variance: float) -> float:
    """Return E[logistic(x)] for x ~ N(log_odds, variance), by MacKay's approximation (1992)."""
    return compute_logistic(log_odds / math.sqrt(1 + math.pi / 8 * variance))


@jit_inline
def compute_relative_draw_rate(expected: float) -> float:
    """Return the draw probability at the `expected` score, relative to that between equal teams."""
    return 4 * expected * (1 - expected)


@jit_inline
def split_expected_score(expected: float, draw_rate: float) -> OutcomeProbabilities:
    """Return probabilities with home + draw / 2 = `expected`. `draw_rate` is that between equal teams."""
    expected = min(max(expected, 1 - _MAX_PROBABILITY), _MAX_PROBABILITY)
    draw = min(draw_rate, 0.45) * compute_relative_draw_rate(expected)
    if draw_rate > 0.45:  # Above 0.5, the parabola would make the underdog's probability negative.
        draw += (draw_rate - 0.45) / 0.55 * (2 * min(expected, 1 - expected) - draw)
    return OutcomeProbabilities(expected - draw / 2, draw, 1 - expected - draw / 2)
