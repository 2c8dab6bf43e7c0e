"""The score distribution that the market's odds on the result, the handicap and the total imply."""

from collections.abc import Mapping

import numpy as np

from leagues.arrays import FloatArray, IntArray
from leagues.distributions.batch import ScoreBatch, compute_marginals, get_grid_indices
from leagues.distributions.key_numbers import load_key_number_weights
from leagues.distributions.score_family import ScoreFamily
from leagues.markets.books import DRAW
from leagues.markets.quotes import Quote
from leagues.sports import Scoring, Sport

_MEAN_ITERATIONS = 4
"""The updates of the expected scores toward the odds. A final tilt removes the remaining error."""
_MEAN_STEP_DAMPING = 0.9
_RAKING_ITERATIONS = 10


def get_initial_totals(quotes: Mapping[str, Quote], sport: Sport) -> FloatArray:
    """Return the line of each match's total in `quotes`, or else the default total of `sport`."""
    line = quotes["total"].line
    return np.where(line > 0, line, sum(load_key_number_weights(sport).default_scores))


def fit_quotes(quotes: Mapping[str, Quote], sport: Sport, rows: IntArray, size: int) -> ScoreBatch:
    """Return the distributions that reproduce the quoted probabilities at their lines.

    Args:
        quotes: The consensus on the "result", the "handicap" and the "total".
        sport: A sport whose scale is known.
        rows: The matches to fit.
        size: The number of scores per side.
    """
    result = quotes["result"].probabilities[rows]
    has_draw = result[:, DRAW] > 0
    p_home_win = result[:, 0] / (1 - result[:, DRAW])
    p_over, total_line = quotes["total"].probabilities[rows, 0], np.nan_to_num(quotes["total"].line[rows])
    p_cover = quotes["handicap"].probabilities[rows, 0]
    handicap = np.nan_to_num(quotes["handicap"].line[rows])
    # The result, as a handicap of 0, locates the margin if the handicap is missing or is a fixed puck line.
    uses_result = np.isnan(p_cover) | (bool(sport.fixed_handicaps) & ~np.isnan(p_home_win) & ~has_draw)
    margin_target = np.where(uses_result, p_home_win, p_cover)
    margin_line = np.where(uses_result, 0, handicap)

    total = get_initial_totals(quotes, sport)[rows]
    margin = -margin_line if sport.scoring is Scoring.POINTS else np.zeros(len(rows))
    for iteration in range(_MEAN_ITERATIONS + 1):
        total = total.clip(0.1, size)
        margin = margin.clip(-0.95 * total, 0.95 * total)
        family = ScoreFamily(sport, (total + margin) / 2, (total - margin) / 2, np.zeros(len(rows)), size)
        if iteration < _MEAN_ITERATIONS:
            batch = family.fit()
            margin += batch.margins.std * _compute_probit_step(batch, "handicap", margin_line, margin_target)
            total += batch.totals.std * _compute_probit_step(batch, "total", total_line, p_over)

    batch = family.fit(np.where(has_draw[:, None], result, np.nan))
    # `fit` has already matched a three-way result, which leaves only the handicap.
    margin_target = np.where(has_draw, p_cover, margin_target)
    margins = batch.margins.tilt_to_probability("handicap", margin_line, margin_target)
    if sport.fixed_handicaps:
        margins = margins.split_to_probability(handicap, p_cover)
    totals = batch.totals.tilt_to_probability("total", total_line, p_over)
    return ScoreBatch(margins, totals, lambda: _fit_joint_pmf(batch.pmf, margins.pmf, total_line, p_over))


def _compute_probit_step(batch: ScoreBatch, market: str, line: FloatArray, target: FloatArray) -> FloatArray:
    """Return the step of the mean, in standard deviations, toward a `target` probability, or 0 for NaN."""
    from scipy.special import ndtri

    current = batch.settle_line(market, line).probability.clip(1e-9, 1 - 1e-9)
    return np.nan_to_num(_MEAN_STEP_DAMPING * (ndtri(target) - ndtri(current)))


def _fit_joint_pmf(
    pmf: FloatArray, margin_pmf: FloatArray, total_line: FloatArray, p_over: FloatArray
) -> FloatArray:
    """Fit a joint `pmf` to `margin_pmf` and to `p_over` at `total_line`, by iterative proportional fitting.

    The total is constrained at its line alone. A margin and a total have the same parity, so two marginals
    that were tilted separately need not have any joint distribution.
    """
    margin_index, total_index = get_grid_indices(pmf.shape[1])
    padding = pmf.shape[1] - 1 - margin_pmf.shape[1] // 2  # The overtime goal extends the joint grid by one.
    margin_pmf = np.pad(margin_pmf, ((0, 0), (padding, padding)))
    for _ in range(_RAKING_ITERATIONS):
        _, totals = compute_marginals(pmf)
        tilted = totals.tilt_to_probability("total", total_line, p_over)
        pmf = pmf * (tilted.pmf / totals.pmf.clip(1e-300))[:, total_index]
        margins, _ = compute_marginals(pmf)
        pmf *= (margin_pmf / margins.pmf.clip(1e-300))[:, margin_index]
    return pmf
