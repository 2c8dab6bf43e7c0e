"""A model's systematic bias against the market on a line, such as totals that are always slightly high.

That part of its disagreement carries no information on a single match, so it is removed before pooling.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from leagues.arrays import FloatArray
from leagues.markets.books import expand_two_way


class LogOddsBias(NamedTuple):
    """The regression logit(model) - logit(market) = intercept + slope * logit(market)."""

    intercept: FloatArray
    slope: FloatArray

    def remove_from(self, model: FloatArray, market: FloatArray) -> FloatArray:
        """Return the two-way `model` probabilities without the bias that they have at the `market`'s."""
        log_odds = _to_log_odds(model) - self.intercept - self.slope * _to_log_odds(market)
        return expand_two_way(1 / (1 + np.exp(-log_odds)))


def fit_log_odds_bias(
    market: FloatArray, model: FloatArray, sum_windows: Callable[[FloatArray], FloatArray]
) -> LogOddsBias:
    """Fit the bias of `model` by weighted least squares, in each window of matches that `sum_windows` sums.

    The 1 in each denominator is a ridge penalty, which shrinks the bias of a short window toward 0.
    """
    x = _to_log_odds(market)
    y = np.nan_to_num(_to_log_odds(model) - x)
    weight = market[:, 0] * market[:, 2]
    total_weight = sum_windows(weight) + 1
    mean_x, mean_y = sum_windows(weight * x) / total_weight, sum_windows(weight * y) / total_weight
    covariance = sum_windows(weight * x * y) - total_weight * mean_x * mean_y
    slope = covariance / (sum_windows(weight * x**2) - total_weight * mean_x**2 + 1)
    return LogOddsBias(mean_y - slope * mean_x, slope)


def _to_log_odds(probabilities: FloatArray) -> FloatArray:
    return np.log(probabilities[:, 0].clip(1e-9) / probabilities[:, 2].clip(1e-9))
