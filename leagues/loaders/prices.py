"""Current odds for the leagues of a run, from a feed that charges credits for each response."""

import datetime as dt
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from leagues.calendar import get_current_season
from leagues.diagnostics import Argument
from leagues.download.authentication import AuthenticatedClient
from leagues.download.cache_entries import CacheMetadata
from leagues.download.storage import get_cache_path, load_response, store_response
from leagues.errors import DataError, DownloadError, UserError
from leagues.io.dates import parse_day
from leagues.io.sheet import Batch, Options
from leagues.loaders.files import read_content
from leagues.matching.provenance import is_odds_feed
from leagues.providers import FEEDS
from leagues.read_log import logger
from leagues.text import format_count

TIME_TO_LIVE = dt.timedelta(minutes=10)
"""How long a cached response is reused before another is paid for."""


def list_leagues(batches: Sequence[Batch]) -> list[str]:
    """Return the distinct names of the leagues in `batches`, in order of appearance."""
    names = []
    for batch in batches:
        if not batch.has_team_statistics:
            league = (
                batch.sport.name if batch.sport.one_league else batch.columns.get("league", batch.sport.name)
            )
            names += [league] if isinstance(league, str) else list(league.categories)
    return list(dict.fromkeys(names))


def needs_live_odds(batches: Sequence[Batch], as_of: str | dt.date | None, seasons: Sequence[int]) -> bool:
    """Return whether today's odds apply on the day `as_of`, or without one to any of the `seasons`.

    They apply on a past day only if `batches` has later matches, and all of those are unplayed.
    """
    if as_of is None:
        return not seasons or max(seasons) >= get_current_season()
    day = parse_day(as_of, "day").date()
    if day >= dt.date.today():
        return True
    if any(batch.has_contests for batch in batches):
        return False
    later_scores = [
        batch.columns["home_score"][batch.columns["date"] > np.datetime64(day)]
        for batch in batches
        if not (batch.has_team_statistics or is_odds_feed(batch))
    ]
    return any(map(len, later_scores)) and all(np.isnan(scores).all() for scores in later_scores)


def fetch_live_odds(
    provider: str, leagues: Sequence[str], options: Options, *, offline: bool, refresh: bool
) -> list[Batch]:
    """Return the feed `provider`'s current odds, one batch for each of the `leagues` that it covers.

    `offline` uses a cached response of any age, and `refresh` ignores even a recent one.

    Raises:
        UserError: The feed covers none of the leagues, the key is not set, or the request fails.
    """
    covered = [league for league in leagues if league in FEEDS[provider].leagues]
    uncovered = ", ".join(league for league in leagues if league not in covered)
    if not covered:
        raise UserError(
            f"{provider} has no odds for {uncovered}. `predictor leagues` shows where it has some."
            " For a file of your own, give ",
            Argument("sport"),
            " or a column 'league'.",
        )
    if uncovered:
        logger.warning("%s has no odds for %s.", provider, uncovered)
    return [_fetch_odds(provider, league, options, offline=offline, refresh=refresh) for league in covered]


def _fetch_odds(provider: str, league: str, options: Options, *, offline: bool, refresh: bool) -> Batch:
    url = FEEDS[provider].build_url(league)
    path = get_cache_path(url)
    label = f"{provider}'s response for {league}"
    if stored := load_response(path):
        body, metadata = stored
        is_fresh = metadata.age < TIME_TO_LIVE
        if offline or (is_fresh and not refresh):
            with suppress(DataError):  # An entry that does not parse is a cache miss.
                batch = _read_response(label, body, options)
                minutes = format_count(metadata.age.seconds // 60, "minute")
                age = f"{minutes} ago" if is_fresh else metadata.format_age()
                logger.warning("Using %s of %s. No credit was spent.", label, age)
                return _drop_started_matches(batch, metadata.age, options)
    if offline:
        raise DownloadError(
            f"{label} is not in the cache. Leave out ",
            *(Argument("offline", True), ", or ", Argument("provider", provider), "."),
        )

    body, credits_note = _download_odds(provider, url)
    batch = _read_response(label, body, options)
    try:
        store_response(path, body, CacheMetadata(dt.datetime.now(dt.UTC), {}, is_delimited=True))
    except (OSError, UserError):
        logger.warning(
            "Cannot write the cache %s, so each run costs credits. Set PREDICTOR_CACHE.", path.parent
        )
    logger.warning("%s has %d upcoming matches of %s.%s", provider, len(batch.rows), league, credits_note)
    return batch


def _download_odds(provider: str, url: str) -> tuple[bytes, str]:
    """Return the body and a sentence on the remaining credits.

    A failure never falls back on the cache, because outdated odds are no longer on offer.
    """
    feed = FEEDS[provider]
    if not feed.api_key.read():
        raise UserError(
            f"{provider} needs your own key. Put it in {feed.api_key.variable}, in the environment."
        )
    client = AuthenticatedClient(feed.api_key, {})
    try:
        body = client.get(url, {}).body or b""
    except DownloadError as error:
        cause = str(error).removeprefix(f"{url}: ")
        raise DownloadError(
            f"{provider} gave no odds: {cause}. To continue without, leave out ",
            Argument("provider", provider),
            ".",
        ) from None
    remaining = client.headers.get(feed.credits_header, "").removesuffix(".0")
    if not remaining.isdecimal() or len(remaining) >= 12:
        return body, ""
    return body, f" {format_count(int(remaining), 'credit remains', 'credits remain')}."


def _read_response(label: str, body: bytes, options: Options) -> Batch:
    # The user's column mapping describes their own files, not a response.
    batch = read_content(label, body, Options(notes=options.notes))[0]
    if not is_odds_feed(batch):
        raise DataError(f"{label} is no list of odds. Try again later.")
    return batch


def _drop_started_matches(batch: Batch, age: dt.timedelta, options: Options) -> Batch:
    """Return a cached `batch` of this `age`, without the matches that have started since it was fetched."""
    if not len(batch.columns["priced_at"].categories):
        return batch
    now = pd.Timestamp(batch.columns["priced_at"][0]) + age
    is_upcoming = batch.columns["start_utc"] > now.timestamp()
    options.notes.add_rows("games in play left out", batch.name, batch.rows[~is_upcoming])
    return batch.select_rows(is_upcoming)
