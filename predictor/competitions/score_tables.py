"""Inverse-CDF tables from which a simulation samples each game's score, for a range of rating errors.

Exponential tilting, which multiplies each score's probability by exp(t * margin), moves Poisson rates or a
normal margin toward one side. So one mechanism serves every sport and every model.
"""

import numpy as np
import pandas as pd
from numpy.random import Generator

from leagues.arrays import FloatArray, IntArray
from leagues.sports import Sport
from predictor.competitions import kernels
from predictor.competitions.tie_breaks import OVERTIME, REGULATION, SHOOTOUT
from predictor.models.kernels.encoding import to_readonly_array
from predictor.pricing.scores import Scores, iter_score_matrices

SHIFT_STEP = 0.2
"""The spacing of the tabulated rating errors, in log-odds of the expected result."""
_SHIFTS = SHIFT_STEP * np.arange(-12, 13)
_QUANTILE_COUNT = 1024
_OUTCOME_SHAPE = (1024, 1024, 3)
"""An outcome is a home score, an away score and the period in which the game was decided."""
_MIN_OUTCOME_PROBABILITY = 2e-6
_SHOOTOUT_FRACTION = 1 / 3
"""Of the NHL games that are tied after regulation time."""
_OVERTIME_MARGIN_WEIGHT = 0.3
"""Strength matters less in overtime, so its margin is tilted less."""


def compute_log_odds_scale(variance: FloatArray | float) -> FloatArray:
    """Return the ratio of log-odds given the true strengths to log-odds that average over their error.

    `variance` is that of the strength difference, in log-odds. This is the probit approximation to the
    logistic-normal integral.
    """
    return np.sqrt(1 + np.pi / 8 * np.asarray(variance))


def _list_outcomes(scores: Scores) -> tuple[IntArray, FloatArray]:
    """Return the non-negligible outcomes, from worst to best for the home team, and their probabilities."""
    pmfs = {REGULATION: scores.final}
    if scores.regulation is not None:
        decided = np.pad(scores.regulation - np.diag(scores.regulation.diagonal()), (0, 1))
        tied = scores.final - decided
        pmfs = {
            REGULATION: decided,
            OVERTIME: tied * (1 - _SHOOTOUT_FRACTION),
            SHOOTOUT: tied * _SHOOTOUT_FRACTION,
        }
    pmf = np.array(list(pmfs.values()))
    period, home, away = np.nonzero(pmf > _MIN_OUTCOME_PROBABILITY)
    order = np.argsort(3 * (home - away) - np.sign(home - away) * period, kind="stable")
    return np.column_stack([home, away, period])[order], pmf[period, home, away][order]


def _tilt_outcomes(outcomes: IntArray, pmf: FloatArray, variance: float) -> FloatArray:
    """Return the probabilities of `outcomes` at each of `_SHIFTS`, with shape (shift, outcome).

    The forecast `pmf` already averages over a rating error of this `variance`, so the shifts are centred to
    preserve it.
    """
    home, away, period = outcomes.T
    margin = (home - away) * np.where(period == REGULATION, 1, _OVERTIME_MARGIN_WEIGHT)
    result = (1 + np.sign(margin)) / 2
    pmf = pmf / pmf.sum()
    expected = pmf @ result
    margin = margin - pmf @ margin
    # d logit(expected) / d tilt = cov(margin, result) / (expected * (1 - expected))
    tilt_per_log_odds = expected * (1 - expected) / max(pmf @ (margin * result), 1e-9)
    log_odds = np.log((expected + 1e-9) / (1 - expected + 1e-9))
    tilts = (_SHIFTS + log_odds * (compute_log_odds_scale(variance) - 1)) * tilt_per_log_odds
    weights = pmf * np.exp(np.outer(tilts, margin).clip(-200, 200))
    return weights / weights.sum(axis=1, keepdims=True)


class ScoreTables:
    """A growing collection of sampling tables, one per game of a `sport`."""

    def __init__(self, sport: Sport) -> None:
        self._sport = sport
        self._tables = np.zeros((0, len(_SHIFTS), _QUANTILE_COUNT), np.uint16)
        """The outcome id by game, shift and quantile."""
        self._outcome_ids = np.zeros(_OUTCOME_SHAPE, np.uint16)
        """The row in `_outcomes` of each outcome, or 0 if it has none yet."""
        self._outcomes = np.zeros((1, 3))

    def add(self, forecasts: pd.DataFrame, variances: FloatArray) -> IntArray:
        """Build tables for `forecasts`, whose rating errors have `variances`, and return their indices."""
        first = len(self._tables)
        tables = np.zeros((first + len(forecasts), len(_SHIFTS), _QUANTILE_COUNT), np.uint16)
        tables[:first] = self._tables
        for game, scores in iter_score_matrices(forecasts, self._sport):
            outcomes, pmf = _list_outcomes(scores)
            cdf = _tilt_outcomes(outcomes, pmf, variances[game]).cumsum(axis=1)
            counts = np.diff(np.rint(cdf * _QUANTILE_COUNT).astype(np.intp), axis=1, prepend=0)
            table = np.repeat(np.tile(self._encode_outcomes(outcomes), len(_SHIFTS)), counts.ravel())
            tables[first + game] = table.reshape(len(_SHIFTS), _QUANTILE_COUNT)
        self._tables = tables
        return np.arange(first, len(tables))

    def _encode_outcomes(self, outcomes: IntArray) -> IntArray:
        unseen = outcomes[self._outcome_ids[*outcomes.T] == 0]
        if len(unseen):
            self._outcome_ids[*unseen.T] = len(self._outcomes) + np.arange(len(unseen))
            self._outcomes = np.concatenate([self._outcomes, unseen])
        return np.asarray(self._outcome_ids[*outcomes.T])

    def draw(
        self, table_indices: IntArray, shifts: FloatArray, generator: Generator, out: kernels.Scores
    ) -> None:
        """Sample one outcome per game and replication into `out`.

        Args:
            table_indices: The tables that `add` returned, by game and replication.
            shifts: The home team's rating error by game and replication, in units of `SHIFT_STEP`.
            generator: The source of the quantiles.
            out: The array to fill.
        """
        kernels.draw_scores(
            self._tables,
            to_readonly_array(self._outcomes),
            to_readonly_array(table_indices, np.int64),
            to_readonly_array(shifts),
            generator.integers(_QUANTILE_COUNT, size=shifts.shape, dtype=np.uint16),
            out,
        )
