"""The ordered probit likelihood of TrueSkill (Herbrich, Minka and Graepel, 2007), and its Gaussian messages.

A message is a precision, pi, and a precision-adjusted mean, tau = pi * mean.
"""

import math

from predictor.models.kernels.jit import jit_inline
from predictor.models.kernels.link_functions import OutcomeProbabilities

_SQRT_HALF = math.sqrt(0.5)
_SQRT_TWO_PI = math.sqrt(2 * math.pi)


@jit_inline
def compute_normal_cdf(x: float) -> float:
    return 0.5 * math.erfc(-x * _SQRT_HALF)


@jit_inline
def _compute_mills_ratio(x: float) -> float:
    """Return Phi(x) / phi(x). In the lower tail, where both underflow, use Laplace's continued fraction."""
    if x < -20:
        return 1 / (-x + 1 / (-x + 2 / (-x + 3 / (-x + 4 / (-x + 5 / (-x + 6 / -x))))))
    return compute_normal_cdf(x) * _SQRT_TWO_PI * math.exp(min(x * x / 2, 700.0))


@jit_inline
def compute_truncation_corrections(
    difference: float, draw_margin: float, result: float
) -> tuple[float, float]:
    """Return the paper's v and w, for a normal performance difference truncated to the observed outcome.

    Args:
        difference: The prior mean of the difference, in standard deviations.
        draw_margin: The half-width of the interval that gives a draw, in standard deviations.
        result: Positive if the first side won, negative if it lost, and 0 for a draw.

    Returns:
        v, the shift of the mean in standard deviations, and w, the fraction of the variance that is removed.
    """
    if result != 0:  # v = phi(t) / Phi(t), w = v (v + t)
        sign = math.copysign(1.0, result)
        t = sign * difference - draw_margin
        v = 1 / _compute_mills_ratio(t)
        return sign * v, min(max(v * (v + t), 0.0), 1.0)
    if draw_margin * max(abs(difference), 1.0) < 1e-4:  # The limit of an exact observation of 0.
        return -difference, 1.0
    # v = (phi(low) - phi(high)) / (Phi(high) - Phi(low)). Both are divided by phi(high), against underflow.
    low, high = -draw_margin - abs(difference), draw_margin - abs(difference)
    density_ratio = math.exp(-2 * draw_margin * abs(difference))
    mass = _compute_mills_ratio(high) - density_ratio * _compute_mills_ratio(low)
    v = (density_ratio - 1) / mass
    return math.copysign(v, -difference), min(max(v * v + (high - low * density_ratio) / mass, 0.0), 1.0)


@jit_inline
def compute_draw_margin(draw_rate: float, beta: float) -> float:
    """Return epsilon = sqrt(2) beta Phi^-1((1 + draw_rate) / 2), for two players of known, equal skill."""
    x = 0.0
    for _ in range(50):  # Newton's method, which converges monotonically from below.
        step = (draw_rate - math.erf(x * _SQRT_HALF)) * _SQRT_TWO_PI / 2 * math.exp(x * x / 2)
        x += step
        if step < 1e-9:
            break
    return x * math.sqrt(2) * beta


@jit_inline
def compute_outcome_probabilities(difference: float, draw_margin: float) -> OutcomeProbabilities:
    """Return the probabilities of a win, a draw and a loss. Both arguments are in standard deviations."""
    win = max(compute_normal_cdf(difference - draw_margin), 1e-12)
    loss = max(compute_normal_cdf(-difference - draw_margin), 1e-12)
    draw = max(1 - win - loss, 1e-12) if draw_margin > 0 else 0.0
    return OutcomeProbabilities(min(win, 1 - 1e-12), draw, min(loss, 1 - 1e-12))


@jit_inline
def compute_message(
    mean: float, variance: float, v: float, w: float, total_variance: float
) -> tuple[float, float]:
    """Return the message (pi, tau) from a truncated sum to one of its terms.

    Args:
        mean: The prior mean of the term.
        variance: The prior variance of the term.
        v: From `compute_truncation_corrections`, negated if the term is subtracted.
        w: From `compute_truncation_corrections`.
        total_variance: The prior variance of the sum.
    """
    scale = 1 / (total_variance - variance * w)
    return w * scale, (mean * w + v * math.sqrt(total_variance)) * scale


@jit_inline
def apply_message(mean: float, variance: float, pi: float, tau: float) -> tuple[float, float]:
    """Return the mean and variance of the product of N(mean, variance) and the message (pi, tau)."""
    shrinkage = 1 / (1 + variance * pi)
    return (mean + variance * tau) * shrinkage, variance * shrinkage
