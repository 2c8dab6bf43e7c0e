"""The market consensus of each match: as quoted at its main lines, and by the implied scores at any other."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from leagues.arrays import FloatArray, IntArray
from leagues.distributions.score_distribution import ScoreDistribution
from leagues.markets.books import expand_two_way
from leagues.markets.offers import ODDS_SLOTS, extract_odds
from leagues.markets.quotes import Quote
from leagues.schema.prices import CONSENSUS_ODDS, SELECTIONS
from leagues.sports import Draws, Sport, get_table_sport


@dataclass(eq=False, repr=False)
class Consensus:
    """The average odds of some matches.

    Args:
        odds: An odds table, such as `MatchData.odds`, restricted to one time per match.
        match_count: The number of matches, including those without odds.
        sport: Their sport.
        overround_method: The method of `remove_margin`.
    """

    odds: pd.DataFrame
    match_count: int
    sport: Sport
    overround_method: str = "power"
    _quotes: dict[str, Quote] = field(default_factory=dict, init=False)

    @classmethod
    def at_close(cls, matches: pd.DataFrame, overround_method: str = "power") -> "Consensus":
        """Read the closing consensus from `matches`, without the pre-closing odds that are its fallback."""
        odds = extract_odds(matches, CONSENSUS_ODDS, keep_fallbacks=True)
        return cls(odds[odds["time"] == "closing"], len(matches), get_table_sport(matches), overround_method)

    def get_quote(self, market: str) -> Quote:
        """Return the consensus in `market` at each match's main line."""
        if market not in self._quotes:
            self._quotes[market] = Quote.from_odds(
                self.odds, market, self.match_count, self.sport, self.overround_method
            )
        return self._quotes[market]

    @cached_property
    def scores(self) -> ScoreDistribution:
        """The implied score distribution. The scale of the sport must be known."""
        quotes = {market: self.get_quote(market) for market in SELECTIONS}
        return ScoreDistribution.from_quotes(quotes, self.sport)

    def compute_probabilities(self, books: pd.DataFrame) -> tuple[FloatArray, FloatArray]:
        """Value each row of an odds table of `books` by the consensus.

        Returns:
            The outcome probabilities given no push, of shape (book, 3), and the probability of a push. They
            are NaN where the consensus does not determine them.
        """
        match = books["match"].to_numpy()
        probabilities = np.full((len(books), len(ODDS_SLOTS)), np.nan)
        push = np.zeros(len(books))
        for market, rows in books.groupby("market").indices.items():
            if market == "result":
                quote = self.get_quote(market)
                rows = rows[quote.book.three_way[match[rows]] == books["three_way"].to_numpy()[rows]]
                probabilities[rows] = quote.probabilities[match[rows]]
            else:
                first, push[rows] = self.price_line(market, match[rows], books["line"].to_numpy()[rows])
                probabilities[rows] = expand_two_way(first)
        return probabilities, push

    def price_line(self, market: str, rows: IntArray, lines: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Value bets on the home team's handicap or on the over, at `lines`, on the matches in `rows`.

        Returns:
            The win probability given no push, and the probability of a push, or NaN where undetermined.
        """
        quote = self.get_quote(market)
        probability = np.where(quote.line[rows] == lines, quote.probabilities[rows, 0], np.nan)
        push = np.where(lines % 1 == 0.5, 0.0, np.nan)
        is_implied = quote.is_complete
        # Three-way odds fix a handicap's probability to within 0.01. A moneyline misses it by 0.02 or 0.03.
        if market == "handicap" and self.sport.draws is Draws.PRICED:
            is_implied = is_implied | self.get_quote("result").is_complete
        bets = np.isnan(probability + push) & is_implied[rows]
        if self.sport.is_known and bets.any():
            implied = self.scores.settle_line(market, rows[bets], lines[bets])
            push[bets] = implied.push
            probability[bets] = np.where(np.isnan(probability[bets]), implied.probability, probability[bets])
        return probability, push
