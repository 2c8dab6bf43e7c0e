"""The parametric family of score distributions, for a sport whose scale is known.

    P(home, away) is proportional to f(margin) * g(total) * shared(|margin|, total)

f and g belong to one match, and `shared` to the sport, so matrix products sum the scores of many matches at
once. Goals are independent Poisson counts with the Dixon-Coles correction. For points, the margin and the
square root of the total are normal. `shared` includes the key number weights.

Inside this module the match is the last axis, so that the slices by margin are contiguous.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from leagues.arrays import FloatArray, IntArray
from leagues.distributions.batch import ScoreBatch, add_overtime, get_grid_indices
from leagues.distributions.key_numbers import KeyNumberWeights, load_key_number_weights
from leagues.distributions.marginals import Marginal
from leagues.distributions.tilting import solve_tilt
from leagues.schema.columns import OUTCOMES
from leagues.sports import Draws, Scoring, Sport

MAX_EXPECTED_SCORE = 200
_MIN_POINTS_GRID_SIZE = 85
_MIN_RATE = 1e-3
"""The floor of an expected score, and of its ratio to the other side's. Below it the factors overflow."""
_MAX_LOG_FACTOR = 650.0
_MAX_TILT_EXPONENT = 200.0
"""The bound on a tilt times the grid size, so that no weight overflows."""
_LOW_MARGINS, _LOW_TOTALS = np.array([[0, -1, 1, 0], [0, 1, 1, 2]])
"""Of the scores 0-0, 0-1, 1-0 and 1-1, which the Dixon-Coles correction changes."""
_POWERS = np.arange(3)[:, None]


def compute_grid_size(sport: Sport, expected_score: ArrayLike) -> IntArray:
    """Return the number of scores per side beyond which the tail is negligible, at this `expected_score`."""
    rate = np.minimum(expected_score, MAX_EXPECTED_SCORE)
    if sport.scoring is Scoring.POINTS:
        return np.maximum(rate.astype(np.int64) + 62, _MIN_POINTS_GRID_SIZE)
    return (rate + 7 * np.sqrt(rate) + 12).astype(np.int64)


def compute_dixon_coles_correction(home: FloatArray, away: FloatArray, rho: FloatArray) -> FloatArray:
    """Return tau - 1 for the scores 0-0, 0-1, 1-0 and 1-1, with shape (4, match).

    `rho` is clipped to the bounds, set by the `home` and `away` rates, that keep every probability positive.
    """
    rho = rho.clip(-0.999 / np.maximum(home, away).clip(1e-9), 0.999 / (home * away).clip(1))
    return np.array([-home * away * rho, home * rho, away * rho, -rho])


class _Grid(NamedTuple):
    """The constants of one sport and grid size.

    Attributes:
        margins: The support of the margin.
        totals: The support of the total.
        basis: The functions of which log f and log g are linear combinations, with shape (2, value, 3).
        shared: shared(|margin|, total) * total**k for k from 0 to 2, with shape (k, |margin|, total).
        outcomes: Whether each margin is a home win, a draw or an away win, with shape (outcome, margin).
        low_monomials: margin**j * total**k of the four low scores, with shape (outcome, k, j, score).
    """

    margins: FloatArray
    totals: FloatArray
    basis: FloatArray
    shared: FloatArray
    outcomes: FloatArray
    low_monomials: FloatArray


@lru_cache(maxsize=32)
def _build_grid(sport: Sport, weights: KeyNumberWeights, size: int) -> _Grid:
    totals = np.arange(2.0 * size - 1)
    margins = totals - (size - 1)
    margin_index, total = get_grid_indices(size)
    abs_margin = abs(margin_index - (size - 1))
    cells = np.take(weights.margins, abs_margin, mode="clip") * np.take(weights.totals, total, mode="clip")
    total_term = np.sqrt(totals)
    if sport.scoring is not Scoring.POINTS:
        # g is Poisson and `shared` is binomial. 1 / (home! away!) alone would underflow at high rates.
        total_term = log_factorials = np.log(totals.clip(1)).cumsum()
        log_binomials = log_factorials[total] - log_factorials[:size, None] - log_factorials[:size]
        cells = cells * np.exp(log_binomials - total * np.log(2))
    if sport.draws is Draws.NEVER and not sport.regulation_time:
        np.fill_diagonal(cells, 0)
    shared = np.zeros((size, len(totals)))
    shared[abs_margin, total] = cells
    ones = np.ones(len(totals))
    basis = np.array([[ones, margins, margins**2], [ones, totals, total_term]]).mT
    outcomes = np.eye(len(OUTCOMES))[:, 1 - np.sign(margins).astype(int)]
    low_outcomes = outcomes[:, None, None, _LOW_MARGINS + size - 1]
    low_monomials = low_outcomes * (_LOW_TOTALS**_POWERS)[:, None] * _LOW_MARGINS**_POWERS
    return _Grid(margins, totals, basis, shared * (totals**_POWERS)[:, None], outcomes, low_monomials)


def _compute_coefficients(
    sport: Sport, weights: KeyNumberWeights, home: FloatArray, away: FloatArray
) -> FloatArray:
    """Return the coefficients of log f and log g on `_Grid.basis`, with shape (2, 3, match)."""
    margin, total = home - away, home + away
    ones = np.ones(len(home))
    if sport.scoring is not Scoring.POINTS:
        # f * g = (home / away) ** (m / 2) * (4 home away) ** (t / 2) * exp(-home - away) / t!
        margin_terms = [0 * ones, np.log(home / away) / 2, 0 * ones]
        return np.array([margin_terms, [-total, np.log(4 * home * away) / 2, -ones]])
    # log f = -(m - margin)**2 / (2 variance), and log g = -(sqrt(t) - sqrt(total))**2 / (2 variance)
    margin_variance = (weights.margin_std * weights.compute_pace_factor(total)) ** 2
    margin_coefficients = np.array([margin**2, -2 * margin, ones]) / margin_variance
    total_coefficients = np.array([total, ones, -2 * np.sqrt(total)]) / weights.sqrt_total_std**2
    return np.array([margin_coefficients, total_coefficients]) / -2


def _compute_result_scale(masses: FloatArray, result: FloatArray) -> FloatArray:
    """Return the multipliers that turn the outcomes' `masses` into `result`. NaN only normalises them."""
    result = np.where(np.isnan(result), masses / masses.sum(axis=0), result)
    return np.divide(result, masses, out=np.zeros_like(masses), where=masses > 1e-290)


class ScoreFamily:
    """The exponential family of score distributions around the expected scores of a batch of matches.

    Args:
        sport: A sport whose scale is known.
        home: The expected home scores, in regulation time if the sport uses that.
        away: The expected away scores.
        rho: The Dixon-Coles dependence parameter. It is ignored for points and for regulation time.
        size: The number of scores per side.
        weights: A replacement for the sport's packaged weights.
    """

    def __init__(
        self,
        sport: Sport,
        home: FloatArray,
        away: FloatArray,
        rho: FloatArray,
        size: int,
        weights: KeyNumberWeights | None = None,
    ) -> None:
        weights = weights or load_key_number_weights(sport)
        home, away = np.maximum(home, _MIN_RATE * away), np.maximum(away, _MIN_RATE * home)
        uses_rho = sport.scoring is not Scoring.POINTS and not sport.regulation_time
        self._sport = sport
        self._size = size
        self._grid = _build_grid(sport, weights, size)
        self._coefficients = _compute_coefficients(sport, weights, home.clip(_MIN_RATE), away.clip(_MIN_RATE))
        self._correction = compute_dixon_coles_correction(home, away, rho * uses_rho)
        self._tilt_origin = np.array([home - away, home + away])

    def _compute_factors(self, rows: IntArray, tilt: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return f, g and the four low scores' corrections for `rows`, tilted by exp(`tilt` . (m, t))."""
        coefficients = self._coefficients[..., rows]
        coefficients[:, 0] -= tilt.T * self._tilt_origin[:, rows]
        coefficients[:, 1] += tilt.T
        exponents = self._grid.basis @ coefficients
        f, g = np.exp(np.minimum(exponents, _MAX_LOG_FACTOR, out=exponents), out=exponents)
        shared = self._grid.shared[0, abs(_LOW_MARGINS), _LOW_TOTALS, None]
        return f, g, f[_LOW_MARGINS + self._size - 1] * g[_LOW_TOTALS] * shared * self._correction[:, rows]

    def _compute_moments(
        self, result: FloatArray, rows: IntArray, tilt: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the mean margin and total at this `tilt`, and their Jacobian with `result` held fixed."""
        f, g, corrections = self._compute_factors(rows, tilt)
        grid, tie, result = self._grid, self._size - 1, result[rows].T
        total_sums = grid.shared @ g
        # moments[outcome, k, j] is the sum of weight * total**k * margin**j over the outcome's scores.
        moments = grid.low_monomials @ corrections
        winning_margins = grid.margins[tie + 1 :]
        moments[0] += winning_margins**_POWERS @ (total_sums[:, 1:] * f[tie + 1 :])
        moments[1, :, 0] += total_sums[:, 0] * f[tie]
        moments[2] += (-winning_margins) ** _POWERS @ (total_sums[:, 1:] * f[tie - 1 :: -1])
        moments *= _compute_result_scale(moments[:, 0, 0], result)[:, None, None]

        first_moments = moments[:, [0, 1], [1, 0]]
        means = first_moments.sum(axis=0)
        second_moments = moments.sum(axis=0)[[[0, 1], [1, 2]], [[2, 1], [1, 0]]]
        # With the result fixed, only the covariance within each outcome responds to the tilt.
        conditional_means = np.where(
            np.isnan(result[0]), means, first_moments / moments[:, :1, 0].clip(1e-300)
        )
        covariance = second_moments - (first_moments[:, :, None] * conditional_means[:, None]).sum(axis=0)
        return means.T, covariance.transpose(2, 0, 1)

    def compute_tie_probability(self) -> FloatArray:
        """Return the probability of a tie in regulation time, without any tilt or scaling."""
        match_count = self._coefficients.shape[-1]
        f, g, _ = self._compute_factors(np.arange(match_count), np.zeros((match_count, 2)))
        margins = f * (self._grid.shared[0] @ g)[abs(self._grid.margins).astype(int)]
        return margins[self._size - 1] / margins.sum(axis=0)

    def fit(
        self,
        result: ArrayLike = np.nan,
        overtime_share: ArrayLike = 0.5,
        means: ArrayLike = np.nan,
        *,
        stop_by_row: bool = False,
    ) -> ScoreBatch:
        """Return the members of the family that have each match's `result` and `means`.

        The key number weights and the scaling to `result` both move the means, so a tilt restores them.

        Args:
            result: Home, draw and away probabilities of shape (match, 3). NaN leaves a match's unconstrained.
            overtime_share: The probability that the home team wins overtime, in a sport that uses regulation
                time. There, `result` and `means` are for regulation time.
            means: The mean margin and total, of shape (match, 2). NaN leaves a match's unconstrained.
            stop_by_row: As in `solve_tilt`.
        """
        grid, tie = self._grid, self._size - 1
        rows = np.arange(self._coefficients.shape[-1])
        result = np.broadcast_to(result, (len(rows), len(OUTCOMES)))
        means = np.broadcast_to(means, (len(rows), 2))
        tilt = solve_tilt(
            partial(self._compute_moments, result),
            means,
            _MAX_TILT_EXPONENT / self._size,
            stop_by_row=stop_by_row,
        )
        f, g, corrections = self._compute_factors(rows, tilt)
        shared = grid.shared[0]
        abs_margins = abs(grid.margins).astype(int)

        margins = f * (shared @ g)[abs_margins]
        np.add.at(margins, _LOW_MARGINS + tie, corrections)
        scale = grid.outcomes.T @ _compute_result_scale(grid.outcomes @ margins, result.T)
        margins *= scale
        f *= scale
        corrections *= scale[_LOW_MARGINS + tie]
        totals = g * (shared[abs_margins].T @ f)
        np.add.at(totals, _LOW_TOTALS, corrections)

        def compute_pmf() -> FloatArray:
            margin_index, total = get_grid_indices(self._size)
            pmf = f[margin_index] * g[total] * shared[abs_margins[margin_index], total, None]
            pmf[:2, :2] += corrections.reshape(2, 2, -1)
            return pmf.transpose(2, 0, 1)

        batch = ScoreBatch(Marginal(grid.margins, margins.T), Marginal(grid.totals, totals.T), compute_pmf)
        if not self._sport.regulation_time:
            return batch
        tied_totals = f[tie] * g * shared[0, :, None]
        return add_overtime(batch, tied_totals.T, np.broadcast_to(overtime_share, len(rows)))
