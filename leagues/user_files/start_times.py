"""The start of each match: from its date, or else synthesised from its round or its row number."""

import re

import numpy as np
import pandas as pd

from leagues.arrays import DayArray, FloatArray
from leagues.errors import DataError
from leagues.io import cells
from leagues.io.dates import is_date, read_start_times, read_unix_times
from leagues.io.sheet import Options
from leagues.schema.columns import SIDES
from leagues.timezones import SECONDS_PER_DAY, to_unix_time
from leagues.user_files.headers import Layout, format_missing_column_error, suggest_column

_MAX_UNDATED_ROWS = 2_000_000
_MAX_ROUND = 50
"""With a week for each round, a season must fit into a year."""


def read_date_columns(layout: Layout, options: Options) -> dict[str, DayArray | FloatArray]:
    """Return `date`, `time` (seconds since midnight) and, if any zone is known, `start_utc` (Unix time)."""
    sheet, indices = layout.sheet, layout.indices
    if "date" not in indices:
        return {"date": _create_synthetic_dates(layout, options), "time": np.full(len(sheet), np.nan)}
    starts = read_start_times(sheet, indices["date"], indices.get("time"), options.date_order)
    columns: dict[str, DayArray | FloatArray] = {"date": starts.days, "time": starts.seconds}
    unix_times = starts.unix_times
    if "start_utc" in indices:
        stated = read_unix_times(sheet, indices["start_utc"], options.date_order)
        sheet.check_rows(
            abs(stated - to_unix_time(starts.days) - SECONDS_PER_DAY / 2) > 1.5 * SECONDS_PER_DAY,
            f"{layout.get_header('start_utc')!r} is not on the match's date: correct it, or empty the cell",
        )
        columns["start_utc"] = np.where(np.isnan(stated), unix_times, stated)
    elif not np.isnan(unix_times).all():
        columns["start_utc"] = unix_times
    return columns


def _create_synthetic_dates(layout: Layout, options: Options) -> DayArray:
    """Return a week per round or a day per row, or raise DataError if the order of play is unknown."""
    sheet = layout.sheet
    if "date" in options.columns or len(sheet) > _MAX_UNDATED_ROWS:
        raise DataError(format_missing_column_error(sheet, "date", options))
    for index, header in enumerate(sheet.header):
        texts = sheet.sample(index)
        contains_dates = texts and all(map(is_date, texts)) and not sheet.is_blank(index).any()
        if contains_dates and not re.search("birth|dob", sheet.keys[index]):
            raise DataError(
                f"{sheet.name}: the column 'date' is missing. If {header!r} holds the match dates, add ",
                suggest_column("date", header),
                ".",
            )
    if "round" in layout.indices and not layout.is_winner_first:
        options.notes.add_rows("undated matches given a week for each round", sheet.name, sheet.rows)
        return _convert_rounds_to_dates(layout)
    if not layout.is_winner_first and not _is_plausibly_chronological(layout):
        hint = " If there are no dates, add a column 'round' that numbers the rounds."
        raise DataError(format_missing_column_error(sheet, "date", options), hint)
    options.notes.add_rows("undated results given a day each, in file order", sheet.name, sheet.rows)
    return np.arange(len(sheet)).astype("datetime64[D]")


def _is_plausibly_chronological(layout: Layout) -> bool:
    """Return whether the rows of an undated sheet could be results in the order of play."""
    sheet, indices = layout.sheet, layout.indices
    if layout.is_team_log or not indices.keys() & {"home_score", "score", "result", "winner"}:
        return False
    if any(re.search("date|time$|^day$", key) for key in sheet.keys):  # The user should map that column.
        return False
    if "season" in indices and (np.diff(sheet.parse_column(indices["season"], cells.parse_season)) < 0).any():
        return False
    # In a file that is sorted by team, most rows repeat the team of the row above.
    repeat_count = max((np.diff(sheet.factorize(indices[side])[0]) == 0).sum() for side in SIDES)
    return bool(repeat_count <= max(5, 0.6 * len(sheet)))


def _convert_rounds_to_dates(layout: Layout) -> DayArray:
    """Return 1 January of each row's season (1970 without one), plus a week per round."""
    sheet, indices = layout.sheet, layout.indices
    rounds = sheet.parse_column(indices["round"], _parse_round_number)
    years = np.full(len(sheet), 1970.0)
    if "season" in indices:
        years = sheet.parse_column(indices["season"], cells.parse_season)
        sheet.check_rows(
            ~((years > 1700) & (years < 2200)) | (rounds > _MAX_ROUND),
            f"without dates, a season must be a year of up to {_MAX_ROUND} rounds",
        )
    keys = pd.DataFrame({"home": sheet.factorize(indices["home"])[0], "round": rounds, "year": years})
    if (is_repeated := keys.duplicated()).sum() > len(sheet) / 5:
        sheet.reject_rows(is_repeated, "the rounds begin again: add a column of dates, or of seasons")
    first_days = (years.astype(int) - 1970).astype("datetime64[Y]").astype("datetime64[D]")
    return first_days + (7 * rounds).astype("timedelta64[D]")


def _parse_round_number(text: str) -> float:
    match = re.fullmatch(r"(?:round|week|matchweek|matchday|gw)? ?(\d{1,4})(?:\.0)?", text.strip().lower())
    if not match:
        raise ValueError(f"{text.strip()!r} is not the number of a round, and there is no column of dates")
    return float(match[1])
