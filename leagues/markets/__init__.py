"""Betting markets: selections and lines, settlement, and the probabilities that odds imply."""

from leagues.markets.books import DRAW, Book, is_two_way, market_probabilities, without_draw
from leagues.markets.offers import offer_columns, offers
from leagues.markets.regulation import regulation_scores, share_overtime, went_to_overtime
from leagues.markets.settlement import MARKETS, Settlement, settle

__all__ = [
    "DRAW",
    "MARKETS",
    "Book",
    "Settlement",
    "is_two_way",
    "market_probabilities",
    "offer_columns",
    "offers",
    "regulation_scores",
    "settle",
    "share_overtime",
    "went_to_overtime",
    "without_draw",
]
