"""The download plans of openfootball's cups and tournaments, and the background leagues of each."""

import datetime as dt
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from leagues.calendar import get_current_season
from leagues.catalog import League, all_leagues, list_uefa_countries
from leagues.download.cache_entries import CacheEntry
from leagues.download.plans import (
    Downloads,
    DownloadTask,
    Fetcher,
    History,
    Request,
    is_fresh_after_season,
    validate_league,
)
from leagues.errors import UserError
from leagues.io.sheet import Batch
from leagues.providers.readers import format_season

_BASE_URL = "https://raw.githubusercontent.com/openfootball"
_HISTORY = History(first_season=2011, warm_up_season_count=5, default_season_count=100)
_FIRST_QUALIFYING_SEASON = 2024


class _FileLocation(NamedTuple):
    repository: str
    stem: str
    first_season: int


_CUPS = {
    "champions-league": _FileLocation("champions-league", "cl", 2011),
    "europa-league": _FileLocation("champions-league", "el", 2020),
    "conference-league": _FileLocation("champions-league", "conf", 2021),
    "fa-cup": _FileLocation("england", "facup", 2018),
    "efl-cup": _FileLocation("england", "eflcup", 2018),
    "dfb-pokal": _FileLocation("deutschland", "cup", 2018),
}
_TOURNAMENTS = {
    "world-cup": _FileLocation("worldcup.json", "worldcup", 1994),
    "euro": _FileLocation("euro.json", "euro", 2020),
}
UEFA_CUPS = ("champions-league", "europa-league", "conference-league")


def _plan_cup(request: Request) -> list[DownloadTask]:
    league = request.league
    location = _CUPS[league.name]
    tasks = []
    for season in _HISTORY._replace(first_season=location.first_season).list_seasons(request):
        stem = f"{_BASE_URL}/{location.repository}/master/{format_season(season)}/{location.stem}"
        label = f"{league.name} {season}"
        if league.name in UEFA_CUPS and season >= _FIRST_QUALIFYING_SEASON:
            tasks.append(
                DownloadTask(f"{label} qualifying", partial(fetch_cup_season, f"{stem}q.txt", league, season))
            )
        # In summer a season has begun, and has only its qualifying rounds.
        required = _is_only_season(season, request) and (
            season <= get_current_season() or league.name not in UEFA_CUPS
        )
        fetch = partial(fetch_cup_season, f"{stem}.txt", league, season)
        tasks.append(
            DownloadTask(label, fetch, required=required, is_current_season=season == get_current_season())
        )
    if not tasks and not request.is_background:
        raise UserError(
            f"openfootball has {league.name} from {location.first_season} to today. Choose such a season."
        )
    return tasks


def _plan_tournament(request: Request) -> list[DownloadTask]:
    """Plan every edition, since they are few. Unlike the internationals, they have 90-minute scores."""
    league = request.league
    location = _TOURNAMENTS[league.name]
    this_year = dt.date.today().year
    tasks = []
    for year in range(location.first_season, this_year + 2, 4):
        url = f"{_BASE_URL}/{location.repository}/master/{year}/{location.stem}.json"
        fetch = partial(fetch_cup_season, url, league, year)
        required = _is_only_season(year, request)
        tasks.append(
            DownloadTask(
                f"{league.name} {year}", fetch, required=required, is_current_season=year == this_year
            )
        )
    return tasks


def _is_only_season(season: int, request: Request) -> bool:
    """Return whether only `season` is requested. A range may lack its last file, which appears late."""
    return set(request.seasons) == {season}


def fetch_cup_season(url: str, league: League, season: int, cache: Fetcher) -> Iterator[Batch]:
    """Yield the `season` of the cup `league` from `url`, through `cache`."""
    yield cache.fetch(url, partial(validate_league, league, season), partial(_is_final, season)).batch


def _is_final(season: int, entry: CacheEntry) -> bool:
    """Return whether `entry` has a played final. A file of qualifying rounds is always revalidated."""
    columns = entry.batch.columns
    is_final_match = np.asarray(columns["stage"] == "final") if "stage" in columns else False
    return is_fresh_after_season(season, entry) and bool(
        (is_final_match & (columns["home_score"] >= 0)).any()
    )


def _list_background_leagues(cup: League) -> list[League]:
    """Return the competitions whose results inform the ratings of the teams of `cup`."""
    others = [league for league in all_leagues() if league is not cup]
    if cup.name not in UEFA_CUPS:
        return [league for league in others if league.country == cup.country and not league.cup]
    top_flights = [x for x in others if x.country in list_uefa_countries() and x.tier == 1 and not x.cup]
    return top_flights + [league for league in others if league.name in UEFA_CUPS]


CLUB_CUPS = Downloads(
    covers=lambda league: league.name in _CUPS,
    plan=_plan_cup,
    history=_HISTORY,
    list_background_leagues=_list_background_leagues,
)
TOURNAMENTS = Downloads(
    covers=lambda league: league.name in _TOURNAMENTS,
    plan=_plan_tournament,
    list_background_leagues=_list_background_leagues,
)
