"""Columns of odds: detection of their format, and validation by booksum (the sum of inverse odds)."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from leagues import odds
from leagues.arrays import FloatArray
from leagues.io import cells
from leagues.io.sheet import Sheet
from leagues.read_log import ReadLog

BOOKSUM_RANGE = (0.9, 1.4)
"""The valid booksums of any market. The best odds of several bookmakers can sum to less than 1."""
SINGLE_BOOKMAKER_BOOKSUM_RANGE = (0.97, 1.4)
"""The valid booksums of a single bookmaker's market."""
INVALID_ODDS_CATEGORY = "partial or impossible prices dropped"


def parse_odds_columns(
    sheet: Sheet, column_indices: Sequence[int], *, strict: bool = False
) -> list[FloatArray]:
    """Parse columns that share one odds format (decimal, fractional or American), inferred from a sample.

    Returns:
        Decimal odds per column, with NaN for an empty cell and 0 for an invalid one.

    Raises:
        DataError: Most cells of a column are invalid or, if `strict`, any cell is.
    """
    sample = []
    for index in column_indices:
        texts = sheet.sample(index, 100) or sheet.sample(index, len(sheet) + 1)
        sample += [text.lower() for text in texts if cells.parse_number_or_nan(text) != 0]
    odds_format = _infer_odds_format(sample)
    return [_parse_odds_column(sheet, index, odds_format, strict) for index in column_indices]


def _infer_odds_format(sample: list[str]) -> str:
    american_count = sum(abs(_parse_grouped_number(text)) >= 100 for text in sample)
    min_american_fraction = 0.5 if any(text[0] in "+-−" for text in sample) else 0.9
    if american_count > 0 and american_count >= min_american_fraction * len(sample):
        return "american"
    fractional_count = sum(bool(re.search(r"\d ?/ ?\d", text)) or text in odds.EVENS for text in sample)
    decimal_count = sum(bool(re.fullmatch(r"\d+[.,]\d+", text)) for text in sample)
    return "fractional" if fractional_count > decimal_count else "decimal"


def _parse_grouped_number(text: str) -> float:
    """Parse a number, or return NaN. In signed American odds such as +1,200 the comma groups thousands."""
    is_grouped = re.fullmatch(r" *[-+−]\d{1,3}(,\d{3})+ *", text)
    return cells.parse_number_or_nan(text.replace(",", "") if is_grouped else text)


def _parse_odds_column(sheet: Sheet, index: int, odds_format: str, strict: bool) -> FloatArray:
    if odds_format == "decimal" and sheet.columns[index].dtype.kind in "iuf":
        prices = sheet.parse_numbers(index)
        if not (prices <= 1).any():
            return prices

    def parse_cell(text: str) -> float:
        value = _parse_grouped_number(text)
        if value == 0 or cells.is_empty(text):
            return value  # Exports write 0 for missing odds, which `drop_invalid_odds` reports.
        return odds.parse_price(
            text if math.isnan(value) or odds_format == "fractional" else value, odds_format
        )

    prices = sheet.parse_column(index, lambda text: cells.parse_or_default(parse_cell, text, -1.0))
    max_invalid_count = 0 if strict else max(1, (prices > 0).sum())
    if (prices < 0).sum() > max_invalid_count:
        sheet.parse_column(index, parse_cell)  # This raises the error of the first invalid cell.
    return prices.clip(min=0)


def convert_american_odds(american_odds: FloatArray) -> FloatArray:
    """Convert `american_odds` to decimal odds. Values between -100 and 100 are invalid, and become 0."""
    prices = np.where(np.isnan(american_odds), np.nan, 0.0)
    is_valid = abs(american_odds) >= 100
    prices[is_valid] = odds.to_decimal(american_odds[is_valid], "american")
    return prices


def drop_invalid_odds(
    prices: ArrayLike, booksum_range: tuple[float, float], sheet: Sheet, log: ReadLog
) -> FloatArray:
    """Return a copy of one market's odds, with NaN for every match whose odds are partial or impossible.

    Args:
        prices: Decimal odds of shape (selections, matches).
        booksum_range: Inclusive bounds on a match's sum of inverse odds.
        sheet: The source of the odds, with one row per match.
        log: Receives the row numbers of the dropped odds.
    """
    market_odds = np.array(prices, dtype=float)
    with np.errstate(divide="ignore", over="ignore"):
        booksums = (1 / market_odds).sum(axis=0)
    is_valid = (market_odds > 1).all(axis=0) & (booksums >= booksum_range[0]) & (booksums <= booksum_range[1])
    if not is_valid.all():
        log.add_rows(
            INVALID_ODDS_CATEGORY, sheet.name, sheet.rows[~is_valid & ~np.isnan(market_odds).all(axis=0)]
        )
        market_odds[:, ~is_valid] = np.nan
    return market_odds
