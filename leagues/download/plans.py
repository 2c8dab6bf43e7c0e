"""Download plans: how a provider turns a request into tasks, and the plans that providers share."""

import datetime as dt
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from leagues.calendar import get_current_season, get_newest_season
from leagues.catalog import League, find_league
from leagues.download.cache_entries import CacheEntry
from leagues.download.completeness import has_all_results
from leagues.download.servers import ApiKey, Server
from leagues.errors import DownloadError, NotFoundError, format_season_ranges
from leagues.io.sheet import Batch
from leagues.read_log import logger

REVALIDATION_INTERVAL = dt.timedelta(days=30)
"""The time to live of a finished season's entry. Providers correct results months later."""

BatchValidator = Callable[[Batch], str | None]
LossDetector = Callable[[Batch, Batch, bool], str | None]


class Fetcher(Protocol):
    """The part of `Cache` that providers use, so that reading a file does not import the HTTP library."""

    def fetch(
        self,
        url: str,
        validate: BatchValidator,
        is_fresh: Callable[[CacheEntry], bool] | None = ...,
        describe_loss: LossDetector = ...,
    ) -> CacheEntry:
        """Return the file at `url`, as `Cache.fetch` does."""


class Request(NamedTuple):
    """What to download of one league.

    Attributes:
        league: The league.
        seasons: The starting years. Empty means the default history up to today.
        warm_up: Also download earlier seasons and adjacent divisions.
        is_supplementary: Another provider supplies the history.
        is_background: The league only informs the ratings of a cup, so it may lack these seasons.
    """

    league: League
    seasons: Collection[int]
    warm_up: bool
    is_supplementary: bool = False
    is_background: bool = False


class DownloadTask(NamedTuple):
    """The download of one season of a league, or of its whole history where that is one file.

    Attributes:
        label: Its name in messages, such as "epl 2024". Providers give the same season the same label.
        fetch: Yields its batches.
        required: The user asked for it explicitly.
        is_current_season: It is the requested league's running season, which every forecast needs.
        background: It belongs to another competition, which only informs the ratings.
        is_supplement: It adds to the results, as a fixture list does, and a run can continue without it.
        file_count: The approximate number of files, for the progress bar.
        provider: The name of a supplementary provider, for messages.
        lists_all_fixtures: Its schedule is complete and current, and replaces the fixtures of other tasks
            with its label.
    """

    label: str
    fetch: Callable[[Fetcher], Iterable[Batch]]
    required: bool = False
    is_current_season: bool = False
    background: bool = False
    is_supplement: bool = False
    file_count: int = 1
    provider: str = ""
    lists_all_fixtures: bool = False


class History(NamedTuple):
    """The season range of a provider that serves one season at a time.

    Attributes:
        first_season: The earliest season that it has.
        warm_up_season_count: The number of seasons to download before the first requested one.
        default_season_count: The number of past seasons to download by default.
    """

    first_season: int
    warm_up_season_count: int
    default_season_count: int

    def list_seasons(self, request: Request) -> range:
        """Return the seasons to download for `request`."""
        newest = get_newest_season()
        first = min(request.seasons, default=newest - self.default_season_count)
        if request.seasons and request.warm_up:
            first -= self.warm_up_season_count
        last = min(max(request.seasons, default=newest), newest + 1)
        return range(max(first, self.first_season), last + 1)


@dataclass(frozen=True, kw_only=True)
class Downloads:
    """What can be downloaded from a provider, and how.

    Attributes:
        covers: Returns whether the provider has a league.
        plan: Returns the tasks for a request.
        history: Its season range, or None if one file holds every season.
        servers: The access rules of the hosts that have their own.
        terms_to_accept: Its restrictive terms, if any. It is then used only if named, or once accepted.
        list_background_leagues: For a cup, returns the competitions that are downloaded with it, each from
            its own provider.
    """

    covers: Callable[[League], bool]
    plan: Callable[[Request], list[DownloadTask]]
    history: History | None = None
    servers: Mapping[str, Server] = field(default_factory=dict)
    terms_to_accept: str = ""
    list_background_leagues: Callable[[League], list[League]] | None = None

    @property
    def api_key(self) -> ApiKey | None:
        """The key that its server needs. Such a provider is used by default when the key is set."""
        return next((server.api_key for server in self.servers.values() if server.api_key), None)


def whole_history(url: str, request: Request) -> list[DownloadTask]:
    """Plan the download of a league that has all its seasons in one file.

    Args:
        url: The file's URL.
        request: The league to download.

    Returns:
        One required task.
    """
    validate = partial(validate_league, request.league, None)
    return [
        DownloadTask(request.league.name, lambda cache: [cache.fetch(url, validate).batch], required=True)
    ]


def season_files(
    request: Request, history: History, covers: Callable[[League], bool], url_of: Callable[[League, int], str]
) -> list[DownloadTask]:
    """Plan the download from a provider that has one file for each division and season.

    Args:
        request: The league and seasons to download.
        history: The provider's season range.
        covers: Returns whether the provider has a division.
        url_of: Returns the URL of a division's season.

    Returns:
        One task for each division and season, the earliest season first.
    """
    return plan_seasons(request, history.list_seasons(request), covers, url_of, fetch_season)


def plan_seasons(
    request: Request,
    seasons: Iterable[int],
    covers: Callable[[League], bool],
    build_url: Callable[[League, int], str],
    fetch: Callable[[str, League, int, Fetcher], Iterable[Batch]],
) -> list[DownloadTask]:
    """Like `season_files`, for the given `seasons` in their order, and with another `fetch_season`."""
    divisions = request.league.divisions if request.warm_up else [request.league]
    return [
        DownloadTask(
            f"{division.name} {season}",
            partial(fetch, build_url(division, season), division, season),
            required=division is request.league and season in request.seasons,
            is_current_season=division is request.league and season == get_current_season(),
            background=division is not request.league,
        )
        for season in seasons
        for division in filter(covers, divisions)
    ]


def validate_league(league: League, season: int | None, batch: Batch) -> str | None:
    """Return why `batch` is no file of `league`, and of `season` if one is given, or None if it is."""
    if not len(batch.rows) or batch.has_team_statistics:
        return "it holds no matches"
    column = batch.columns.get("league", batch.sport.name)
    names = {column} if isinstance(column, str) else set(column.categories)
    # A file's title may vary, so one that is not in the catalog proves nothing.
    has_unknown_title = isinstance(batch.columns.get("league"), str) and not find_league(column)
    if batch.sport.name != league.sport or (names != {league.name} and not has_unknown_title):
        return f"it holds {', '.join(sorted(names))}, not {league.name}"
    if season is not None and np.median(batch.columns.get("season", season)) != season:
        return f"it does not hold the season {season}"
    return None


def fetch_season(url: str, league: League, season: int, cache: Fetcher) -> Iterator[Batch]:
    """Yield the `season` of `league` from `url`, through `cache`."""
    entry = cache.fetch(url, partial(validate_league, league, season), partial(_is_final, league, season))
    entry.batch.columns |= {"league": league.name, "season": np.full(len(entry.batch.rows), float(season))}
    yield entry.batch


def is_fresh_after_season(season: int, entry: CacheEntry) -> bool:
    """Return whether `entry` was fetched after `season` had ended, and within `REVALIDATION_INTERVAL`."""
    is_after_season = entry.metadata.fetched_at.date() >= dt.date(season + 1, 9, 1)
    return is_after_season and entry.metadata.age < REVALIDATION_INTERVAL


def _is_final(league: League, season: int, entry: CacheEntry) -> bool:
    if not (is_fresh_after_season(season, entry) and has_all_results(entry.batch)):
        return False
    # Where teams meet more than twice, no count shows that the last rounds are present.
    reaches_may = bool(entry.batch.columns["date"].max() >= np.datetime64(f"{season + 1}-05-01"))
    return league.round_robin or (entry.metadata.is_delimited and reaches_may)


def plan_statistics(
    label: str, seasons: Sequence[int], fetch: Callable[[int, Fetcher], list[Batch]]
) -> DownloadTask:
    """Return one task that calls `fetch` for each of the `seasons` of team statistics.

    Statistics are optional, so a failure is only a warning.
    """

    def fetch_seasons(cache: Fetcher) -> Iterator[Batch]:
        failures: dict[int, DownloadError] = {}
        for season in seasons:
            try:
                yield from fetch(season, cache)
            except DownloadError as error:
                if season <= get_current_season() or not isinstance(error, NotFoundError):
                    failures[season] = error
        if failures:
            cause = str(failures[max(failures)]).rstrip(".")
            missing = format_season_ranges(list(failures))
            logger.warning(
                "Continuing without %s of %s, which could not be fetched (%s).", label, missing, cause
            )

    return DownloadTask(label, fetch_seasons, is_supplement=True, file_count=len(seasons))


def fetch_statistics(
    url: str, season: int, column: str, cache: Fetcher, is_complete: Callable[[Batch], bool] = lambda _: True
) -> CacheEntry:
    """Fetch the statistics at `url`, which must be of `season` and have `column`.

    An entry for which `is_complete` returns False is revalidated on every run.
    """
    return cache.fetch(
        url,
        partial(_validate_statistics, season, column),
        lambda entry: is_fresh_after_season(season, entry) and is_complete(entry.batch),
        _describe_lost_rows,
    )


def _validate_statistics(season: int, column: str, batch: Batch) -> str | None:
    if not batch.has_team_statistics or (len(batch.rows) and column not in batch.columns):
        return f"it does not hold the team statistic {column!r}"
    if len(batch.rows) and (batch.columns["season"] != season).any():
        return f"it does not hold the season {season}"
    return None


def _describe_lost_rows(old: Batch, new: Batch, is_delimited: bool) -> str | None:
    lost_count = len(old.rows) - len(new.rows)
    tolerance = 2 if is_delimited else 0  # A correction may remove one game, which has two rows.
    return f"the response lacks {lost_count:,} of the rows in the cache" if lost_count > tolerance else None
