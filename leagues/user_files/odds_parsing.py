"""Parsing and validation of a user's odds columns, once they are mapped to the match table's names."""

import numpy as np

from leagues.arrays import BoolArray, FloatArray
from leagues.io import cells
from leagues.io.prices import BOOKSUM_RANGE, drop_invalid_odds, parse_odds_columns
from leagues.io.sheet import Options, Sheet
from leagues.markets.settlement import is_valid_line
from leagues.schema.prices import AVERAGE, RESULT_ODDS, OddsColumns, find_odds_columns
from leagues.sports import Draws, Sport

BEST_ODDS_BOOKSUM_RANGE = (0.8, BOOKSUM_RANGE[1])
"""The valid booksums of the best odds across many bookmakers."""


def read_odds_columns(
    sheet: Sheet, indices: dict[str, int], sport: Sport, options: Options
) -> dict[str, FloatArray | BoolArray]:
    """Return the decimal odds and the lines of every market. `indices` has each field's column index."""
    columns: dict[str, FloatArray | BoolArray] = {}
    for group in find_odds_columns(indices):
        if any(field in indices for field in group.prices):
            columns |= _read_market_odds(sheet, indices, group, sport, options)
        if group.line:
            lines = (
                sheet.parse_column(indices[group.line], cells.parse_line)
                if group.line in indices
                else sheet.parse_numbers(None)
            )
            columns[group.line] = lines
            has_odds = np.any(
                [~np.isnan(columns[field]) for field in group.prices if field in columns], axis=0
            )
            category = f"prices not used, for want of a {group.line} that is a multiple of 0.25"
            options.notes.add_rows(category, sheet.name, sheet.rows[~is_valid_line(lines) & has_odds])
    return columns


def _read_market_odds(
    sheet: Sheet, indices: dict[str, int], group: OddsColumns, sport: Sport, options: Options
) -> dict[str, FloatArray | BoolArray]:
    fields = [field for field in group.prices if field in indices]
    parsed = parse_odds_columns(sheet, [indices[field] for field in fields], strict=options.single_prices)
    odds = np.full((len(group.prices), len(sheet)), np.nan)
    odds[[group.prices.index(field) for field in fields]] = parsed
    # In a two-way market, infinite draw odds add nothing to the booksum during validation.
    is_two_way = np.zeros(len(sheet), bool)
    if group.market == "result" and sport.draws is not Draws.PRICED:
        is_two_way = ~(odds[1] > 0) & ~np.isnan(odds[[0, 2]]).all(axis=0)
        odds[1, is_two_way] = np.inf
    # A consensus needs every selection, but a bookmaker may offer only one.
    is_partial = np.isnan(odds).any(axis=0) & (options.single_prices or group.bookmaker != AVERAGE)

    columns: dict[str, FloatArray | BoolArray] = {}
    if options.single_prices and sport.regulation_time and group == RESULT_ODDS and "odds_draw" in indices:
        # Beside a draw column, odds are for regulation time unless they form a complete moneyline.
        is_partial |= is_two_way & ((1 / odds.clip(1)).sum(axis=0) < 1)
        columns["three_way"] = is_partial
    booksum_range = BEST_ODDS_BOOKSUM_RANGE if group.bookmaker == "best" else BOOKSUM_RANGE
    validated = drop_invalid_odds(np.where(is_partial, np.nan, odds), booksum_range, sheet, options.notes)
    odds = np.where(is_partial & (odds > 1), odds, validated)
    odds[1, is_two_way] = np.nan
    return columns | dict(zip(group.prices, odds, strict=True))
