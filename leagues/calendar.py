"""Inference of the season of a match whose source does not state it."""

import datetime as dt

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from leagues.arrays import DayArray, IntArray
from leagues.sports import GENERIC, Sport, get_sport

_MIN_BREAK = np.timedelta64(25, "D")
_MAX_OVERRUN = np.timedelta64(45, "D")
_MAX_WINTER_BREAK = np.timedelta64(45, "D")
_ENDING_WINDOW = np.timedelta64(61, "D")
"""A winter season usually ends within this time before the next one's first month."""


def get_season_of_day(days: ArrayLike | dt.date, sport: Sport | str = GENERIC) -> IntArray:
    """Return the starting year of the winter season of `sport` that is in progress on each of `days`."""
    first_month = (get_sport(sport) if isinstance(sport, str) else sport).first_month
    months = np.asarray(days).astype("datetime64[M]").astype(np.int64)
    return (months - (first_month - 1)) // 12 + 1970


def get_newest_season() -> int:
    """Return the latest season that may have fixtures. Schedules are published by July."""
    return int(get_season_of_day(dt.date.today()))


def get_current_season() -> int:
    """Return the latest season that is certain to have a file. Every league has one by September."""
    today = dt.date.today()
    return today.year if today.month >= 9 else today.year - 1


def infer_seasons(dates: DayArray, sport: Sport, *, winter: bool = False) -> IntArray:
    """Return the season of each of the `dates` of one league. No date's season depends on later dates.

    Seasons run over the winter, or are calendar years. The first date decides which, unless `winter` does.
    The first season may correct that choice for the dates that follow it.
    """
    day_indices, day_numbers = pd.factorize(dates.astype("datetime64[D]").view(np.int64), sort=True)
    days = day_numbers.view("datetime64[D]")
    seasons = np.zeros(len(days), np.int64)
    calendar_may_vary = sport.calendar_varies and not winter
    is_calendar_year = calendar_may_vary and len(days) > 0 and _is_calendar_year_start(days[0], sport)
    start = 0
    while start < len(days):
        may_correct = calendar_may_vary and start == 0
        season = days[start].item().year if is_calendar_year else int(get_season_of_day(days[start], sport))
        if is_calendar_year:
            stop = int(np.searchsorted(days, _to_day(season + 1, 1)))
            is_calendar_year = not (may_correct and _is_winter_league(days, stop))
        if not is_calendar_year:
            stop = _find_winter_season_end(days, start, _to_day(season + 1, sport.first_month))
            is_calendar_year = may_correct and _is_summer_league(days, stop)
        seasons[start:stop] = season
        start = stop
    for ending in sport.late_season_end_dates if sport.one_league else ():
        seasons = np.where(days <= np.datetime64(ending), np.minimum(seasons, int(ending[:4]) - 1), seasons)
    return seasons[day_indices]


def _to_day(year: int, month: int, day: int = 1) -> np.datetime64:
    return np.datetime64(f"{year:04}-{month:02}-{day:02}", "D")


def _is_calendar_year_start(first_day: np.datetime64, sport: Sport) -> bool:
    """Return whether `first_day` suggests a summer league. In January, soccer is in mid-season."""
    first_month = 2 if sport.is_known else 1
    return bool(first_month <= pd.Timestamp(first_day).month < sport.first_month)


def _is_winter_league(days: DayArray, new_year_index: int) -> bool:
    """Return whether the first year of `days` had no play in midsummer, and play continues after New Year."""
    if new_year_index == len(days) or days[new_year_index] - days[new_year_index - 1] > _MAX_WINTER_BREAK:
        return False
    year = days[0].item().year
    return not ((days >= _to_day(year, 6, 15)) & (days <= _to_day(year, 7, 10))).any()


def _is_summer_league(days: DayArray, stop: int) -> bool:
    """Return whether the season that ends before index `stop` was cut in August, with no break since May."""
    if stop == len(days):
        return False
    may_first = _to_day(days[stop].item().year, 5)
    since_may = days[max(int(np.searchsorted(days, may_first)) - 1, 0) : stop + 1]
    return bool(days[stop].item().month == 8 and (np.diff(since_may) < _MIN_BREAK).all())


def _find_winter_season_end(days: DayArray, start: int, boundary: np.datetime64) -> int:
    """Return the index in `days` after the season that begins at `start`, and is due to end by `boundary`.

    Play that runs over the boundary, as in 2020, stays in the season until a break, or for `_MAX_OVERRUN`.
    """
    stop = int(np.searchsorted(days, boundary))
    ending = days[max(start, int(np.searchsorted(days, boundary - _ENDING_WINDOW))) : stop]
    if (np.diff(ending) >= _MIN_BREAK).any():  # The season had ended, and these are the next one's openers.
        return stop
    limit = boundary + _MAX_OVERRUN
    while stop < len(days) and days[stop] < limit and days[stop] - days[stop - 1] < _MIN_BREAK:
        stop += 1
    return stop
