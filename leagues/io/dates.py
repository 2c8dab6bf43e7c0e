"""Parsing of dates. This module finds the order of day and month, one per column, and pandas parses."""

import datetime as dt
import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from leagues.arrays import BoolArray, DayArray, FloatArray, IntArray
from leagues.diagnostics import Argument
from leagues.errors import UserError
from leagues.io import cells
from leagues.io.sheet import Sheet
from leagues.text import normalize_text
from leagues.timezones import SECONDS_PER_DAY, to_unix_time

DATE_ORDERS = ("dmy", "mdy")
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTH_BY_PREFIX = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for length in range(3, len(name) + 1)
}
_WEEKDAYS = "mon|tue|wed|thu|fri|sat|sun"
_DECORATION = re.compile(rf"^({_WEEKDAYS})[a-z]*\.?,? | ?\(({_WEEKDAYS}|w?\d\d?)\)|(?<=\d)(st|nd|rd|th)")
"""A leading weekday, a weekday or week number in brackets, or an ordinal suffix."""
_TIME_SEPARATOR = re.compile(r"(?<=\d)(?:t|,? (?:at |- )?)(?=\d\d?(?:[:.h]\d\d(?!\d)| ?[ap]\.?m?\b)|\D+$)")
_FIELD = re.compile(r"\d+|[^-/., \d]+")
_AMBIGUOUS_START = re.compile(r"\d\d?[-/, ]+\d")
"""Two numbers that may be day and month in either order. With dots, the day always comes first."""
_EXCEL_UNIX_EPOCH = 25_569
"""The spreadsheet serial number of 1970-01-01."""
_MIN_BULK_ROWS = 10_000
_NO_TIME = (math.nan, math.nan)


class _DateFields(NamedTuple):
    """The fields of one cell. If `is_ambiguous`, they were read day first, and may need to be swapped."""

    year: int
    month: int
    day: int
    seconds: float
    utc_offset: float
    is_ambiguous: bool = False


class StartTimes(NamedTuple):
    """Local dates and times, as a file writes them.

    Attributes:
        days: The calendar dates.
        seconds: Seconds since midnight, or NaN where no time is given.
        utc_offsets: Seconds ahead of UTC, or NaN where the time zone is unknown.
    """

    days: DayArray
    seconds: FloatArray
    utc_offsets: FloatArray

    @property
    def unix_times(self) -> FloatArray:
        """The Unix times, with NaN where the time or the time zone is unknown."""
        return to_unix_time(self.days) + self.seconds - self.utc_offsets


def read_dates(
    sheet: Sheet, index: int, date_order: str | None, default_order: str | None = None
) -> tuple[DayArray, FloatArray]:
    """Parse a column of dates.

    Args:
        sheet: The table.
        index: The column's index.
        date_order: The user's choice of "dmy" or "mdy", or None to infer it from the column.
        default_order: The provider's default order, for a column that fits both.

    Returns:
        The dates, and the seconds since midnight (NaN where no time is given).

    Raises:
        DataError: A date is missing, invalid or ambiguous.
    """
    days, seconds, _ = _parse_date_column(sheet, index, date_order, default_order)
    return days, seconds if np.nansum(seconds) else seconds * np.nan


def read_start_times(
    sheet: Sheet, date_index: int, time_index: int | None, date_order: str | None
) -> StartTimes:
    """Parse a column of dates and an optional column of times. A date's own zoned time takes precedence."""
    days, seconds, offsets = _parse_date_column(sheet, date_index, date_order)
    # Programs write a plain date as its midnight, even in UTC. One or two matches may really start then.
    if not np.nansum(seconds) and (np.isnan(offsets).all() or len(np.unique(days)) > 2):
        seconds = seconds * np.nan
    if time_index is None:
        return StartTimes(days, seconds, offsets)
    times = sheet.parse_column(time_index, cells.parse_time)
    time_offsets = _apply_header_zone(
        sheet, time_index, sheet.parse_column(time_index, cells.parse_utc_offset)
    )
    if np.isnan(seconds).all():  # The header "Date (UTC)" also applies to the column of times.
        time_offsets = _apply_header_zone(sheet, date_index, time_offsets)
    is_complete = ~np.isnan(seconds + offsets) & ((seconds > 0) | np.isnan(times))
    return StartTimes(
        days, np.where(is_complete, seconds, times), np.where(is_complete, offsets, time_offsets)
    )


def read_unix_times(sheet: Sheet, index: int, date_order: str | None) -> FloatArray:
    """Parse a column of timestamps, in UTC unless they state an offset. Empty cells give NaN."""
    is_present = ~sheet.parse_column(index, cells.is_empty, bool)
    starts = _parse_date_column(sheet.select_rows(is_present), index, date_order)
    unix_times = np.full(len(sheet), np.nan)
    unix_times[is_present] = starts._replace(utc_offsets=np.nan_to_num(starts.utc_offsets)).unix_times
    return unix_times


def parse_day(value: object, description: str = "date") -> pd.Timestamp:
    """Return the midnight of one date, or of "today".

    Raises:
        UserError: `value` is invalid, or its order of day and month is ambiguous. The message calls it
            `description`.
    """
    if str(value).lower() == "today":
        return pd.Timestamp(dt.date.today())
    with suppress(ValueError, OverflowError):
        fields = _split_date(str(value))
        if not _depends_on_order(fields):
            return pd.Timestamp(fields.year, fields.month, fields.day)
    raise UserError(f"Cannot read the {description} {str(value)!r}. Write it as YYYY-MM-DD.")


def is_date(text: str) -> bool:
    """Return whether `text` is a written date. Serial numbers and Unix times do not count."""
    try:
        fields = _split_date(text)
    except (ValueError, OverflowError):
        return False
    is_serial = text.replace(".", "", 1).isdigit() and len(text) != 8
    return not is_serial and 1700 < fields.year < 2200 and min(fields.month, fields.day) <= 12


def _apply_header_zone(sheet: Sheet, index: int, utc_offsets: FloatArray) -> FloatArray:
    """Fill unknown `utc_offsets` with 0 if the column's header names UTC, as `utcDate` does."""
    return np.nan_to_num(utc_offsets) if re.search("^utc|utc$|gmt$", sheet.keys[index]) else utc_offsets


def _parse_date_column(
    sheet: Sheet, index: int, date_order: str | None, default_order: str | None = None
) -> StartTimes:
    column = sheet.columns[index]
    # In a long log nearly every timestamp is distinct, so splitting them one by one would be slow.
    if len(sheet) > _MIN_BULK_ROWS and re.match(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d", str(column[0])):
        with suppress(ValueError, TypeError):
            column = pd.to_datetime(column, format="ISO8601")
    if column.dtype.kind == "M":
        starts = _convert_timestamps(sheet, pd.DatetimeIndex(column))
    else:
        starts = _parse_date_texts(sheet, index, date_order, default_order)
    return starts._replace(utc_offsets=_apply_header_zone(sheet, index, starts.utc_offsets))


def _convert_timestamps(sheet: Sheet, timestamps: pd.DatetimeIndex) -> StartTimes:
    sheet.check_rows(timestamps.isna(), "the date is missing")
    local_times = timestamps.tz_localize(None).to_numpy().astype("datetime64[s]")
    days = local_times.astype("datetime64[D]")
    if (is_invalid := _is_invalid_day(days)).any():
        sheet.reject_rows(is_invalid, f"the date {days[is_invalid.argmax()]} is out of range")
    utc_offsets = np.full(len(days), np.nan)
    if timestamps.tz is not None:
        utc_offsets = (to_unix_time(local_times) - to_unix_time(timestamps.tz_convert(None))).astype(float)
    return StartTimes(days, (local_times - days).astype(float), utc_offsets)


def _parse_date_texts(
    sheet: Sheet, index: int, date_order: str | None, default_order: str | None
) -> StartTimes:
    codes, dates = sheet.parse(index, _split_date)
    date_order = date_order or _infer_date_order(sheet, index, codes, dates, default_order)
    texts = [
        f"{year}-{day}-{month}" if is_ambiguous and date_order == "mdy" else f"{year}-{month}-{day}"
        for year, month, day, _, _, is_ambiguous in dates
    ]
    days = pd.to_datetime(texts, format="%Y-%m-%d", errors="coerce", cache=False).to_numpy("datetime64[D]")
    if (is_invalid := _is_invalid_day(days)[codes]).any():
        row = is_invalid.argmax()
        hint = f" in the order {date_order}" if dates[codes[row]].is_ambiguous else ""
        sheet.reject_rows(is_invalid, f"{sheet.columns[index][row]!r} is not a real date{hint}")
    seconds = np.array([date.seconds for date in dates], dtype=float)
    utc_offsets = np.array([date.utc_offset for date in dates], dtype=float)
    return StartTimes(days[codes], seconds[codes], utc_offsets[codes])


def _is_invalid_day(days: DayArray) -> BoolArray:
    return np.isnat(days) | (days < np.datetime64("1700")) | (days >= np.datetime64("9000"))


def _depends_on_order(date: _DateFields) -> bool:
    return date.is_ambiguous and date.day != date.month and date.day <= 12


def _infer_date_order(
    sheet: Sheet, index: int, codes: IntArray, dates: list[_DateFields], default_order: str | None
) -> str:
    """Return the order that most `dates` with a field above 12 imply, or else `default_order`."""
    day_first_count = sum(date.is_ambiguous and date.day > 12 >= date.month for date in dates)
    month_first_count = sum(date.is_ambiguous and date.month > 12 >= date.day for date in dates)
    if day_first_count or month_first_count:
        return "dmy" if day_first_count >= month_first_count else "mdy"
    if default_order is None and any(map(_depends_on_order, dates)):
        is_ambiguous = np.array([_depends_on_order(date) for date in dates])[codes]
        cause = f"the date {sheet.columns[index][is_ambiguous.argmax()]!r} is ambiguous: add "
        sheet.reject_rows(is_ambiguous, cause, Argument("date_order", "dmy"), " (day first) or mdy")
    return default_order or "dmy"


@lru_cache(maxsize=20_000)
def _split_date(cell: str) -> _DateFields:
    """Identify the year, month, day and time in a cell, or raise ValueError. The calendar is not checked.

    pandas' own inference is not used: it swaps day and month cell by cell, and invents a missing year.
    """
    text = _DECORATION.sub("", normalize_text(cell).lower()).strip()
    if not text:
        raise ValueError("the date is missing")
    date_text, *time_texts = _TIME_SEPARATOR.split(text, maxsplit=1)
    # A numeric column with a missing value saves 20240817 as 20240817.0.
    compact = re.fullmatch(r"(\d{4})(\d\d)(\d\d)(?:\.0)?", date_text)
    fields = compact.groups() if compact else _FIELD.findall(date_text)
    if len(fields) != 3:
        return _convert_serial_date(cell, text)
    if fields[0] in _MONTH_BY_PREFIX:
        month, day, year = fields
    else:
        year, month, day = fields if len(fields[0]) == 4 else fields[::-1]
    month = str(_MONTH_BY_PREFIX.get(month, month))
    if len(year) not in (2, 4) or not (year + month + day).isdecimal():
        return _convert_serial_date(cell, text)
    time = (
        (cells.parse_time(time_texts[0]), cells.parse_utc_offset(time_texts[0])) if time_texts else _NO_TIME
    )
    is_ambiguous = bool(_AMBIGUOUS_START.match(text))
    return _DateFields(cells.expand_year(int(year)), int(month), int(day), *time, is_ambiguous)


def _convert_serial_date(cell: str, text: str) -> _DateFields:
    """Convert a spreadsheet serial number, or a Unix time in seconds or milliseconds."""
    serial = cells.parse_number_or_nan(text)
    if 10_000 <= serial < 80_000:
        seconds, utc_offset = round((serial - _EXCEL_UNIX_EPOCH) * SECONDS_PER_DAY), math.nan
    elif 5e8 <= serial < 4e9 or 1e11 <= serial < 4e12:
        seconds, utc_offset = math.floor(serial if serial < 4e9 else serial / 1000), 0
    else:
        raise ValueError(f"{cell.strip()!r} is not a date such as 2024-08-17")
    date = dt.date(1970, 1, 1) + dt.timedelta(seconds=seconds)
    return _DateFields(date.year, date.month, date.day, seconds % SECONDS_PER_DAY, utc_offset)
