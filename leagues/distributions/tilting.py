"""Exponential tilting: the least change, in relative entropy, that gives a distribution specified means."""

from collections.abc import Callable

import numpy as np

from leagues.arrays import FloatArray, IntArray

_MAX_ITERATIONS = 40
_TOLERANCE = 1e-7
"""The accepted error of a mean, in standard deviations."""
_RIDGE = 1e-12


def solve_tilt(
    compute_moments: Callable[[IntArray, FloatArray], tuple[FloatArray, FloatArray]],
    target_means: FloatArray,
    max_tilt: float,
    *,
    stop_by_row: bool = False,
) -> FloatArray:
    """Return the tilt at which each distribution has its `target_means`, by damped Newton iteration.

    Args:
        compute_moments: Maps row indices and their tilts, of shape (row, variable), to the means, of the same
            shape, and to their Jacobian, which is a covariance of shape (row, variable, variable).
        target_means: Shape (row, variable). A row that contains NaN is not tilted.
        max_tilt: Bound on each component. It is reached only where the target is infeasible.
        stop_by_row: Whether each row stops when it has converged, so that it does not depend on the others.
            By default all rows iterate until the last has converged.
    """
    tilt = np.zeros(target_means.shape)
    rows = np.flatnonzero(~np.isnan(target_means).any(axis=1))
    ridge = _RIDGE * np.eye(target_means.shape[1])
    for _ in range(_MAX_ITERATIONS):
        if not len(rows):
            break
        means, covariance = compute_moments(rows, tilt[rows])
        error = target_means[rows] - means
        step = np.linalg.solve(covariance + ridge, error[..., None])[..., 0]
        squared_step = abs(np.vecdot(step, error))
        tilt[rows] = (tilt[rows] + step / np.sqrt(squared_step.clip(1))[:, None]).clip(-max_tilt, max_tilt)
        is_active = squared_step >= _TOLERANCE  # Convergence is quadratic, so this is the remaining error.
        rows = rows[is_active | (is_active.any() and not stop_by_row)]
    return tilt
