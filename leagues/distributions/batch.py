"""The score distributions of a batch of matches that share one grid of scores."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from leagues.arrays import FloatArray, IntArray
from leagues.distributions.marginals import Marginal
from leagues.markets.settlement import FIRST_SELECTIONS, Settlement, settle


@lru_cache(maxsize=64)
def get_grid_indices(size: int) -> tuple[IntArray, IntArray]:
    """Return the index of each cell's margin and of its total, in a grid of `size` by `size` scores."""
    home, away = np.indices((size, size))
    return home - away + size - 1, home + away


def compute_marginals(pmf: FloatArray) -> tuple[Marginal, Marginal]:
    """Sum a joint `pmf` of shape (match, home score, away score) by margin and by total."""
    match_count, size, _ = pmf.shape
    totals = np.arange(2.0 * size - 1)
    offsets = len(totals) * np.arange(match_count)[:, None, None]
    margin_pmf, total_pmf = (
        np.bincount((index + offsets).ravel(), pmf.ravel()).reshape(match_count, -1).astype(float)
        for index in get_grid_indices(size)
    )
    return Marginal(totals - (size - 1), margin_pmf), Marginal(totals, total_pmf)


class ScoreBatch(NamedTuple):
    """The distributions of the final scores. The joint ones are large, so they are computed on demand.

    Attributes:
        margins: Of the home score minus the away score.
        totals: Of their sum.
        compute_pmf: Returns the joint probabilities, of shape (match, home score, away score). It is None
            where only the marginals are known.
        regulation: The distributions before overtime, in a sport that uses regulation time.
    """

    margins: Marginal
    totals: Marginal
    compute_pmf: Callable[[], FloatArray] | None = None
    regulation: "ScoreBatch | None" = None

    @property
    def pmf(self) -> FloatArray:
        """The result of `compute_pmf`."""
        assert self.compute_pmf is not None
        return self.compute_pmf()

    def settle_line(self, market: str, line: ArrayLike, rows: IntArray | None = None) -> Settlement:
        """Return the expected settlement at `line` in `market`: the home "handicap" or the over "total".

        `rows` is the match of each bet, as in `Marginal.settle`. A NaN line gives NaN.
        """
        marginal = self.totals if market == "total" else self.margins
        settlement = marginal.settle(market, FIRST_SELECTIONS[market], np.nan_to_num(line), rows)
        return Settlement(*np.where(np.isnan(line), np.nan, settlement))


def settle_joint(pmf: FloatArray, market: str, selection: str) -> Settlement:
    """Return the expected settlement of a `market` without a line, under each match's joint `pmf`."""
    fractions = settle(market, selection, np.nan, *np.indices(pmf.shape[1:]).reshape(2, -1))
    return Settlement(*(np.array(fractions) @ pmf.reshape(len(pmf), -1).T))


def add_overtime(regulation: ScoreBatch, tied_totals: FloatArray, home_share: FloatArray) -> ScoreBatch:
    """Return the distributions of the final score, in which one more goal decides each tie.

    Args:
        regulation: The distributions at the end of regulation time.
        tied_totals: The joint probability of a tie and each total, of shape (match, total).
        home_share: The probability that the home team wins, given a tie.
    """
    margins = regulation.margins.pmf.copy(order="K")
    tie = margins.shape[1] // 2
    margins[:, tie + 1] += home_share * margins[:, tie]
    margins[:, tie - 1] += (1 - home_share) * margins[:, tie]
    margins[:, tie] = 0
    totals = regulation.totals.pmf - tied_totals
    totals[:, 1:] += tied_totals[:, :-1]

    def compute_pmf() -> FloatArray:
        pmf = np.pad(regulation.pmf, ((0, 0), (0, 1), (0, 1)))
        goals = np.arange(pmf.shape[1] - 1)
        pmf[:, goals + 1, goals] += home_share[:, None] * pmf[:, goals, goals]
        pmf[:, goals, goals + 1] += (1 - home_share[:, None]) * pmf[:, goals, goals]
        pmf[:, goals, goals] = 0
        return pmf

    return ScoreBatch(
        regulation.margins._replace(pmf=margins),
        regulation.totals._replace(pmf=totals),
        compute_pmf,
        regulation,
    )
