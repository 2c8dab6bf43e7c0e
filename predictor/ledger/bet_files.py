"""Reading a file of placed bets."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leagues.arrays import StringArray
from leagues.diagnostics import Argument
from leagues.errors import DataError, UserError
from leagues.io import cells
from leagues.io.dates import read_dates
from leagues.io.files import open_sheets
from leagues.io.sheet import Sheet
from leagues.loaders.files import Source
from leagues.read_log import logger
from leagues.text import normalize_key, normalize_text
from predictor.ledger.bet_columns import BetColumns, ColumnMapper, format_ignore_hint
from predictor.ledger.slips import BetSlip, parse_amount, parse_line, parse_market, parse_slip
from predictor.ledger.stated_results import StatedResult, parse_result
from predictor.ledger.unsupported_terms import SINGLE_BET, check_supported_terms

_AMBIGUOUS_LINE_KEYS = ("point", "points", "pts")
"""Tipsters use these headers for the units staked or won, and odds feeds for the line."""
_MAX_FRACTION_RATE = 0.1
"""A larger commission without a percent sign could be a percentage or an amount."""
_TEXT_FIELDS = ("home", "away", "match", "selection", "odds", "bookmaker", "reference")


def read_bet_file(
    source: Source, columns: Mapping[str, str] | None = None, date_order: str | None = None
) -> list[BetSlip]:
    """Return the bets in a file or table, and log how its columns were read.

    Args:
        source: The file or table.
        columns: Maps a field to a header, and "ignore" to comma-separated headers.
        date_order: "dmy" or "mdy".

    Raises:
        UserError: A required column is missing, or a row is invalid or has terms that cannot be settled.
    """
    mapper = ColumnMapper(columns or {})
    if isinstance(source, pd.DataFrame):
        sheets = [Sheet.from_frame("DataFrame", source)]
    else:
        sheets = open_sheets(Path(source), mapper.known_keys)
    slips = []
    for sheet in list(filter(mapper.has_stake_column, sheets)) or sheets[:1]:
        bet_columns = mapper.map_columns(sheet)
        logger.warning("Read %s as bets: %s.", sheet.name, bet_columns.describe(sheet))
        _drop_non_bet_rows(sheet, bet_columns)
        check_supported_terms(sheet, bet_columns)
        slips += _read_slips(sheet, bet_columns, date_order)
    return slips


def _drop_non_bet_rows(sheet: Sheet, columns: BetColumns) -> None:
    """Drop blank rows, captions, totals and repeated headers, and reject rows longer than the header."""
    (selection_index,) = columns.by_field["selection"]
    selections = sheet.parse_column(selection_index, normalize_text, object)
    sheet.filter_rows(sheet.find_nonempty_rows() & (selections != sheet.header[selection_index]))
    if "home" in columns.by_field:
        has_teams = ~sheet.is_blank(columns.by_field["away"][0])
    else:
        has_teams = sheet.parse_column(
            columns.by_field["match"][0], lambda x: len(_split_match(x)) == 3, bool
        )
    is_caption = sheet.is_blank(selection_index) & ~has_teams
    if is_caption.any():
        rows = ", ".join(map(str, sheet.rows[is_caption][:10]))
        logger.warning("%s: rows that hold no bet are skipped: %s.", sheet.name, rows)
    sheet.filter_rows(~is_caption)
    column_count = 1 + max(index for index, header in enumerate(sheet.header) if header)
    for index in range(column_count, len(sheet.columns)):
        sheet.check_rows(
            ~sheet.is_blank(index), "there are more cells than headers: quote any text that has a separator"
        )


def _read_slips(sheet: Sheet, columns: BetColumns, date_order: str | None) -> list[BetSlip]:
    by_field = columns.by_field
    texts = {
        x: sheet.parse_column(by_field[x][0], normalize_text, object) for x in _TEXT_FIELDS if x in by_field
    }
    texts["stake"] = _read_amount_texts(sheet, by_field["stake"][0])
    texts["market"] = _merge_columns(sheet, by_field.get("market", []), _parse_market_cell)
    texts["line"] = _merge_columns(sheet, by_field.get("line", []), parse_line)
    for field in by_field.keys() & {"date", "placed_on"}:
        texts[field] = _read_date_texts(sheet, by_field[field][0], date_order)
    rates = _read_commission_rates(sheet, columns)
    stated_results = _read_stated_results(sheet, columns)
    slips = []
    for index, row in enumerate(sheet.rows):
        error_prefix = f"{sheet.name}, row {row}: "
        values = {field: column[index] for field, column in texts.items()}
        stated = stated_results[index]
        if "home" not in by_field:
            values["home"], values["away"], is_away_first = _parse_match(values["match"], error_prefix)
            if is_away_first:
                stated = stated._replace(home_score=stated.away_score, away_score=stated.home_score)
        slips.append(replace(parse_slip(values, error_prefix), commission=rates[index], stated=stated))
    _check_team_totals(sheet, columns, slips)
    if "line" not in columns.explicit_fields:
        _check_ambiguous_lines(sheet, by_field.get("line", []), slips, texts["market"])
    return slips


def _parse_column(sheet: Sheet, index: int, parser: Callable[[str], Any]) -> list[Any]:
    """Parse the optional column at `index`. An empty cell gives None, and an error says how to ignore it."""

    def parse_cell(text: str) -> Any:
        try:
            return None if cells.is_empty(text) else parser(normalize_text(text))
        except ValueError as error:
            raise UserError(error, ". Correct it, or ", format_ignore_hint(sheet.header[index])) from None

    codes, values = sheet.parse(index, parse_cell)
    return [values[code] for code in codes]


def _merge_columns(sheet: Sheet, indices: list[int], parser: Callable[[str], object]) -> StringArray:
    """Return each row's text from the columns at `indices`, whose parsed values must agree."""
    texts = np.full(len(sheet), "", dtype=object)
    for index in indices:
        values = _parse_column(sheet, index, parser)
        for row_index, text in enumerate(sheet.parse_column(index, normalize_text, object)):
            if values[row_index] is None:
                continue
            if texts[row_index] and parser(texts[row_index]) != values[row_index]:
                header = sheet.header[index]
                cause = f"{text!r} in column {header!r} contradicts {texts[row_index]!r}. Correct it, or "
                sheet.reject_rows(np.arange(len(sheet)) == row_index, cause, format_ignore_hint(header))
            texts[row_index] = text
    return texts


def _parse_market_cell(text: str) -> object:
    return None if SINGLE_BET.fullmatch(normalize_key(text)) else parse_market(text)


def _check_ambiguous_lines(
    sheet: Sheet, indices: list[int], slips: list[BetSlip], markets: StringArray
) -> None:
    """Reject a value under an ambiguous header that alone would make a bet a handicap."""
    is_inferred = np.array([slip.market == "handicap" for slip in slips], dtype=bool) & (markets == "")
    for index in indices:
        if sheet.keys[index] in _AMBIGUOUS_LINE_KEYS:
            header = sheet.header[index]
            sheet.check_rows(
                is_inferred & ~sheet.is_missing(index),
                f"the column {header!r} could be a handicap or a number of units. Add ",
                Argument("columns", {"line": header}),
                " if it is a handicap, or ",
                format_ignore_hint(header),
            )


def _check_team_totals(sheet: Sheet, columns: BetColumns, slips: list[BetSlip]) -> None:
    """Reject a total with a value in a column named Team, which may limit it to that team's score."""
    is_total = np.array([slip.market == "total" for slip in slips], dtype=bool)
    for index in columns.unread:
        if sheet.keys[index] == "team":
            hint = format_ignore_hint(sheet.header[index])
            sheet.check_rows(
                is_total & ~sheet.is_missing(index),
                "a team's total cannot be settled. Remove the row, or ",
                hint,
            )


def _read_date_texts(sheet: Sheet, index: int, date_order: str | None) -> StringArray:
    texts = np.full(len(sheet), "", dtype=object)
    has_date = ~sheet.parse_column(index, cells.is_empty, bool)
    if has_date.any():
        texts[has_date] = read_dates(sheet.select_rows(has_date), index, date_order)[0].astype(str)
    return texts


def _read_amount_texts(sheet: Sheet, index: int) -> StringArray:
    """Format floats with 8 decimals, so that 1.125 is not taken for digits with a thousands separator."""
    if sheet.columns[index].dtype.kind == "f":
        return np.array([f"{amount:.8f}" for amount in sheet.parse_numbers(index)], dtype=object)
    return sheet.parse_column(index, normalize_text, object)


def _read_commission_rates(sheet: Sheet, columns: BetColumns) -> list[float | None]:
    if "commission" not in columns.by_field:
        return [None] * len(sheet)
    (index,) = columns.by_field["commission"]
    has_percent_header = bool(re.search("%|pct|percent", sheet.header[index].lower()))
    return _parse_column(sheet, index, partial(_parse_commission, has_percent_header=has_percent_header))


def _parse_commission(text: str, has_percent_header: bool) -> float:
    rate = cells.parse_number_or_nan(text.removesuffix("%"))
    if text.endswith("%") or (has_percent_header and rate > _MAX_FRACTION_RATE):
        if 0 <= rate < 100:
            return rate / 100
    elif 0 <= rate <= _MAX_FRACTION_RATE:
        return rate
    raise ValueError(f"the commission {text!r} is not a rate on winnings, such as 2% or 0.02")


def _read_stated_results(sheet: Sheet, columns: BetColumns) -> list[StatedResult]:
    rows: list[dict[str, Any]] = [{} for _ in sheet.rows]
    for index in [*columns.by_field.get("result", []), *columns.by_field.get("score", [])]:
        for row_index, fields in enumerate(_parse_column(sheet, index, parse_result)):
            for name, value in (fields or {}).items():
                if rows[row_index].setdefault(name, value) != value:
                    cause = f"the column {sheet.header[index]!r} contradicts another result. Correct it"
                    sheet.reject_rows(np.arange(len(sheet)) == row_index, cause)
    for field in columns.by_field.keys() & {"profit", "payout"}:
        (index,) = columns.by_field[field]
        amounts = Sheet(sheet.name, [sheet.header[index]], [_read_amount_texts(sheet, index)], sheet.rows)
        for row, amount in zip(rows, _parse_column(amounts, 0, _parse_signed_amount), strict=True):
            if amount or row:  # Spreadsheet formulas give 0 while a bet is open.
                row[field] = amount
    return [StatedResult(**row) for row in rows]


def _parse_signed_amount(text: str) -> float:
    amount = parse_amount(re.sub(r"[-−+()]", "", text).strip(), "amount")
    if np.isnan(amount):
        raise ValueError(f"{text!r} is not an amount")
    return -amount if re.search(r"[-−(]", text) else amount


def _split_match(match: str) -> list[str]:
    return re.split(r"(?i) (vs?\.?|versus|[-–—]|@|at) ", normalize_text(match))


def _parse_match(match: str, error_prefix: str) -> tuple[str, str, bool]:
    """Return the home team, the away team, and whether `match` names the away team first."""
    parts = _split_match(match)
    if len(parts) != 3:
        raise DataError(f"{error_prefix}the match {match!r} is not written as HOME v AWAY, or AWAY @ HOME.")
    first, separator, second = parts
    return (second, first, True) if separator.lower() in ("@", "at") else (first, second, False)
