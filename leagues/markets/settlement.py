"""The markets and their settlement rules. To add a market, add its rules to `MARKETS`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from leagues.arrays import BoolArray, FloatArray
from leagues.errors import UserError, require_choice

SettlementRule = Callable[[FloatArray, FloatArray, FloatArray], FloatArray]
"""A function of the home score, away score and line. A bet wins above 0, loses below 0 and pushes at 0."""


def _to_sign(wins: BoolArray) -> FloatArray:
    return np.where(wins, 1.0, -1.0)


MARKETS: dict[str, dict[str, SettlementRule]] = {
    "result": {
        "home": lambda home, away, line: _to_sign(home > away),
        "draw": lambda home, away, line: _to_sign(home == away),
        "away": lambda home, away, line: _to_sign(home < away),
    },
    "double_chance": {
        "home or draw": lambda home, away, line: _to_sign(home >= away),
        "home or away": lambda home, away, line: _to_sign(home != away),
        "draw or away": lambda home, away, line: _to_sign(home <= away),
    },
    "moneyline": {
        "home": lambda home, away, line: home - away,
        "away": lambda home, away, line: away - home,
    },
    "handicap": {
        "home": lambda home, away, line: home + line - away,
        "away": lambda home, away, line: away + line - home,
    },
    "total": {
        "over": lambda home, away, line: home + away - line,
        "under": lambda home, away, line: line - home - away,
    },
    "both_to_score": {
        "yes": lambda home, away, line: _to_sign((home > 0) & (away > 0)),
        "no": lambda home, away, line: _to_sign((home == 0) | (away == 0)),
    },
}
"""The rule of each selection, by market. A rule that reads the line returns NaN without one."""

FIRST_SELECTIONS = {"handicap": "home", "total": "over"}
"""For each market with a line, the selection that wins when the margin or the total is high."""


class Settlement(NamedTuple):
    """The fractions of a stake that win and that lose. The remainder is a push, and is refunded."""

    won: FloatArray
    lost: FloatArray

    @property
    def push(self) -> FloatArray:
        """The refunded fraction, rounded so that it is exactly 0 where a push is impossible."""
        return abs((1 - self.won - self.lost).round(12).clip(0))

    @property
    def probability(self) -> FloatArray:
        """The win probability conditional on no push, whose reciprocal is the fair decimal odds."""
        return self.won / np.maximum(self.won + self.lost, 1e-300)

    def profit(self, odds: ArrayLike) -> FloatArray:
        """Compute the profit per unit staked.

        Args:
            odds: Decimal odds.

        Returns:
            won * (odds - 1) - lost.
        """
        return self.won * (np.asarray(odds) - 1) - self.lost


def is_valid_line(lines: FloatArray) -> BoolArray:
    """Return the mask of the `lines` that are finite multiples of 0.25."""
    return (abs(lines) < 1e13) & (np.round(4 * lines) == 4 * lines)


def check_lines(lines: ArrayLike) -> None:
    """Raise UserError unless each of the `lines` is a finite multiple of 0.25."""
    values = np.ravel(lines).astype(float)
    invalid = values[~is_valid_line(values)]
    if len(invalid):
        raise UserError(f"A line must be a multiple of 0.25, such as 2.5 or -0.75, not {invalid[0]}.")


def settle(
    market: ArrayLike, selection: ArrayLike, line: ArrayLike, home_score: ArrayLike, away_score: ArrayLike
) -> Settlement:
    """Settle bets. The arguments are scalars or arrays, such as the columns of `offers`, and are broadcast.

    Args:
        market: A key of `MARKETS`.
        selection: One of that market's selections.
        line: The selection's handicap or total, or NaN in a market without a line. A quarter line splits the
            stake equally between the two adjacent lines.
        home_score: The home team's score.
        away_score: The away team's score.

    Returns:
        The fractions of each stake that win and lose, with NaN where a score is NaN.

    Raises:
        UserError: A market or selection is unknown, or a required line is not a multiple of 0.25.
    """
    markets, selections = np.asarray(market), np.asarray(selection)
    lines = np.asarray(line, dtype=float)
    home, away = np.asarray(home_score, dtype=float), np.asarray(away_score, dtype=float)
    valid_lines = np.where(is_valid_line(lines), lines, np.nan)

    cover_margin = np.full(np.broadcast(markets, selections, lines, home, away).shape, np.nan)
    for market_name in np.unique(markets).tolist():
        require_choice("market", market_name, MARKETS)
        rules = MARKETS[market_name]
        in_market, names = np.broadcast_arrays(markets == market_name, selections)
        for name in np.unique(names[in_market]).tolist():
            require_choice("selection", name, rules)
            is_selected = in_market & (names == name)
            cover_margin = np.where(is_selected, rules[name](home, away, valid_lines), cover_margin)

    has_result = ~np.isnan(home + away)
    check_lines(np.broadcast_to(lines, cover_margin.shape)[np.isnan(cover_margin) & has_result])
    quarter_offset = np.where(valid_lines % 0.5 == 0.25, 0.25, 0.0)
    half_stakes = np.array([cover_margin - quarter_offset, cover_margin + quarter_offset])
    won = np.where(has_result, (half_stakes > 0).mean(axis=0), np.nan)
    lost = np.where(has_result, (half_stakes < 0).mean(axis=0), np.nan)
    return Settlement(won[()], lost[()])
