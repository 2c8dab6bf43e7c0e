"""A table of NBA results with moneylines, spreads and totals. Its spreads and totals have no odds."""

import numpy as np
import pandas as pd

from leagues.io import cells
from leagues.io.sheet import Batch, Options, Sheet, to_categorical
from leagues.providers.nba_logs import is_in_bubble
from leagues.providers.provider import Provider
from leagues.providers.readers import (
    convert_market,
    drop_filler_rows,
    has_columns,
    read_days,
    read_optional_numbers,
)
from leagues.schema.columns import SIDES
from leagues.sports import NBA
from leagues.text import normalize_key

_LINE_SIGNS = {"home": -1.0, "away": 1.0}
"""By the favoured side. The line is added to the home score."""


def _read_sheet(sheet: Sheet, options: Options) -> Batch:
    drop_filler_rows(sheet, "date", SIDES, options)
    days = read_days(sheet, "date", options, default_order="mdy")
    columns = {"date": days, "league": NBA.name, "neutral": is_in_bubble(days)}
    if sheet.has("season"):  # It is named by its ending year.
        columns["season"] = sheet.parse_column("season", cells.parse_season) - 1
    if sheet.has("regular"):  # Play-in games and the cup's final count in no table either.
        columns["playoff"] = ~sheet.parse_column("regular", cells.parse_boolean, bool)
        is_cup_final = columns["playoff"] & (pd.DatetimeIndex(days).month == 12)
        columns["neutral"] |= is_cup_final
    if sheet.has("othome", "otaway"):
        overtime_points = sheet.parse_numbers("othome") + sheet.parse_numbers("otaway")
        columns["decided_in"] = to_categorical((overtime_points > 0).astype(int), ["regulation", "overtime"])

    scores = np.array([sheet.parse_numbers(f"score{side}") for side in SIDES])
    is_tie = scores[0] == scores[1]
    options.notes.add_rows("results without a winner left empty", sheet.name, sheet.rows[is_tie])
    scores[:, is_tie] = np.nan
    for side, side_scores in zip(SIDES, scores, strict=True):
        columns[side] = sheet.parse_labels(side, cells.parse_team_name)
        columns[f"{side}_score"] = side_scores
    moneylines = [read_optional_numbers(sheet, f"moneyline{side}") for side in SIDES]
    columns |= convert_market(("odds_home", "odds_away"), moneylines, sheet, options)

    sign = sheet.parse_column("whosfavored", lambda side: _LINE_SIGNS.get(normalize_key(side), np.nan))
    spread = abs(sheet.parse_numbers("spread", lenient=True))
    columns["handicap_line"] = np.where(spread == 0, 0.0, sign * spread)
    columns["total_line"] = read_optional_numbers(sheet, "total")
    return Batch(sheet.name, sheet.rows, NBA, columns)


PROVIDER = Provider(
    name="nba-odds",
    credit="Kaggle",
    takes=Sheet,
    recognises=has_columns(
        "date", "home", "away", "scorehome", "scoreaway", "whosfavored", "spread", "idspread"
    ),
    read=_read_sheet,
)
