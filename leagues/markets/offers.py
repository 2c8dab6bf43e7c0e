"""Conversion of odds between the match table's wide columns and two long formats.

An odds table (`extract_odds`) has one row per book: the odds of one bookmaker, market, line and time.
An offers table (`offers`) has one row per selection.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, FloatArray, IntArray
from leagues.errors import require_choice
from leagues.markets.books import Book
from leagues.markets.settlement import check_lines, is_valid_line
from leagues.schema.columns import is_early
from leagues.schema.prices import (
    AVERAGE,
    CLOSING_MEAN,
    EARLY_MEAN,
    SELECTIONS,
    OddsColumns,
    find_odds_columns,
)
from leagues.sports import Sport, get_table_sport
from leagues.text import normalize_key

ODDS_SLOTS = ["first", "draw", "second"]
"""The odds columns of an odds table. `first` is home or over, and `second` is away or under."""
SLOT_INDICES = {"home": 0, "over": 0, "draw": 1, "away": 2, "under": 2}
"""The index in `ODDS_SLOTS` of each selection."""
_OFFER_COLUMNS = ["time", "bookmaker", "market", "selection", "line", "odds", "three_way", "stale"]


def offers(matches: pd.DataFrame) -> pd.DataFrame:
    """List all odds in a match table, with one row per selection.

    Args:
        matches: The match table.

    Returns:
        A table in which `match` is a row position in `matches`, and `time` is "early" (pre-closing) or
        "closing". The `bookmaker` "average" is the market consensus. `line` belongs to the selection, so the
        away handicap is the negative of the home handicap. `three_way` marks a book with a draw, which in the
        NHL settles on regulation time. `stale` marks odds that are reported to lag behind the market, and so
        were not available.
    """
    table = to_offers(extract_odds(matches))
    identity = matches[["date", "league", "home", "away"]].iloc[table["match"]].reset_index(drop=True)
    return pd.concat([table["match"], identity, table[_OFFER_COLUMNS]], axis=1)


def is_closing_fallback(matches: pd.DataFrame, columns: OddsColumns) -> BoolArray:
    """Return the mask of the `matches` whose `columns` hold pre-closing odds because the close is missing."""
    if columns.source not in matches:
        return np.zeros(len(matches), bool)
    return is_early(matches[columns.source])


def _read_column(matches: pd.DataFrame, name: str | None) -> FloatArray:
    return matches[name].to_numpy(dtype=float) if name in matches else np.full(len(matches), np.nan)


def read_odds(matches: pd.DataFrame, columns: OddsColumns) -> tuple[FloatArray, FloatArray]:
    """Return the odds, of shape (match, 3), and the line in `columns`. Invalid values become NaN."""
    odds = np.full((len(matches), len(ODDS_SLOTS)), np.nan)
    for selection, name in zip(SELECTIONS[columns.market], columns.prices, strict=True):
        odds[:, SLOT_INDICES[selection]] = _read_column(matches, name)
    line = _read_column(matches, columns.line)
    line = np.where(is_valid_line(line), line, np.nan)
    odds[~(odds > 1)] = np.nan
    if columns.line:
        odds[np.isnan(line)] = np.nan
    return odds, line


def extract_odds(
    matches: pd.DataFrame, books: Iterable[OddsColumns] | None = None, *, keep_fallbacks: bool = False
) -> pd.DataFrame:
    """Reshape the odds columns of a match table into an odds table. `MatchData.odds` caches the result.

    Args:
        matches: The match table.
        books: The books to extract. The default is all of them.
        keep_fallbacks: Whether to keep a closing book that holds pre-closing odds although the match also has
            that pre-closing book.

    Returns:
        One row per book that has any odds, sorted by `match`, which is a row position in `matches`. The odds
        are in `ODDS_SLOTS`, and `line` is that of the first selection.
    """
    sport = get_table_sport(matches)
    parts = []
    for columns in list(find_odds_columns(matches) if books is None else books) or [OddsColumns("result")]:
        odds, line = read_odds(matches, columns)
        is_fallback = is_closing_fallback(matches, columns)
        if is_fallback.any() and not keep_fallbacks:
            early_odds, _ = read_odds(matches, columns._replace(early=True))
            odds[is_fallback & ~np.isnan(early_odds).all(axis=1)] = np.nan
        rows = np.flatnonzero(~np.isnan(odds).all(axis=1))
        part = {
            **dict(zip(ODDS_SLOTS, odds[rows].T, strict=True)),
            "match": rows,
            "time": pd.array(["closing", "early"], dtype="str").take((is_fallback[rows] | columns.early) * 1),
            "bookmaker": columns.bookmaker,
            "market": columns.market,
            "line": line[rows],
            "three_way": Book(odds[rows], sport).three_way & (columns.market == "result"),
            "stale": _read_column(matches, columns.stale)[rows] == 1,
        }
        parts.append(pd.DataFrame(part))
    return pd.concat(parts).sort_values("match", kind="stable", ignore_index=True)


def remap_match_indices(odds: pd.DataFrame, rows: IntArray) -> pd.DataFrame:
    """Convert `match` in the `odds` table of a subset of matches to their `rows` in the full table."""
    return odds.assign(match=rows[odds["match"]])


def to_book(odds: pd.DataFrame, sport: Sport) -> Book:
    """Convert an `odds` table to a `Book` with the same rows."""
    return Book(odds[ODDS_SLOTS].to_numpy(dtype=float), sport, odds["three_way"].to_numpy(dtype=bool))


def to_offers(odds: pd.DataFrame) -> pd.DataFrame:
    """Convert an `odds` table to an offers table. `book` and `slot` are the source row and column."""
    values = odds[ODDS_SLOTS].to_numpy(dtype=float)
    row, slot = np.nonzero(~np.isnan(values))
    table = odds.drop(columns=ODDS_SLOTS).iloc[row].reset_index(drop=True)
    is_total = (table["market"] == "total").to_numpy()
    names = pd.array(["home", "draw", "away", "over", "", "under"], dtype="str")
    selection = names.take(slot + len(ODDS_SLOTS) * is_total)
    line = convert_selection_line(table["line"].to_numpy(), selection)
    return table.assign(book=row, slot=slot, selection=selection, line=line, odds=values[row, slot])


def convert_selection_line(line: FloatArray, selection: Iterable[str]) -> FloatArray:
    """Convert each `selection`'s `line` to that of its book's first selection, or the reverse."""
    return np.where(np.asarray(selection) == "away", 0.0 - line, line)


def offer_columns(long: pd.DataFrame, size: int) -> dict[str, FloatArray | pd.Categorical]:
    """Convert an offers table to the odds columns of a match table.

    Args:
        long: A table with `match`, `time`, `bookmaker`, `market`, `selection`, `line` and `odds`, as `offers`
            returns it. Of duplicate rows, the last is used.
        size: The number of matches.

    Returns:
        The columns by name. A market without an "average" bookmaker gets one, computed from the others.

    Raises:
        UserError: A time, market or selection is unknown, or a line is not a multiple of 0.25.
    """
    given = _pivot_offers(long)
    averages = _compute_missing_averages(given)
    table = pd.concat([given.assign(computed=False), averages.assign(computed=True)], ignore_index=True)
    # A bookmaker's main line is the most balanced one.
    table["imbalance"] = (1 / table["first"] - 1 / table["second"]).abs()
    table = table.sort_values("imbalance", kind="stable")
    table["number"] = table.groupby(["match", "time", "bookmaker", "market"]).cumcount() + 1

    columns: dict[str, FloatArray] = {}
    sources: dict[str, pd.Series] = {}

    def write_book(book: OddsColumns, rows: pd.DataFrame) -> None:
        odds = rows[ODDS_SLOTS if book.market == "result" else ODDS_SLOTS[::2]].to_numpy().T
        for name, values in zip(book.columns, [*odds, rows["line"]], strict=False):
            if name != book.source:
                columns.setdefault(name, np.full(size, np.nan))[rows["match"]] = values

    # Pre-closing books are written first, so that closing odds overwrite their fallback.
    groups = table.groupby([table["time"] == "closing", "market", "bookmaker", "number"])
    for (is_closing, market, bookmaker, number), rows in groups:
        book = OddsColumns(market, bookmaker, not is_closing, number)
        write_book(book, rows)
        closing_book = book._replace(early=False)
        if closing_book.source:
            write_book(closing_book, rows)
            computed_label, given_label = (CLOSING_MEAN, "") if is_closing else (EARLY_MEAN, "early")
            source = sources.setdefault(closing_book.source, pd.Series("", range(size)))
            source.iloc[rows["match"]] = np.where(rows["computed"], computed_label, given_label)
    # The categories must have the object dtype, to be concatenated with those of other sources.
    dtype = pd.CategoricalDtype(pd.Index([CLOSING_MEAN, EARLY_MEAN, "early"], dtype=object))
    return columns | {name: source.mask(source == "").astype(dtype).array for name, source in sources.items()}


def _pivot_offers(table: pd.DataFrame) -> pd.DataFrame:
    """Validate an offers `table`, and convert it to one row per book."""
    for time in table["time"].unique():
        require_choice("time", time, ("early", "closing"))
    for market, selection in table[["market", "selection"]].drop_duplicates().to_numpy():
        require_choice("market", market, SELECTIONS)
        require_choice("selection", selection, SELECTIONS[market])
    table = table[table["odds"] > 1]
    first_line = convert_selection_line(table["line"].to_numpy(dtype=float), table["selection"])
    table = table.assign(
        line=np.where(table["market"] == "result", 0, first_line),
        slot=table["selection"].map(SLOT_INDICES).astype(int),
        bookmaker=table["bookmaker"].map(normalize_bookmaker),
    )
    check_lines(table["line"])
    books = table.groupby(["match", "time", "bookmaker", "market", "line", "slot"])["odds"].last().unstack()
    return (
        books.reindex(columns=range(len(ODDS_SLOTS))).set_axis(ODDS_SLOTS, axis=1).astype(float).reset_index()
    )


def normalize_bookmaker(bookmaker: str) -> str:
    """Return the name of a `bookmaker` as it is spelled in column names."""
    name = normalize_key(bookmaker) or AVERAGE
    # Swapping the sides of a match would mistake "home" and "away" for a side.
    return {"bet365": "b365", "home": "homebook", "away": "awaybook"}.get(name, name)


def _compute_missing_averages(books: pd.DataFrame) -> pd.DataFrame:
    """Average the implied probabilities of the complete books at the modal line, where none is given."""
    keys = ["match", "time", "market"]
    books = books.assign(is_average=books["bookmaker"] == AVERAGE, has_draw=books["draw"].notna())
    lacks_average = ~books.groupby(keys)["is_average"].transform("any")
    books = books[lacks_average & (books["bookmaker"] != "best")].dropna(subset=["first", "second"])
    implied = books.assign(**(1 / books[ODDS_SLOTS])).groupby([*keys, "line", "has_draw"])
    means = implied[ODDS_SLOTS].mean().assign(book_count=implied.size()).reset_index()
    means["imbalance"] = (means["first"] - means["second"]).abs()
    means = means.sort_values(["book_count", "imbalance"], ascending=[False, True]).drop_duplicates(keys)
    # Rounding makes the average of a single bookmaker equal that bookmaker's odds.
    return means[[*keys, "line"]].assign(bookmaker=AVERAGE, **(1 / means[ODDS_SLOTS]).round(9))
