"""TrueSkill's likelihood of a finishing order, by expectation propagation (Herbrich et al., 2007)."""

import math

from leagues.errors import UserError
from predictor.models.kernels.jit import jit_function, jit_inline
from predictor.models.kernels.probit import apply_message, compute_message, compute_truncation_corrections
from predictor.models.kernels.records import Record, Records

_STRICT_SWEEPS = 30
"""After this many sweeps, it is enough that the means have converged."""
_MAX_SWEEPS = 200


class Finisher(Record):
    """A side's prior performance, and the messages (pi, tau) from the sides ranked above and below it."""

    mean: float
    variance: float
    rank: float
    player_count: float
    above_pi: float
    above_tau: float
    below_pi: float
    below_tau: float
    previous_mean: float
    """Its mean given the sides above it, in the previous sweep."""


@jit_function
def propagate_order(finishers: Records[Finisher], draw_margin: float) -> None:
    """Iterate the messages between adjacent sides until they converge.

    Args:
        finishers: At least two sides, the winner first. Their messages are overwritten.
        draw_margin: The draw margin between two single players.

    Raises:
        UserError: The messages did not converge.
    """
    pair_count = len(finishers) - 1
    for side in finishers:
        side.above_pi = side.above_tau = side.below_pi = side.below_tau = 0.0
    for sweep in range(_MAX_SWEEPS):
        message_change = mean_change = 0.0
        for step in range(1 if sweep else 0, pair_count):  # Sweeps alternate between downward and upward.
            pair = pair_count - 1 - step if sweep % 2 else step
            upper, lower = finishers[pair], finishers[pair + 1]
            upper_mean, upper_variance = apply_message(
                upper.mean, upper.variance, upper.above_pi, upper.above_tau
            )
            lower_mean, lower_variance = apply_message(
                lower.mean, lower.variance, lower.below_pi, lower.below_tau
            )
            c_squared = upper_variance + lower_variance
            inverse_c = 1 / math.sqrt(c_squared)
            epsilon = draw_margin * math.sqrt((upper.player_count + lower.player_count) / 2)
            v, w = compute_truncation_corrections(
                (upper_mean - lower_mean) * inverse_c, epsilon * inverse_c, lower.rank - upper.rank
            )
            pi, tau = compute_message(upper_mean, upper_variance, v, w, c_squared)
            gradient_change = tau - upper.below_tau - upper_mean * (pi - upper.below_pi)
            message_change = max(message_change, abs(gradient_change) * upper_variance * inverse_c)
            mean_change = max(mean_change, (upper_mean - upper.previous_mean) ** 2 / upper.variance)
            upper.previous_mean = upper_mean
            upper.below_pi, upper.below_tau = pi, tau
            lower.above_pi, lower.above_tau = compute_message(lower_mean, lower_variance, -v, w, c_squared)
        # With thousands of sides the precisions are so high that rounding errors keep changing the messages.
        have_means_converged = sweep > _STRICT_SWEEPS and mean_change < 1e-12
        if pair_count == 1 or (sweep and message_change < 1e-4) or have_means_converged:
            return
    raise UserError("Expectation propagation did not converge on a finishing order. Use elo-mmr or kalman.")


@jit_inline
def compute_gradient(mean: float, variance: float, pi: float, tau: float) -> tuple[float, float]:
    """Return the gradient g and the information h, with respect to `mean`, of a message's log evidence.

    A term of the sum whose variance is s then has the posterior mean + s g, and the variance s (1 - s h).
    """
    shrinkage = 1 / (1 + variance * pi)
    return (tau - pi * mean) * shrinkage, pi * shrinkage


@jit_inline
def compute_side_gradient(side: Finisher) -> tuple[float, float]:
    """Return `compute_gradient` of both messages to a side, after `propagate_order`."""
    return compute_gradient(
        side.mean, side.variance, side.above_pi + side.below_pi, side.above_tau + side.below_tau
    )
