"""The market consensus of each match at its main line."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, FloatArray
from leagues.markets.books import Book
from leagues.markets.offers import ODDS_SLOTS
from leagues.schema.prices import AVERAGE
from leagues.sports import Sport


class Quote(NamedTuple):
    """The consensus in one market, with one row per match.

    Attributes:
        book: The average odds.
        line: The home handicap or the total, or NaN.
        probabilities: Implied, without the overround and given no push. NaN without a complete book.
    """

    book: Book
    line: FloatArray
    probabilities: FloatArray

    @classmethod
    def from_odds(
        cls, odds: pd.DataFrame, market: str, match_count: int, sport: Sport, method: str
    ) -> "Quote":
        """Read each match's first average book in `market` from an `odds` table.

        `method` removes the overround, as in `remove_margin`.
        """
        books = odds[(odds["bookmaker"] == AVERAGE) & (odds["market"] == market)].drop_duplicates("match")
        values = np.full((match_count, len(ODDS_SLOTS) + 1), np.nan)
        values[books["match"].to_numpy(dtype=int)] = books[[*ODDS_SLOTS, "line"]].to_numpy(dtype=float)
        book = Book(values[:, :-1], sport, None if market == "result" else np.zeros(match_count, bool))
        return cls(book, values[:, -1], book.market_chances(method))

    @property
    def is_complete(self) -> BoolArray:
        """The mask of the matches that have a complete book."""
        return self.book.complete
