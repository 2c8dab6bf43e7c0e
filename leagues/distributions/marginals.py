"""The marginal distribution of the margin or of the total, which suffices to price any line."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from leagues.arrays import FloatArray, IntArray
from leagues.markets.settlement import FIRST_SELECTIONS, Settlement, settle

_TILT_ITERATIONS = 4
_MAX_TILT_STEP = 1.0
_MAX_MOVED_FRACTION = 0.5
"""The limit of `split_to_probability`. A handicap that needs more contradicts the odds on the result."""


class Marginal(NamedTuple):
    """A discrete distribution for each match of a batch.

    Attributes:
        values: The support, in ascending order.
        pmf: Probabilities of shape (match, value).
    """

    values: FloatArray
    pmf: FloatArray

    @property
    def mean(self) -> FloatArray:
        return self.pmf @ self.values

    @property
    def std(self) -> FloatArray:
        return np.sqrt(np.vecdot(self.pmf, (self.values - self.mean[:, None]) ** 2))

    @property
    def median(self) -> FloatArray:
        return self.values[(self.pmf.cumsum(axis=1) >= 0.5).argmax(axis=1)]

    def _settle_values(self, market: str, selection: str, line: ArrayLike) -> tuple[FloatArray, IntArray]:
        """Return the won and lost fractions, of shape (2, distinct line, value), and each line's index."""
        distinct_lines, line_index = np.unique(np.ravel(line), return_inverse=True)
        # A score of value-0 has the value as both its margin and its total.
        return np.array(settle(market, selection, distinct_lines[:, None], self.values, 0)), line_index

    def settle(
        self, market: str, selection: str, line: ArrayLike = math.nan, rows: IntArray | None = None
    ) -> Settlement:
        """Return the expected settlement of bets on a `market`'s `selection`.

        Args:
            market: A key of `MARKETS` that depends on this variable alone.
            selection: One of its selections.
            line: One line for all bets, or one per bet.
            rows: The match of each bet. The default is one bet per match.
        """
        fractions, line_index = self._settle_values(market, selection, line)
        rows = np.arange(len(self.pmf)) if rows is None else rows
        return Settlement(*(fractions @ self.pmf.T)[:, line_index, rows])

    def find_even_line(self, step: float) -> FloatArray:
        """Return each match's multiple of `step` at which over and under are closest to equally probable."""
        radius = round(1 / step)
        lines = (np.round(self.median / step) + np.arange(-radius, radius + 1)[:, None]) * step
        imbalances = [abs(np.subtract(*self.settle("total", "over", line))) for line in lines]
        return np.take_along_axis(lines, np.argmin(imbalances, axis=0)[None], axis=0)[0]

    def tilt_to_probability(self, market: str, line: FloatArray, target: FloatArray) -> "Marginal":
        """Tilt exponentially, by Newton's method, until the home team or the over has a `target` probability.

        The probability is at each match's `line` in `market`, given no push. A NaN `target` changes nothing.
        """
        from scipy.special import logit

        fractions, line_index = self._settle_values(market, FIRST_SELECTIONS[market], line)
        fractions = fractions[:, line_index]
        centred_values = self.values - self.mean[:, None]
        pmf = self.pmf
        for _ in range(_TILT_ITERATIONS):
            weights = fractions * pmf
            masses = weights.sum(axis=2).clip(1e-300)
            # d log(won / lost) / d tilt = E[value | won] - E[value | lost]
            derivative = np.subtract(*(weights @ self.values / masses)).clip(1e-9)
            tilt = np.nan_to_num((logit(target) - np.log(masses[0] / masses[1])) / derivative)
            pmf = pmf * np.exp(tilt.clip(-_MAX_TILT_STEP, _MAX_TILT_STEP)[:, None] * centred_values)
            pmf /= pmf.sum(axis=1, keepdims=True)
        return self._replace(pmf=pmf)

    def split_to_probability(self, line: FloatArray, target: FloatArray) -> "Marginal":
        """Give the home team a `target` probability of covering the handicap `line`, and keep the result's.

        The line splits one side's wins into narrow and wide margins, and probability moves only between
        those.
        """
        fractions, line_index = self._settle_values("handicap", "home", line)
        weights = fractions[:, line_index] * self.pmf
        won, lost = weights.sum(axis=2)
        covering, failing = weights * (np.sign(self.values) == -np.sign(line)[:, None])
        covering_mass, failing_mass = covering.sum(axis=1), failing.sum(axis=1)
        # A line within one score of 0 has no wins on one of its sides, so nothing can move.
        max_fraction = np.where((covering_mass > 0) & (failing_mass > 0), _MAX_MOVED_FRACTION, 0)
        moved = np.nan_to_num(target * (won + lost) - won)
        moved = moved.clip(-max_fraction * covering_mass, max_fraction * failing_mass)
        direction = (
            covering / covering_mass.clip(1e-300)[:, None] - failing / failing_mass.clip(1e-300)[:, None]
        )
        return self._replace(pmf=self.pmf + moved[:, None] * direction)
