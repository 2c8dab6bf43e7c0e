"""The registry of providers. To add one, write a module with a `PROVIDER`, and list it here."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from leagues.catalog import League
from leagues.io.files import convert_json_to_sheet
from leagues.io.sheet import Batch, Document, Options, Sheet
from leagues.providers import (
    ergast,
    fivethirtyeight,
    football_data,
    football_data_org,
    football_txt,
    hockey_reference,
    hong_kong,
    internationals,
    moneypuck,
    nba_logs,
    nba_odds,
    nflverse,
    nflverse_statistics,
    nhl_api,
    nhl_box_scores,
    nhl_statistics,
    odds_api,
    openfootball,
    own,
    sportsbook_reviews,
    tournaments,
    understat,
    user_contests,
)
from leagues.providers.provider import Provider

PROVIDERS: tuple[Provider[Any], ...] = (
    tournaments.PROVIDER,
    openfootball.PROVIDER,
    football_txt.PROVIDER,
    nhl_api.PROVIDER,
    nhl_statistics.PROVIDER,  # Its empty response has a total, unlike an empty list of odds.
    odds_api.PROVIDER,
    understat.PROVIDER,
    understat.TABLE_PROVIDER,
    nhl_box_scores.PROVIDER,
    moneypuck.PROVIDER,
    nflverse_statistics.PROVIDER,
    ergast.PROVIDER,
    hong_kong.PROVIDER,
    nba_logs.PROVIDER,
    user_contests.PROVIDER,
    own.PROVIDER,  # A user's explicit column mapping overrides the layouts below.
    football_data.PROVIDER,
    football_data_org.PROVIDER,
    nflverse.PROVIDER,
    hockey_reference.PROVIDER,
    sportsbook_reviews.PROVIDER,
    internationals.PROVIDER,
    fivethirtyeight.PROVIDER,
    nba_odds.PROVIDER,
)
"""The first that recognises a file reads it, and the first that covers a league is its default."""

KNOWN_HEADERS = frozenset[str]().union(*(provider.titles for provider in PROVIDERS))
DOWNLOADS = {provider.name: provider.downloads for provider in PROVIDERS if provider.downloads}
FEEDS = {provider.name: provider.feed for provider in PROVIDERS if provider.feed}


def list_providers(league: League) -> list[str]:
    """Return the names of the providers from which `league` can be downloaded, its default first."""
    return [name for name, downloads in DOWNLOADS.items() if downloads.covers(league)]


def is_lookup_file(path: Path) -> bool:
    """Return whether the file at `path` is only a lookup table for another file."""
    return any(provider.is_lookup_file(path) for provider in PROVIDERS if provider.is_lookup_file)


def read_part(part: Sheet | Document, options: Options) -> Batch:
    """Parse `part` of a file with the first provider that recognises it, or else as a user's table."""
    for provider in PROVIDERS:
        if isinstance(part, provider.takes) and provider.recognises(part, options):
            return replace(provider.read(part, options), provider=provider.name)
    if isinstance(part, Document):
        return read_part(convert_json_to_sheet(part), options)
    return own.read_file(part, options)


def read_frame(frame: pd.DataFrame, options: Options) -> Batch:
    """Parse `frame` as if it were a file, with the user's `options`."""
    return read_part(Sheet.from_frame("DataFrame", frame), options)
