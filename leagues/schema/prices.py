"""The naming scheme of the match table's odds columns, which is a pattern because bookmakers are many."""

import re
from collections.abc import Iterable
from typing import NamedTuple

AVERAGE = "average"
"""The bookmaker name of the market consensus."""
BOOKMAKERS = ("b365", "pinnacle", "best")
"""Bookmakers whose column prefix is their name alone. Any other has the prefix `book_NAME_`."""
SELECTIONS = {"result": ("home", "draw", "away"), "total": ("over", "under"), "handicap": ("home", "away")}
"""The selections of each market that a table can hold odds for."""
CLOSING_SOURCES = ("AvgC", "PSC", "B365C")
"""The values of `odds_source` that denote closing odds, in order of preference."""
CLOSING_MEAN = "closing mean"
EARLY_MEAN = "early mean"
"""The values of `odds_source` for a consensus that this package averaged from the named bookmakers."""

_COLUMN_NAME = re.compile(
    rf"(?P<early>early_)?(?:(?P<bare>{'|'.join(BOOKMAKERS)})_|book_(?P<named>[^\W_]+)_)?"
    r"(?:alt(?P<number>[2-9]|[1-9]\d+)_)?"
    r"(?:(?P<result>odds_(?:home|draw|away))|(?P<total>odds_(?:over|under)|total_line)"
    r"|(?P<handicap>odds_handicap_(?:home|away)|handicap_line))"
)


class OddsColumns(NamedTuple):
    """The columns of one bookmaker's odds in one market, which are kept, dropped and merged as a group."""

    market: str
    bookmaker: str = AVERAGE
    early: bool = False
    number: int = 1
    """1 for the main line, and from 2 for a bookmaker's alternative lines."""

    @property
    def prefix(self) -> str:
        """The prefix of the column names, as in `early_book_unibet_alt2_`."""
        prefix = "early_" if self.early else ""
        if self.bookmaker in BOOKMAKERS:
            prefix += f"{self.bookmaker}_"
        elif self.bookmaker != AVERAGE:
            prefix += f"book_{self.bookmaker}_"
        if self.number > 1:
            prefix += f"alt{self.number}_"
        return prefix

    @property
    def prices(self) -> tuple[str, ...]:
        """The odds column of each selection."""
        stem = "odds_handicap" if self.market == "handicap" else "odds"
        return tuple(f"{self.prefix}{stem}_{selection}" for selection in SELECTIONS[self.market])

    @property
    def line(self) -> str | None:
        """The column of the total, or of the handicap that is added to the home score."""
        return None if self.market == "result" else f"{self.prefix}{self.market}_line"

    @property
    def source(self) -> str | None:
        """The column that marks where early odds replace missing closing odds. Only the consensus has one."""
        if self.prefix:
            return None
        return "odds_source" if self.market == "result" else f"{self.market}_source"

    @property
    def stale(self) -> str | None:
        """The column that is 1 where a source's copy of these odds is reported to lag behind the market."""
        return f"{self.prefix}stale" if self.bookmaker == "pinnacle" and self.number == 1 else None

    @property
    def columns(self) -> tuple[str, ...]:
        """The odds, line and source columns."""
        return (*self.prices, *filter(None, (self.line, self.source)))


RESULT_ODDS = OddsColumns("result")
TOTAL_ODDS = OddsColumns("total")
HANDICAP_ODDS = OddsColumns("handicap")
CONSENSUS_ODDS = (RESULT_ODDS, TOTAL_ODDS, HANDICAP_ODDS)
"""The latest consensus in each market."""


def list_standard_odds_columns() -> list[OddsColumns]:
    """Return the groups of odds columns that the schema lists explicitly."""
    return [
        OddsColumns(market, bookmaker, early)
        for bookmaker in (AVERAGE, *BOOKMAKERS)
        for early in (False, True)
        for market in SELECTIONS
    ]


def parse_odds_column(column: object) -> OddsColumns | None:
    """Return the group to which an odds or line `column` belongs, or None for any other name."""
    parts = _COLUMN_NAME.fullmatch(str(column))
    if not parts or parts["named"] in (AVERAGE, *BOOKMAKERS):
        return None
    market = next(name for name in SELECTIONS if parts[name])
    bookmaker = parts["bare"] or parts["named"] or AVERAGE
    return OddsColumns(market, bookmaker, bool(parts["early"]), int(parts["number"] or 1))


def find_odds_columns(columns: Iterable[object]) -> list[OddsColumns]:
    """Return the distinct groups that have any of `columns`, in order of first appearance."""
    return list(dict.fromkeys(filter(None, map(parse_odds_column, columns))))
