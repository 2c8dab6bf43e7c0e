"""The distributions of the margin and the total in a sport whose scale is learned from the data."""

import math
from collections.abc import Mapping

import numpy as np

from leagues.arrays import FloatArray, IntArray
from leagues.distributions.marginals import Marginal
from leagues.distributions.tilting import solve_tilt

_SUPPORT_STDS = 10
"""The support is truncated at this many standard deviations from the mean."""
_MAX_STEPS_PER_STD = 2000
"""Very large scores are counted in coarser steps."""
_MAX_SKELLAM_VARIANCE = 100
"""In squared steps. Above it, the Skellam distribution is close to normal."""


def fit_margin(forecast: Mapping[str, float]) -> Marginal:
    """Return the margin's distribution, with the mean and the result probabilities of `forecast`.

    It is a Skellam distribution (a difference of Poisson counts) for low scores, and otherwise its normal
    limit.
    """
    from scipy.stats import skellam

    mean, std = forecast["expected_home"] - forecast["expected_away"], forecast["margin_deviation"]
    max_margin = abs(mean) + _SUPPORT_STDS * std
    step = _choose_step(forecast, max_margin / _SUPPORT_STDS)
    counts = np.arange(-math.ceil(max_margin / step), math.ceil(max_margin / step) + 1)
    values = counts.astype(float) * step
    standardized = (values - mean) / std
    log_weights = -(standardized**2) / 2
    count_mean, count_variance = mean / step, (std / step) ** 2
    if abs(count_mean) < count_variance < _MAX_SKELLAM_VARIANCE:
        log_weights = skellam.logpmf(
            counts, (count_variance + count_mean) / 2, (count_variance - count_mean) / 2
        )
    result = np.array([forecast["p_home"], forecast["p_draw"], forecast["p_away"]])
    outcome_index = 1 - np.sign(counts)

    def compute_pmf(tilt: FloatArray) -> FloatArray:
        weights = np.exp(log_weights + tilt.item() * standardized) + 1e-300
        return weights / np.bincount(outcome_index, weights)[outcome_index] * result[outcome_index]

    def compute_moments(_: IntArray, tilt: FloatArray) -> tuple[FloatArray, FloatArray]:
        pmf = compute_pmf(tilt)
        outcome_means = np.bincount(outcome_index, pmf * standardized) / result.clip(1e-300)
        variance = pmf @ (standardized - outcome_means[outcome_index]) ** 2
        return np.array([[pmf @ standardized]]), np.array([[[variance]]])

    return Marginal(values, compute_pmf(solve_tilt(compute_moments, np.zeros((1, 1)), _SUPPORT_STDS))[None])


def fit_total(forecast: Mapping[str, float]) -> Marginal:
    """Return the total's distribution, with the mean and the standard deviation of `forecast`.

    It is negative binomial if overdispersed, and otherwise binomial. So it is as skewed as goals where scores
    are low, and nearly normal where they are high.
    """
    from scipy.stats import binom, nbinom

    step = _choose_step(forecast, forecast["total_deviation"])
    mean = max((forecast["expected_home"] + forecast["expected_away"]) / step, 1e-9)
    std = forecast["total_deviation"] / step
    counts = np.arange(max(int(mean - _SUPPORT_STDS * std), 0), int(mean + _SUPPORT_STDS * std) + 2)
    dispersion = std**2 / mean
    if dispersion > 1 + 1e-6:
        pmf = nbinom.pmf(counts, mean / (dispersion - 1), 1 / dispersion)
    else:
        trials = math.ceil(mean / max(1 - dispersion, 1e-6))
        pmf = binom.pmf(counts, trials, mean / trials)
    return Marginal(counts.astype(float) * step, pmf[None] / pmf.sum())


def _choose_step(forecast: Mapping[str, float], std: float) -> float:
    """Return the spacing of the support: a multiple of `score_step` (1 by default, 0 if continuous)."""
    unit = forecast.get("score_step", 1.0)
    min_step = std / _MAX_STEPS_PER_STD
    return unit * math.ceil(min_step / unit) if unit > 0 else min_step
