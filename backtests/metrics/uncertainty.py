"""Cluster-robust confidence intervals and tests, which allow for dependence between the matches of a week.

statsmodels is slow to import, so it is imported on first use.
"""

import gc
from contextlib import ExitStack
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from backtests.walk_forward.stepping import to_week_numbers
from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.as_of.day_numbers import to_day_numbers
from leagues.schema.contests import find_run_starts

if TYPE_CHECKING:
    from statsmodels.regression.linear_model import RegressionResults

SIGNIFICANCE_LEVEL = 0.05
_MIN_CLUSTER_COUNT = 20
_ROUNDING_ERROR = 1e-12


class BinarySample(NamedTuple):
    """Forecast probabilities of a binary event, with its indicator and the cluster id of each row."""

    p: FloatArray
    happened: FloatArray | BoolArray
    cluster: IntArray

    def select(self, rows: BoolArray | slice) -> "BinarySample":
        """Return the subsample in `rows`."""
        if not isinstance(rows, slice) and rows.all():
            return self
        return BinarySample(self.p[rows], self.happened[rows], self.cluster[rows])

    def split_by_band(self, name: str, edges: tuple[int, ...]) -> dict[str, "BinarySample"]:
        """Split by forecast probability at `edges`, in percent. Each key starts with `name`."""
        bands = np.digitize(100 * self.p, edges[1:-1])
        labels = [f"{name} at {low}-{high}%" for low, high in pairwise(edges)]
        return {label: self.select(bands == band) for band, label in enumerate(labels)}


class Estimate(NamedTuple):
    """A point estimate, its 95% confidence interval, and the p-value against a true value of 0."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan

    def to_columns(self, name: str) -> dict[str, float]:
        """Return the value and the interval as the columns `name`, `name`_low and `name`_high."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def assign_clusters(dates: pd.Series) -> IntArray:
    """Return cluster ids from 0: by week or, if that gives too few clusters, by day or else by row."""
    for numbering in (to_week_numbers, to_day_numbers):
        periods = numbering(dates)
        run_starts = np.flatnonzero(find_run_starts(periods))
        ids, distinct = pd.factorize(periods[run_starts])  # Dates come in runs, so one row of each suffices.
        if len(distinct) >= _MIN_CLUSTER_COUNT:
            return np.repeat(ids, np.diff(run_starts, append=len(periods)))
    return np.arange(len(dates))


def estimate_mean(values: FloatArray, cluster: IntArray, weights: FloatArray | None = None) -> Estimate:
    """Estimate a mean with a cluster-robust standard error.

    Args:
        values: The observations.
        cluster: The cluster id of each.
        weights: If given, the estimate is the ratio sum(values) / sum(weights).
    """
    from statsmodels.regression.linear_model import WLS

    sizes, sums = _sum_by_cluster(cluster, weights, values)
    is_nonempty = sizes > 0
    means = sums[is_nonempty] / sizes[is_nonempty]
    if len(means) < 2:
        return Estimate(*means.tolist())
    # A robust fit to the cluster means equals a clustered fit to the rows, at a fraction of the cost.
    fit = WLS(means, np.ones(len(means)), sizes[is_nonempty]).fit(cov_type="HC1", use_t=True)
    if fit.bse[0] < _ROUNDING_ERROR:  # As between a model and its copy, where only rounding differs.
        value = float(fit.params[0])
        return Estimate(value, value, value, p_value=float(abs(value) < _ROUNDING_ERROR))
    return _to_estimate(fit)


def _sum_by_cluster(
    cluster: IntArray, weights: FloatArray | None, values: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return each cluster's total weight and sum. Summing each run of equal ids first is far faster."""
    starts = np.flatnonzero(find_run_starts(cluster))
    sizes = (
        np.diff(starts, append=len(cluster))
        if weights is None
        else np.add.reduceat(weights, starts, dtype=float)
    )
    sums = np.add.reduceat(values, starts, dtype=float)
    return np.bincount(cluster[starts], sizes).astype(float), np.bincount(cluster[starts], sums).astype(float)


def estimate_bias(sample: BinarySample) -> Estimate:
    """Estimate the observed rate minus the mean forecast probability."""
    from statsmodels.regression.linear_model import OLS

    residuals = sample.happened - sample.p
    robust = estimate_mean(residuals, sample.cluster)
    variances = sample.p * (1 - sample.p)
    if not 0 < variances.sum() < 30:
        return robust
    # With few expected events the empirical variance is unreliable, so the binomial variance is a floor.
    with np.errstate(divide="ignore", invalid="ignore"):
        regression = OLS(residuals, np.ones(len(residuals)))
        binomial = _to_estimate(regression.fit(cov_type="fixed scale", cov_kwds={"scale": variances.mean()}))
    return Estimate(
        robust.value,
        np.fmin(robust.low, binomial.low),
        np.fmax(robust.high, binomial.high),
        np.fmax(robust.p_value, binomial.p_value),
    )


def _to_estimate(fit: "RegressionResults") -> Estimate:
    low, high = fit.conf_int(SIGNIFICANCE_LEVEL)[0].tolist()
    return Estimate(float(fit.params[0]), low, high, float(fit.pvalues[0]))


def adjust_p_values(p_values: list[float]) -> list[float]:
    """Correct `p_values` for multiple comparisons, by Holm's (1979) step-down method."""
    from statsmodels.stats.multitest import multipletests

    if len(p_values) < 2:
        return p_values
    with ExitStack() as stack:
        # statsmodels runs a full garbage collection, which takes most of its time unless objects are frozen.
        if not gc.get_freeze_count():  # If the program has frozen objects itself, they must stay frozen.
            gc.freeze()
            stack.callback(gc.unfreeze)
        return multipletests(p_values, method="holm")[1].tolist()
