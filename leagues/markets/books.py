"""A book (the odds on all outcomes of one market) and its implied probabilities.

Arrays have shape (match, 3). The columns are home or over, draw, and away or under.
"""

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.markets.regulation import share_overtime
from leagues.odds import remove_margin
from leagues.schema.columns import OUTCOMES, get_result_odds_columns
from leagues.sports import Draws, Sport, get_table_sport

DRAW = OUTCOMES.index("draw")
_THREE_WAY_OVERROUND = 0.07


class Book:
    """The odds of one market for a batch of matches.

    Args:
        prices: Decimal odds of shape (match, 3), with NaN for a selection that is not offered.
        sport: The sport of the matches.
        three_way: Whether each book has a draw selection. By default it is inferred from `prices` and
            `sport`.
    """

    def __init__(self, prices: FloatArray, sport: Sport, three_way: BoolArray | None = None) -> None:
        self.prices = np.where(prices > 1, prices, np.nan)
        self.sport = sport
        has_home, has_draw, has_away = ~np.isnan(self.prices.T)
        has_both_sides = has_home & has_away
        if three_way is None:
            three_way = has_draw | (sport.draws is Draws.PRICED)
            if sport.draws is Draws.UNKNOWN:  # An incomplete book cannot show that a draw would push.
                three_way |= ~has_both_sides
        self.three_way: BoolArray = three_way
        self.complete: BoolArray = has_both_sides & (has_draw | ~three_way)

    @classmethod
    def of(cls, matches: pd.DataFrame, prefix: str = "") -> "Book":
        """Read the odds on the result from a match table.

        Args:
            matches: The match table.
            prefix: The prefix of the odds columns, such as "early_".

        Returns:
            A book with one row per match.
        """
        odds = matches.reindex(columns=get_result_odds_columns(prefix)).to_numpy(dtype=float)
        return cls(odds, get_table_sport(matches))

    @property
    def on_regulation(self) -> BoolArray:
        """The mask of the three-way books that settle on regulation time."""
        return self.three_way & self.sport.regulation_time

    def market_chances(self, method: str) -> FloatArray:
        """Compute the implied probabilities without the overround.

        Args:
            method: The method of `remove_margin`.

        Returns:
            Probabilities of shape (match, 3), with NaN for an incomplete book.
        """
        probabilities = np.full(self.prices.shape, np.nan)
        three_way_rows, two_way_rows = self.complete & self.three_way, self.complete & ~self.three_way
        probabilities[three_way_rows] = remove_margin(self.prices[three_way_rows], method)
        sides = remove_margin(self.prices[two_way_rows][:, ::2], method)
        probabilities[two_way_rows] = np.insert(sides, DRAW, 0, axis=1)
        return probabilities

    def guessed_chances(self, model: FloatArray) -> FloatArray:
        """Impute the probabilities of an incomplete book, assuming the sport's typical overround.

        Args:
            model: Probabilities of shape (match, 3). The outcomes without odds divide the remaining
                probability in these proportions.

        Returns:
            Probabilities of shape (match, 3).
        """
        outcome_count = np.where(self.three_way, 3, 2)
        overround = np.where(self.three_way, _THREE_WAY_OVERROUND, self.sport.typical_overround)
        # The power method's exponent for equally likely outcomes: ((1 + overround) / n) ** k = 1 / n.
        exponent = 1 + np.log1p(overround) / np.log(outcome_count)
        priced = np.nan_to_num(self.prices ** -exponent[:, None])
        unpriced = (model + 1e-9) * np.isnan(self.prices)
        unpriced[~self.three_way, DRAW] = 0
        remainder = np.maximum(1 - priced.sum(axis=1, keepdims=True), 0.01)
        weights = priced + remainder * unpriced / np.maximum(unpriced.sum(axis=1, keepdims=True), 1e-300)
        return weights / weights.sum(axis=1, keepdims=True)

    def model_chances(self, forecasts: pd.DataFrame) -> FloatArray:
        """Convert forecasts to probabilities of this book's outcomes.

        Args:
            forecasts: One forecast per book.

        Returns:
            Probabilities of shape (match, 3). For a two-way book they are conditional on no tie.
        """
        final = forecasts[[f"p_{name}" for name in OUTCOMES]].to_numpy(dtype=float)
        regulation = forecasts.reindex(columns=[f"p_{name}_reg" for name in OUTCOMES]).to_numpy(dtype=float)
        three_way = np.where(self.on_regulation[:, None], regulation, final)
        return np.where(self.three_way[:, None], three_way, without_draw(final))


def expand_two_way(first_probability: FloatArray) -> FloatArray:
    """Return the (match, 3) probabilities of a two-way market, given those of the home team or the over."""
    return np.array([first_probability, first_probability * 0, 1 - first_probability]).T


def without_draw(p: FloatArray) -> FloatArray:
    """Condition result probabilities on there being no draw.

    Args:
        p: Home, draw and away probabilities, of shape (match, 3).

    Returns:
        Probabilities of the same shape, with 0 for the draw.
    """
    decisive = p[:, 0] + p[:, 2]
    return expand_two_way(np.divide(p[:, 0], decisive, out=np.full(len(p), 0.5), where=decisive != 0))


def market_probabilities(matches: pd.DataFrame, method: str = "power", prefix: str = "") -> FloatArray:
    """Compute the probabilities of the final result that the bookmakers' odds imply.

    Args:
        matches: The match table.
        method: The method that removes the overround, as in `remove_margin`.
        prefix: The prefix of the odds columns.

    Returns:
        Home, draw and away probabilities, with NaN without a complete book. A two-way book gives the draw 0.
    """
    if not (matches[f"{prefix}odds_home"].to_numpy() > 1).any():  # Avoids copies of a very large table.
        return np.broadcast_to(np.nan, (len(matches), 3))
    book = Book.of(matches, prefix)
    probabilities = book.market_chances(method)
    return share_overtime(probabilities) if book.sport.regulation_time else probabilities


def is_two_way(sport: Sport, outcome: IntArray, market: FloatArray) -> bool:
    """Determine whether the main market has no draw selection.

    Args:
        sport: The sport. The other arguments are used only if its rule on draws is unknown.
        outcome: The observed outcome of each match: 0 for home, 1 for draw and 2 for away.
        market: The market's probabilities, of shape (match, 3).

    Returns:
        The sport's rule, or else whether no match was drawn and no draw was priced.
    """
    if sport.draws is not Draws.UNKNOWN:
        return sport.is_two_way
    return not (outcome == DRAW).any() and not (market[:, DRAW] > 0).any()
