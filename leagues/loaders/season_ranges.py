"""The `season` argument of `load` for a date range that is open at one end.

`load` downloads every season from the lowest to the highest, so a range is given by its two ends.
None means the default history up to today.
"""

from collections.abc import Collection

import pandas as pd

from leagues.calendar import get_current_season, get_newest_season, get_season_of_day
from leagues.providers import DOWNLOADS
from leagues.sports import get_sport


def get_earliest_season(day: pd.Timestamp, sport: str) -> int:
    """Return the first season of `sport` that can have a match on or after `day`."""
    season = int(get_season_of_day(day))
    for ending in map(pd.Timestamp, get_sport(sport).late_season_end_dates):
        if ending.year == season and day <= ending:
            return season - 1
    return season


def list_seasons_until(
    first: int, last: int, providers: Collection[str], *, warm_up: bool
) -> list[int] | None:
    """Return the default history of `providers`, extended back to `first` and truncated after `last`."""
    if last >= get_newest_season():
        return None
    return [min(first, _get_default_first_season(providers, warm_up=warm_up)), last]


def list_seasons_since(first: int, providers: Collection[str]) -> list[int] | None:
    """Return the default history of `providers`, extended back to `first` if it starts later."""
    if first >= _get_default_first_season(providers, warm_up=True):
        return None
    return [first, max(first, get_current_season())]


def _get_default_first_season(providers: Collection[str], *, warm_up: bool) -> int:
    """Return the season to request so that the download, with its warm-up, has its default start."""
    start = get_newest_season()
    for name, downloads in DOWNLOADS.items():
        if name in providers and downloads.history:
            warm_up_count = downloads.history.warm_up_season_count if warm_up else 0
            start = min(start, get_newest_season() - downloads.history.default_season_count + warm_up_count)
    return start
