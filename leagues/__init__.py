"""Match results and bookmakers' odds: reading, downloading, validating and merging them."""

from leagues import odds
from leagues.catalog import League, all_leagues, find_league
from leagues.errors import DataError, DownloadError, OddsError, StaleDataError, UserError
from leagues.freshness import check_freshness
from leagues.loaders.files import read
from leagues.loaders.frames import as_fixtures, as_matches, as_table
from leagues.loaders.sources import load
from leagues.markets import offers
from leagues.schema.columns import COLUMNS, Known
from leagues.schema.contests import is_contests
from leagues.schema.declarations import declare
from leagues.schema.matches import is_played, outcomes
from leagues.schema.visibility import before_match, restrict
from leagues.synthetic.contests import simulate_contests
from leagues.synthetic.league import simulate_league

__all__ = [
    "COLUMNS",
    "DataError",
    "DownloadError",
    "Known",
    "League",
    "OddsError",
    "StaleDataError",
    "UserError",
    "all_leagues",
    "as_fixtures",
    "as_matches",
    "as_table",
    "before_match",
    "check_freshness",
    "declare",
    "find_league",
    "is_contests",
    "is_played",
    "load",
    "odds",
    "offers",
    "outcomes",
    "read",
    "restrict",
    "simulate_contests",
    "simulate_league",
]
