"""Conversion between Unix time and the local date and time of a league's time zone."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from leagues.arrays import BoolArray, DayArray, FloatArray, IntArray
from leagues.catalog import find_league
from leagues.sports import SPORTS, Sport

SECONDS_PER_HOUR = 3_600
SECONDS_PER_DAY = 24 * SECONDS_PER_HOUR
MAX_UTC_OFFSET = 14 * SECONDS_PER_HOUR
"""No time zone is further ahead of UTC."""
_LATEST_START = SECONDS_PER_DAY + 8 * SECONDS_PER_HOUR
"""The latest start on a date, in seconds from its UTC midnight: 24:00 in California, 22:00 in Hawaii."""


def get_timezone(name: str) -> str | None:
    """Return the time zone of a league or a sport, or None if it has no single one."""
    if name in SPORTS:
        return SPORTS[name].timezone
    league = find_league(name)
    return league.timezone if league and not league.national else None


def to_local_time(unix_times: ArrayLike, zone: str) -> tuple[DayArray, FloatArray]:
    """Return the local dates, and the seconds since local midnight, of `unix_times` in `zone`."""
    local = pd.to_datetime(unix_times, unit="s", utc=True).tz_convert(zone).tz_localize(None)
    return local.normalize().to_numpy(), (local - local.normalize()).total_seconds().to_numpy()


def format_times(seconds: FloatArray) -> pd.Categorical:
    """Format `seconds` since midnight as HH:MM, or HH:MM:SS where needed. NaN becomes a missing value."""
    codes, values = pd.factorize(np.floor(seconds))
    texts = [f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}".removesuffix(":00") for s in values.astype(int)]
    return pd.Categorical.from_codes(codes, pd.Index(texts, dtype=object))


def localize_start_times(table: pd.DataFrame, sport: Sport) -> None:
    """Set `date` and `time` in place from `start_utc` (Unix time), where the time zone is known."""
    if "start_utc" not in table:
        return
    timed = table[table["start_utc"].notna()]
    leagues = (
        timed["league"].astype(object).fillna(sport.name) if "league" in timed else [sport.name] * len(timed)
    )
    for league, unix_times in timed["start_utc"].groupby(np.asarray(leagues)):
        if zone := get_timezone(league) or sport.timezone:
            days, seconds = to_local_time(unix_times.to_numpy(), zone)
            table.loc[unix_times.index, "date"] = days
            table.loc[unix_times.index, "time"] = seconds


def to_unix_time(days: ArrayLike) -> IntArray:
    """Return the Unix time of each of `days`, taken as UTC."""
    return np.asarray(days, dtype="datetime64[s]").astype(np.int64)


def can_fall_on_day(unix_times: FloatArray | float, days: ArrayLike) -> BoolArray:
    """Return whether each of `unix_times` could be a start on that local date in some time zone."""
    since_midnight = unix_times - to_unix_time(days)
    return (since_midnight >= -MAX_UTC_OFFSET) & (since_midnight < _LATEST_START)
