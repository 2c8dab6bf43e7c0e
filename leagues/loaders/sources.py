"""Loading any source by name: a league to download, a simulated league, or a file."""

import datetime as dt
import os
from collections.abc import Callable, Iterable, Mapping

import pandas as pd

from leagues.catalog import League, all_leagues, find_league
from leagues.download.plans import Request
from leagues.errors import Remedy, UserError, format_suggestion, require_choice
from leagues.freshness import check_freshness, record_downloads, report_missing_results
from leagues.loaders.files import Source, build_read_options, flatten_sources, merge_batches, read_batches
from leagues.providers import DOWNLOADS, FEEDS
from leagues.read_log import logger
from leagues.schema.declarations import Names, as_names, declare
from leagues.synthetic.contests import simulate_contests
from leagues.synthetic.league import simulate_league
from leagues.teams import Aliases

DEMOS: dict[str, Callable[[], pd.DataFrame]] = {"demo": simulate_league, "demo-contests": simulate_contests}


def load(
    *sources: Source | Iterable[Source],
    season: int | Iterable[int] | None = None,
    provider: str | Iterable[str] | None = None,
    as_of: str | dt.date | None = None,
    prices_on: str | dt.date | None = None,
    warm_up: bool = True,
    offline: bool = False,
    refresh: bool = False,
    allow_stale: bool = False,
    sport: str | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
    aliases: Aliases | None = None,
    known_before: Names = (),
    statistics: Names = (),
) -> pd.DataFrame:
    """Download the leagues that `sources` name, through the cache, and merge them with any files there.

    Args:
        sources: League names, "demo", "demo-contests", files, directories or DataFrames.
        season: The starting years to download. The default is each provider's default history.
        provider: The providers to download from. The default is the open provider, with those whose terms are
            accepted or whose key is set. "odds-api" adds today's odds.
        as_of: The day of a forecast. Freshness is then checked at once, and missing results are counted up to
            that day. Without it, outdated downloads load, and forecasting from them raises `StaleDataError`.
        prices_on: The day for which odds are needed. Today's odds are not requested if they are too late for
            this day, or for every `season`.
        warm_up: Also download a few earlier seasons, and the adjacent divisions, marked as `background`.
        offline: Use only the cache.
        refresh: Download every file again.
        allow_stale: Accept outdated downloads, here and in later forecasts.
        sport: As for `read`.
        columns: As for `read`.
        date_order: As for `read`.
        aliases: As for `read`.
        known_before: As for `read`.
        statistics: As for `read`.

    Returns:
        The match table, or the contest table if the sources hold contests.

    Raises:
        UserError: A source or provider is unknown, a file is invalid, or a download fails.
        StaleDataError: With `as_of`, a downloaded league lacks more than one round of results.
    """
    options = build_read_options(sport, columns, date_order)
    providers = [provider] if isinstance(provider, str) else list(dict.fromkeys(provider or ()))
    for name in providers:
        require_choice("provider", name, [*DOWNLOADS, *FEEDS])
    if not isinstance(season, Iterable):
        season = [] if season is None else [season]
    seasons = list(season)
    user_columns = [*as_names(known_before), *as_names(statistics)]
    batches = []
    named_leagues = []
    for source in flatten_sources(sources):
        if isinstance(source, str) and source.lower() in DEMOS:
            _warn_if_path_is_shadowed(source)
            batches += read_batches(DEMOS[source.lower()](), options)
        elif league := resolve_league(source):
            _warn_if_path_is_shadowed(str(source))
            named_leagues.append(league)
        else:
            batches += read_batches(source, options, user_columns)
    remedies: dict[str, list[Remedy]] = {}
    if named_leagues:
        from leagues.loaders.fetch import fetch_leagues

        requests = [Request(league, seasons, warm_up) for league in dict.fromkeys(named_leagues)]
        requested = [name for name in providers if name not in FEEDS]
        downloaded, remedies = fetch_leagues(
            requests, requested, options.notes, offline=offline, refresh=refresh
        )
        batches += downloaded
    for feed in (name for name in providers if name in FEEDS):
        from leagues.loaders.prices import fetch_live_odds, list_leagues, needs_live_odds

        if needs_live_odds(batches, prices_on, seasons):
            league_names = list(dict.fromkeys(league.name for league in named_leagues)) or list_leagues(
                batches
            )
            batches += fetch_live_odds(feed, league_names, options, offline=offline, refresh=refresh)
        else:
            logger.warning("%s was not queried: it has today's odds, and these matches are past.", feed)
    matches = merge_batches(batches, options, aliases)
    if named_leagues:
        matches = record_downloads(matches, remedies, seasons, allow_stale)
        if as_of is not None:
            check_freshness(matches, as_of)
        divisions = {division.name for league in named_leagues for division in league.divisions}
        report_missing_results(matches, divisions, as_of or prices_on)
    return declare(matches, known_before, statistics)


def _warn_if_path_is_shadowed(name: str) -> None:
    if os.path.exists(name):  # noqa: PTH110
        logger.warning("%s means the league. For the file or directory of that name, write ./%s.", name, name)


def resolve_league(source: Source) -> League | None:
    """Return the league that `source` names, or None for a path. A league shadows a file of its name."""
    if not isinstance(source, str) or "/" in source or "\\" in source:
        return None
    league = find_league(source)
    if league is None and "." not in source and not os.path.exists(source):  # noqa: PTH110
        suggestion = format_suggestion(source, [*DEMOS, *(known.name for known in all_leagues())])
        raise UserError(
            f"{source}: no such file, directory or league.{suggestion} `predictor leagues` lists the leagues."
        )
    return league
