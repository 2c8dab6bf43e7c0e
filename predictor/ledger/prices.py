"""The ledger's log of observed odds, and the closing odds among them."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from leagues.markets import offer_columns
from predictor.ledger.rows import Row, insert_row, orient_selection, read_frame

_BOOK_KEY = ("match", "closing", "bookmaker", "market")
_LATEST_QUERY = """
SELECT * FROM prices WHERE sighting IN
    (SELECT max(sighting) FROM prices GROUP BY match, closing, bookmaker, market)
"""
_PRICES_QUERY = """
SELECT l.date, l.league, l.home, l.away, p.market, p.selection, p.line, p.bookmaker, p.odds, p.closing,
    p.seen_at, p.priced_at
FROM prices p JOIN latest l ON l.key = p.match ORDER BY p.id
"""
_CLOSING_QUERY = """
SELECT p.match, 'closing' AS time, p.bookmaker, p.market, p.selection, p.line, p.odds
FROM prices p WHERE sighting IN (
    SELECT max(sighting) FROM prices JOIN latest ON key = prices.match
    WHERE closing AND (priced_at IS NULL OR abs(julianday(starts_at) - julianday(priced_at)) * 24 <= 1)
    GROUP BY prices.match, market
)
"""
"""A feed's last odds are closing odds only if the match started within an hour, and was not postponed."""


class PriceLog:
    """An appender of odds to `db`. A changed book is written whole, under a new `sighting` number."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._sighting = db.execute("SELECT coalesce(max(sighting), 0) FROM prices").fetchone()[0]
        self._latest_books = _group_by_book(map(dict, db.execute(_LATEST_QUERY)))

    def add(self, prices: Iterable[Row], seen_at: str) -> None:
        """Append the books in `prices`, which are rows from `build_price_row`, that have changed."""
        for key, rows in _group_by_book(prices).items():
            if _get_fingerprint(rows) != _get_fingerprint(self._latest_books.get(key, [])):
                self._latest_books[key] = rows
                self._sighting += 1
                for row in rows:
                    insert_row(self._db, "prices", row | {"sighting": self._sighting, "seen_at": seen_at})


def build_price_row(
    offer: Row, match_key: int, *, swapped: bool, closing: bool, priced_at: str | None = None
) -> Row:
    """Return `offer` as a row of the table `prices`.

    Args:
        offer: The bookmaker, market, selection, line and odds.
        match_key: The ledger's id of the match.
        swapped: Whether the offer's sides are the reverse of the ledger's.
        closing: Whether these are closing odds.
        priced_at: When a feed observed them.
    """
    return {name: offer[name] for name in ("bookmaker", "market", "line", "odds")} | {
        "selection": orient_selection(offer["selection"], swapped),
        "match": match_key,
        "closing": closing,
        "priced_at": priced_at,
    }


def _group_by_book(prices: Iterable[Row]) -> dict[tuple[object, ...], list[Row]]:
    books = defaultdict(list)
    for row in prices:
        books[tuple(row[name] for name in _BOOK_KEY)].append(row)
    return books


def _get_fingerprint(rows: list[Row]) -> set[tuple[object, ...]]:
    return {(row["selection"], row["line"], row["odds"], row["closing"] and row["priced_at"]) for row in rows}


def read_closing_odds(db: sqlite3.Connection, match_keys: pd.Index) -> pd.DataFrame:
    """Return the closing odds as the wide odds columns of a match table, indexed by `match_keys`."""
    prices = read_frame(db, _CLOSING_QUERY).astype({"line": float, "odds": float})
    prices["match"] = match_keys.get_indexer(prices["match"])
    prices = prices[prices["match"] >= 0]
    return pd.DataFrame(offer_columns(prices, len(match_keys)) if len(prices) else None, index=match_keys)


def read_prices(db: sqlite3.Connection) -> pd.DataFrame:
    """Return all observed odds in order of observation, each with its match."""
    prices = read_frame(db, _PRICES_QUERY).astype({"line": float, "odds": float, "closing": bool})
    return prices.assign(date=pd.to_datetime(prices["date"]))
