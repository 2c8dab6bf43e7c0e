"""The odds in Football-Data's files, where each bookmaker's columns begin with its code."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, DayArray, FloatArray
from leagues.io.prices import SINGLE_BOOKMAKER_BOOKSUM_RANGE, drop_invalid_odds
from leagues.io.sheet import Sheet, to_categorical
from leagues.read_log import ReadLog
from leagues.schema.prices import (
    AVERAGE,
    CLOSING_SOURCES,
    SELECTIONS,
    OddsColumns,
    list_standard_odds_columns,
)
from leagues.user_files.odds_parsing import BEST_ODDS_BOOKSUM_RANGE

# Each list is in order of preference. The market's average comes before Pinnacle.
_OTHER_CODES = ("BW", "WH", "IW", "LB", "GB", "SB", "VC", "SJ", "SY", "SO", "BS")
_EARLY_CODES = {
    AVERAGE: ("Avg", "BbAv", "PS", "P", "B365", *_OTHER_CODES),
    "b365": ("B365",),
    "pinnacle": ("PS", "P"),
    "best": ("Max", "BbMx"),
}
_CLOSING_CODES = {AVERAGE: CLOSING_SOURCES, "b365": ("B365C",), "pinnacle": ("PSC",), "best": ("MaxC",)}
_SELECTION_SUFFIXES = {"result": ("h", "d", "a"), "total": ("over25", "under25"), "handicap": ("ahh", "aha")}
_TOTAL_LINE = 2.5
_PINNACLE_CODES = ("PS", "P", "PSC")
_PINNACLE_STALE_FROM = np.datetime64("2025-07-01")
"""From this date the files' Pinnacle odds lag behind the market, and were not on offer."""
_MAX_BEST_TO_AVERAGE_RATIO = 1.08
"""Best handicap odds above this multiple of the average are taken to be for another line.

A quarter of a goal is worth an eighth of the odds, and true best odds are about 3% above the average.
"""


class _Quote(NamedTuple):
    prices: FloatArray
    """Decimal odds, with shape (selections, matches)."""
    line: FloatArray


def read_odds(sheet: Sheet, days: DayArray, notes: ReadLog) -> dict[str, FloatArray | pd.Categorical]:
    """Return the odds columns of the matches in `sheet`, played on `days`. Repairs go to `notes`."""
    reader = _OddsReader(sheet, days, notes)
    columns: dict[str, FloatArray | pd.Categorical] = {}
    for target in list_standard_odds_columns():
        codes = _EARLY_CODES[target.bookmaker] if target.early else _CLOSING_CODES[target.bookmaker]
        if target.source:
            codes += _EARLY_CODES[AVERAGE]
        columns |= reader.select_first_valid(target, codes)
    return columns


class _OddsReader:
    """Parses each bookmaker's market of a sheet at most once."""

    def __init__(self, sheet: Sheet, days: DayArray, notes: ReadLog) -> None:
        self.sheet = sheet
        self.pinnacle_is_stale = days >= _PINNACLE_STALE_FROM
        self.notes = notes
        self.get_quote = cache(self._parse_quote)

    def select_first_valid(
        self, target: OddsColumns, codes: tuple[str, ...]
    ) -> dict[str, FloatArray | pd.Categorical]:
        """Return the columns of `target`. Each match takes the first of the `codes` with valid odds."""
        if target.prefix and not any(self.get_quote(target.market, code) for code in codes):
            return {}
        prices = np.full((len(SELECTIONS[target.market]), len(self.sheet)), np.nan)
        line = np.full(len(self.sheet), np.nan)
        source_index = np.full(len(self.sheet), -1)
        for code_index, code in enumerate(codes):
            if quote := self.get_quote(target.market, code):
                row_mask = (source_index < 0) & ~np.isnan(quote.prices[0])
                if code in _PINNACLE_CODES and target.bookmaker == AVERAGE:
                    row_mask &= ~self.pinnacle_is_stale
                np.copyto(prices, quote.prices, where=row_mask)
                np.copyto(line, quote.line, where=row_mask)
                source_index[row_mask] = code_index
                if (source_index >= 0).all():
                    break
        if target.prefix and (source_index < 0).all():
            return {}
        columns: dict[str, FloatArray | pd.Categorical] = dict(zip(target.prices, prices, strict=True))
        if target.line:
            columns[target.line] = line
        if target.source:
            columns[target.source] = to_categorical(source_index, codes)
        if target.stale and self.pinnacle_is_stale.any():
            columns[target.stale] = np.where(self.pinnacle_is_stale, 1, np.nan)
        return columns

    def _parse_quote(self, market: str, code: str) -> _Quote | None:
        """Return the valid odds of the bookmaker `code` in `market`, or None without such columns."""
        sheet = self.sheet
        stem = "pc" if code == "PSC" and market != "result" else code.lower()
        keys = [stem + suffix for suffix in _SELECTION_SUFFIXES[market]]
        if not sheet.has(*keys):
            return None
        is_best = code.startswith(("Max", "BbMx"))
        prices = np.array([sheet.parse_numbers(key, lenient=True) for key in keys])
        prices = drop_invalid_odds(
            prices, BEST_ODDS_BOOKSUM_RANGE if is_best else SINGLE_BOOKMAKER_BOOKSUM_RANGE, sheet, self.notes
        )

        def drop_rows(rows: BoolArray, category: str) -> None:
            self.notes.add_rows(category, sheet.name, sheet.rows[rows & ~np.isnan(prices[0])])
            prices[:, rows] = np.nan

        if market != "handicap":
            return _Quote(prices, np.full(len(sheet), _TOTAL_LINE))
        line = sheet.parse_numbers(self._find_line_column(code), lenient=True)
        drop_rows(np.isnan(line), "handicap prices without a line dropped")
        if is_best and (average := self.get_quote(market, code.replace("Max", "Avg").replace("Mx", "Av"))):
            is_other_line = np.logical_or(*(prices > _MAX_BEST_TO_AVERAGE_RATIO * average.prices))
            drop_rows(is_other_line, "best handicap prices of another line dropped")
        return _Quote(prices, line)

    def _find_line_column(self, code: str) -> int | None:
        if code.endswith("C"):
            return self.sheet.find_column("ahch")
        if code.startswith("Bb"):
            return self.sheet.find_column("bbahh")
        return self.sheet.find_column(f"{code.lower()}ah", "ahh")
