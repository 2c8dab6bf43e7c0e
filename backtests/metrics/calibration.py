"""Calibration of binary forecasts: reliability curves, expected calibration error and calibration slope."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from backtests.metrics.uncertainty import SIGNIFICANCE_LEVEL, BinarySample
from leagues.arrays import BoolArray, FloatArray, IntArray

BIN_COUNT = 10
_MIN_SAMPLE_SIZE = 10
_MAX_EXACT_SAMPLE_SIZE = 200_000
_GRID_SIZE = 20_000
_MIN_LOG_ODDS_STD = 0.05
"""About one percentage point of probability. A slope through forecasts that vary less is noise."""


class BinomialCounts(NamedTuple):
    """Forecast probabilities, with the number of trials and of successes at each."""

    p: FloatArray
    trials: FloatArray
    successes: FloatArray | BoolArray


def to_binomial_counts(sample: BinarySample | BinomialCounts) -> BinomialCounts:
    """Convert `sample`. A large one is rounded to a grid, whose error is far below the sampling error."""
    if isinstance(sample, BinomialCounts):
        return sample
    if len(sample.p) < _MAX_EXACT_SAMPLE_SIZE:
        return BinomialCounts(sample.p, np.ones(len(sample.p)), sample.happened)
    cells = np.minimum((sample.p * _GRID_SIZE).astype(np.int32), _GRID_SIZE - 1)
    if sample.happened.dtype == bool:  # One pass then gives both counts.
        counts = np.bincount(2 * cells + sample.happened, minlength=2 * _GRID_SIZE).reshape(-1, 2)
        trials, successes = counts.sum(axis=1), counts[:, 1]
    else:
        trials = np.bincount(cells, minlength=_GRID_SIZE)
        successes = np.bincount(cells, sample.happened, _GRID_SIZE)
    occupied = np.flatnonzero(trials)
    midpoints = (occupied + 0.5) / _GRID_SIZE
    return BinomialCounts(midpoints, trials[occupied].astype(float), successes[occupied].astype(float))


def _sum_by_bin(p: FloatArray, *weights: FloatArray | BoolArray | None) -> FloatArray:
    """Sum each of `weights` over equal-width bins of `p`. The result has shape (weights, BIN_COUNT)."""
    bins = np.minimum((p * BIN_COUNT).astype(np.intp), BIN_COUNT - 1)
    return np.array([np.bincount(bins, values, BIN_COUNT) for values in weights])


def compute_binned_curve(sample: BinarySample) -> pd.DataFrame:
    """Return the reliability curve: a row for each non-empty bin, with Wilson's 95% interval."""
    from statsmodels.stats.proportion import proportion_confint

    sums = _sum_by_bin(sample.p, None, sample.p, sample.happened)
    occupied = np.flatnonzero(sums[0])
    counts, expected, observed = sums[:, occupied]
    low, high = proportion_confint(observed, counts, SIGNIFICANCE_LEVEL, method="wilson")
    rates = {"forecast": expected / counts, "observed": observed / counts, "low": low, "high": high}
    return pd.DataFrame({"bin": occupied / BIN_COUNT, "matches": counts.astype(int), **rates})


def compute_calibration_error(sample: BinarySample | BinomialCounts) -> tuple[float, float]:
    """Return the expected calibration error (ECE), and its mean if the same forecasts were calibrated."""
    p, trials, successes = to_binomial_counts(sample)
    residuals, variances = _sum_by_bin(p, successes - trials * p, trials * p * (1 - p))
    # For a normal residual with mean 0, E|residual| = sqrt(2 variance / pi).
    return float(abs(residuals).sum() / trials.sum()), float(
        np.sqrt(2 / np.pi * variances).sum() / trials.sum()
    )


class CalibrationLine(NamedTuple):
    """A logistic regression of the outcome on the forecast's log-odds, with standard errors."""

    intercept: float = np.nan
    intercept_error: float = np.nan
    slope: float = np.nan
    slope_error: float = np.nan
    p_value: float = np.nan
    """For the null hypothesis of calibration: the intercept is 0 and the slope is 1."""


def fit_calibration_line(samples: Iterable[BinarySample | BinomialCounts]) -> CalibrationLine:
    """Fit one line to all the `samples`, without standard errors. It is NaN if it is not identified.

    Every summary prints the slope, so Newton's method is written out here to avoid importing statsmodels.
    """
    datasets = [(_compute_log_odds(p), trials, wins) for p, trials, wins in map(to_binomial_counts, samples)]
    sample_size = sum(trials.sum() for _, trials, _ in datasets)
    if sample_size < _MIN_SAMPLE_SIZE or not any(_has_variation(x, trials) for x, trials, _ in datasets):
        return CalibrationLine()
    coefficients = np.array([0.0, 1.0])
    for _ in range(40):
        gradient = np.zeros(2)
        information = np.zeros((2, 2))
        for log_odds, trials, successes in datasets:
            with np.errstate(over="ignore"):
                p = 1 / (1 + np.exp(-coefficients[0] - coefficients[1] * log_odds))
            residuals = successes - trials * p
            weights = trials * p * (1 - p)
            cross_term = weights @ log_odds
            gradient += residuals.sum(), residuals @ log_odds
            information += [[weights.sum(), cross_term], [cross_term, (weights * log_odds) @ log_odds]]
        if not np.linalg.det(information) > 1e-9 * information[0, 0] ** 2 + 1e-12:
            break  # The information matrix is singular.
        step = np.linalg.solve(information, gradient)
        max_step = 0.5 + abs(coefficients).max() / 4
        coefficients += step / max(1, abs(step).max() / max_step)
        if abs(step).max() < 1e-5:
            return CalibrationLine(coefficients[0], slope=coefficients[1])
    return CalibrationLine()  # With perfect separation, the slope diverges.


def fit_calibration_line_with_test(sample: BinarySample) -> CalibrationLine:
    """Fit the line to `sample`, with cluster-robust standard errors and a Wald test of calibration."""
    from statsmodels.discrete.discrete_model import Logit
    from statsmodels.stats.contrast import ContrastResults

    line = fit_calibration_line([sample])
    cluster_count = np.count_nonzero(np.bincount(sample.cluster))
    if np.isnan(line.slope) or cluster_count < 3:
        return line
    design = np.column_stack([np.ones(len(sample.p)), _compute_log_odds(sample.p)])
    with warnings.catch_warnings(action="ignore"):  # It starts at the optimum, so one iteration is enough.
        fit = Logit(sample.happened.astype(float), design, check_rank=False).fit(
            [line.intercept, line.slope],
            maxiter=1,
            disp=False,
            cov_type="cluster",
            cov_kwds={"groups": sample.cluster},
        )
        wald = fit.wald_test((np.eye(2), [0, 1]), use_f=False, scalar=True).statistic
    # Hotelling's T-squared form allows for the covariance being estimated from few clusters.
    f_statistic = wald * (cluster_count - 2) / (2 * (cluster_count - 1))
    test = ContrastResults(F=f_statistic, df_num=2, df_denom=cluster_count - 2)
    return line._replace(intercept_error=fit.bse[0], slope_error=fit.bse[1], p_value=float(test.pvalue))


def _has_variation(log_odds: FloatArray, trials: FloatArray) -> bool:
    """Return whether the forecasts vary enough to identify a slope."""
    if not trials.sum():
        return False
    mean = np.average(log_odds, weights=trials)
    return bool(np.average((log_odds - mean) ** 2, weights=trials) > _MIN_LOG_ODDS_STD**2)


def _compute_log_odds(p: FloatArray) -> FloatArray:
    p = np.clip(p, 1e-6, 1 - 1e-6)
    return np.log(p / (1 - p))


def _fit_isotonic(p: FloatArray, outcomes: FloatArray | BoolArray) -> tuple[FloatArray, IntArray, FloatArray]:
    """Return the distinct forecasts, their counts, and the isotonic regression of `outcomes` on them."""
    from scipy.optimize import isotonic_regression

    values, indices, counts = np.unique(p, return_inverse=True, return_counts=True)
    return values, counts, isotonic_regression(np.bincount(indices, outcomes) / counts, weights=counts).x


def compute_isotonic_curve(sample: BinarySample, simulation_count: int = 200) -> pd.DataFrame:
    """Return the isotonic reliability curve, with a 95% Monte Carlo consistency band under calibration."""
    from scipy.optimize import isotonic_regression

    values, counts, curve = _fit_isotonic(sample.p.round(3), sample.happened)
    rates = np.random.default_rng(0).binomial(counts, values, (simulation_count, len(values))) / counts
    low, high = np.quantile([isotonic_regression(x, weights=counts).x for x in rates], [0.025, 0.975], axis=0)
    return pd.DataFrame({"forecast": values, "matches": counts, "observed": curve, "low": low, "high": high})


def decompose_brier_score(sample: BinarySample) -> dict[str, float]:
    """Return Brier = miscalibration - discrimination + uncertainty (Dimitriadis, Gneiting, Jordan, 2021)."""
    _, counts, curve = _fit_isotonic(sample.p, sample.happened)
    brier = float(((sample.p - sample.happened) ** 2).mean())
    base_rate = float(sample.happened.mean())
    uncertainty = base_rate * (1 - base_rate)
    recalibrated_brier = float(counts @ (curve * (1 - curve)) / counts.sum())
    return {
        "brier": brier,
        "miscalibration": brier - recalibrated_brier,
        "discrimination": uncertainty - recalibrated_brier,
        "uncertainty": uncertainty,
    }
